"""Earlier labels, terms, another model and a focus. All labels are generated."""

import random
from dataclasses import replace

import numpy as np
import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.uploads import LabelledText, Upload
from labelthrift.core.values import Answer, Offered, Span, Task
from labelthrift.demo.sentences import LABELS, Sentence, generate
from labelthrift.encoders.encoder import load_encoder
from labelthrift.evaluation.measure import measure
from labelthrift.features.hints import Hints, packed
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.features.terms import Terms
from labelthrift.learners.inference import Predictions
from labelthrift.model import load
from labelthrift.model.card import Provenance
from labelthrift.model.exported import save
from labelthrift.model.trained import ProjectModel
from labelthrift.selection.focus import in_turns
from labelthrift.training.head_start import HeadStart, focus_labels
from tests.support.team import Team, pool_of, sample_team, small_encoder, true_answers

SPANS = Question(TaskType.SPANS, LABELS)


def truth(team, task):
    sentence, job = team.sentences[task], team.settings.job
    return {
        *(
            true_answers(sentence, job)
            or [it.as_answer for it in sentence.spans if job is TaskType.SPANS]
        )
    }


def share_right(team, tasks):
    """Of these tasks, wholly."""
    found = Predictions(team.learned.models, team.pool.select(team.pool.rows(tasks))).answers()
    return np.mean([{*own} == truth(team, task) for task, own in zip(tasks, found, strict=True)])


def hinted(team, tasks, changed=lambda answer: answer):
    hashes = team.pool.index.text_hashes
    hints = {int(hashes[task]): packed(map(changed, truth(team, task))) for task in tasks}
    team.pool = team.pool.with_hints(Hints.of(hints))
    team.run_round()


def with_earlier(sentences, earlier, labelled=0, kept=LABELS):
    texts = (LabelledText(it.text, tuple(s for s in it.spans if s.label in kept)) for it in earlier)
    start = HeadStart.of([Upload("old.jsonl", tuple(texts))], [SPANS])
    tasks = [*start.tasks, *(Task(place, each.text) for place, each in enumerate(sentences))]
    pool = replace(Pool.build(tasks, Recipe()), earlier=start.annotations)
    team = Team(pool, sentences, labelled, strategy="coverage")
    team.run_round()
    return team


@pytest.mark.parametrize("job", TaskType)
def test_another_model_is_trusted_at_once_while_the_order_still_warms_up(job):
    hinted(team := sample_team(job, 60, strategy="coverage"), range(60))
    assert share_right(team, range(60)) == 1
    assert team.state.at_random


@pytest.mark.parametrize("job", [TaskType.SPANS, TaskType.CHOICES])
def test_people_teach_that_its_labels_are_shuffled(job):
    team, chance = sample_team(job, 250, labelled=100, strategy="coverage"), random.Random(0)
    team.run_round()
    alone = share_right(team, range(100, 250))
    hinted(team, range(250), lambda it: replace(it, label=chance.choice(team.question.labels)))
    assert share_right(team, range(100, 250)) > alone - 0.05 > 0.2


def test_people_teach_which_of_its_labels_means_which():
    team = sample_team(TaskType.SPANS, 250, labelled=100, strategy="coverage")
    team.run_round()
    alone, swapped = share_right(team, range(100, 250)), {"test": "treatment", "treatment": "test"}
    hinted(team, range(250), lambda it: replace(it, label=swapped.get(it.label, it.label)))
    assert share_right(team, range(100, 250)) > alone


def test_where_it_has_no_prediction_our_model_decides_alone():
    team = sample_team(TaskType.SPANS, 200, labelled=40, strategy="coverage")
    team.run_round()
    alone = share_right(team, range(120, 200))
    hinted(team, range(120))
    assert share_right(team, range(120, 200)) == pytest.approx(alone, abs=0.05)
    assert share_right(team, range(40, 120)) > 0.95 > alone


def test_the_queue_goes_where_the_two_disagree():
    team = sample_team(TaskType.CHOICES, 300, labelled=150, strategy="margin", control_share=0)
    wrong, labels = set(range(0, 300, 6)), team.question.labels
    hashes, other = team.pool.index.text_hashes, dict(zip(labels, labels[::-1], strict=True))
    said = {
        it: [replace(a, label=other[a.label]) if it in wrong else a for a in truth(team, it)]
        for it in range(300)
    }
    team.pool = team.pool.with_hints(Hints.of({int(hashes[it]): packed(said[it]) for it in said}))
    team.run_round()
    assert len(wrong & {*team.queue()[:20]}) >= 8


def test_the_longest_term_wins_in_any_letter_case_and_within_a_sentence():
    terms = [("Heart", "test"), ("heart attack", "problem"), ("x-ray", "test"), ("pain", "other")]
    index = TokenIndex.build(
        [Task(0, "A HEART attack, pain, an X-ray, a heart"), Task(1, "attack")], Tokenizer()
    )
    firsts, stops, labels = Terms.of(terms, Tokenizer()).found_in(index, SPANS)
    found = zip(index.starts[firsts], index.ends[stops - 1], labels, strict=True)
    assert sorted((start, end, LABELS[label]) for start, end, label in found) == [
        (2, 14, "problem"),
        (25, 30, "test"),
        (34, 39, "test"),
    ]


@pytest.mark.parametrize(
    ("term", "written"),
    [("st. louis", "St. Louis"), ("u.s.", "U.S."), ("ACME INC.", "Acme Inc."), ("x's", "x\u2019s")],
)
def test_a_term_with_punctuation_is_found_once_however_it_is_written(term, written):
    tokenizer = Tokenizer("en")
    index = TokenIndex.build([Task(0, f"See {written} now")], tokenizer)
    firsts, stops, _ = Terms.of([(term, "test")], tokenizer).found_in(index, SPANS)
    assert [*index.starts[firsts], *index.ends[stops - 1]] == [4, 4 + len(written)]


def test_a_label_with_a_comma_can_be_typed_into_a_list():
    topic = Question(TaskType.CHOICES, ("Signs", "Signs, Symptoms", "Other"))
    assert focus_labels(["other", "signs", "symptoms", "Signs"], [topic]) == (
        "Other",
        "Signs, Symptoms",
        "Signs",
    )


@pytest.mark.parametrize("labelled", [0, 30])
def test_terms_go_with_the_exported_model(tmp_path, labelled):
    team = sample_team(TaskType.SPANS, 100, labelled=labelled, strategy="coverage")
    known = [(it.text[s.start : s.end], s.label) for it in team.sentences for s in it.spans]
    team.pool = replace(team.pool, terms=Terms.of([*known, ("zorb", "test")], Tokenizer()))
    team.run_round()
    save(ProjectModel.of(team.learned.models, team.schema, team.pool), tmp_path, Provenance(), ())
    (found,) = load(tmp_path).predict(["He likes zorb."])
    assert [(it.start, it.end, it.label) for it in found.spans] == [(9, 13, "test")]


def test_earlier_texts_train_at_once_and_are_never_served_or_counted(sentences):
    team = with_earlier(sentences[:50], generate(150, seed=5))
    assert not team.state.at_random
    assert share_right(team, range(50)) > 0.4
    assert sorted(team.work(50, per_round=25)) == list(range(50))
    assert (team.queue(), team.learned.annotations, team.learned.labelled_tasks) == ([], 50, 50)
    figures = measure(team.pool, team.annotations, team.settings, team.state)
    assert (figures.annotations, figures.unlabelled, figures.hours_left) == (50, 0, 0)
    assert figures.hours == pytest.approx(sum(it.lead_time for it in team.annotations) / 3600)


def test_a_label_that_the_earlier_file_never_uses_is_not_absent_from_it(sentences):
    def found(team):
        answers = Predictions(
            team.learned.models, team.pool.select(team.pool.rows(range(60, 260)))
        ).answers()
        return sum(
            it.label == "treatment" and it in truth(team, at)
            for at, own in enumerate(answers, 60)
            for it in own
        )

    earlier = generate(300, seed=5)
    without_file = found(with_earlier(sentences[:260], [], 60))
    assert (
        found(with_earlier(sentences[:260], earlier, 60, ("problem", "test"))) > 0.9 * without_file
    )


def test_an_earlier_copy_of_a_control_does_not_flatter_f1():
    words = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (60, 9))
    own = [Sentence("".join(it), (Span(0, 9, "test"),) * (at % 2)) for at, it in enumerate(words)]
    team = with_earlier(own, own)
    team.switch(control_share=1)
    team.work(60, per_round=20)
    assert measure(team.pool, team.annotations, team.settings, team.state).f1.high < 0.8


def test_labels_are_matched_to_the_questions_and_unknown_ones_are_listed():
    topic = Question(TaskType.CHOICES, ("Urgent",), name="topic")
    text = LabelledText(
        "Rash", (Span(0, 4, "PROBLEM"), Span(0, 4, "colour")), (Answer((), "urgent"),)
    )
    start = HeadStart.of([Upload("old.json", (text,))], [replace(SPANS, name="ner"), topic])
    assert start.annotations[0].marks == [
        Answer(((0, 4),), "problem", "ner"),
        Answer((), "Urgent", "topic"),
    ]
    assert '"colour" (1)' in start.notes[1]
    assert focus_labels(["urgent"], [topic]) == ("Urgent",)
    with pytest.raises(LabelthriftError, match="Give --focus one of Urgent"):
        focus_labels(["Urgnet"], [topic])


@pytest.mark.parametrize("encoded", [False, True])
def test_a_focus_finds_a_label_by_its_name_alone(sentences, encoded):
    rare = [Sentence(f"The {it} bit her hand.", ()) for it in ("dog", "other dog", "small dog")]
    own, heads = [*sentences[:200], *rare], []
    pool = pool_of(own, TaskType.SPANS)
    if encoded:
        pool = load_encoder(small_encoder()).added_to(pool, [it.text for it in own], ["dog"])
    for focus in ((), ("dog",)):
        team = Team(
            pool, own, 30, (*LABELS, "dog"), strategy="coverage", focus=focus, control_share=0
        )
        team.run_round()
        heads.append(team.queue()[0] >= 200)
    assert heads == [False, True]


def test_a_focus_brings_more_examples_of_its_label():
    counts = []
    for focus in ((), ("renal or endocrine",)):
        team = sample_team(TaskType.CHOICES, 600, labelled=80, strategy="coverage", focus=focus)
        served = team.work(60, per_round=5)
        counts.append(sum(team.sentences[it].specialty == "renal or endocrine" for it in served))
    assert counts[1] > 2 * counts[0]


def test_each_new_queue_keeps_in_step_with_the_turns():
    usual, favoured = np.arange(5), [np.array([4, 0, 3, 2, 1])]
    assert in_turns(usual, favoured, turn=0).tolist() == [4, 0, 3, 1, 2]
    assert in_turns(usual, favoured, turn=7).tolist() == [0, 4, 3, 2, 1]


def test_before_any_work_only_a_text_with_a_term_gets_a_class():
    team = sample_team(TaskType.CHOICES, 40, strategy="coverage")
    team.pool = replace(team.pool, terms=Terms.of([("was", "cardiac")], Tokenizer()))
    team.run_round()
    found = Predictions(team.learned.models, team.pool).answers()
    assert [[it.label for it in own] for own in found] == [
        ["cardiac"] * ("was" in each.text.split()) for each in team.sentences
    ]


@pytest.mark.parametrize(("other", "found"), [("Northvale", ["CA"]), ("NORTHVALE", ["ca", "CA"])])
def test_an_abbreviation_matches_only_in_capitals_unless_the_whole_list_is(other, found):
    text, question = "ca 3 boxes to CA and northvale", Question(TaskType.SPANS, ("place",))
    index = TokenIndex.build([Task(1, text)], Tokenizer())
    firsts, stops, _ = Terms.of([("CA", "place"), (other, "place")], Tokenizer()).found_in(
        index, question
    )
    words = [
        text[index.starts[first] : index.ends[stop - 1]]
        for first, stop in sorted(zip(firsts, stops, strict=True))
    ]
    assert words == [*found, "northvale"]


@pytest.mark.parametrize("keeps_mistakes", [True, False])
def test_work_that_began_with_its_suggestions_can_only_lower_the_trust_in_it(keeps_mistakes):
    team = sample_team(TaskType.CHOICES, 300, strategy="coverage")
    chance = random.Random(0)
    said = {task: Answer((), chance.choice(team.question.labels)) for task in range(300)}
    hashes = team.pool.index.text_hashes
    hints = Hints.of({int(hashes[task]): packed([answer]) for task, answer in said.items()})
    for task in range(200):
        if keeps_mistakes and task % 3 == 0:
            team.submit(task)
        else:
            answers = {said[task]} if keeps_mistakes else truth(team, task)
            team.submit(task, answers=(*answers,), offered=Offered.of({said[task]}, answers))
    team.run_round()
    alone = share_right(team, range(200, 300))
    team.pool = team.pool.with_hints(hints)
    team.run_round()
    assert share_right(team, range(200, 300)) > alone - 0.05
