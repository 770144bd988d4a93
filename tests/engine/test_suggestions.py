"""Which answers the editor shows, what they cost, and what is learned from them."""

from dataclasses import replace

import numpy as np
import pytest

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Judgement, Offered, Source, Span
from labelthrift.demo.sentences import LABELS, Sentence, generate
from labelthrift.evaluation.measure import measure
from labelthrift.evaluation.time_spared import time_spared
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.features.terms import Terms
from labelthrift.features.time_features import with_edits
from labelthrift.suggestions.records import Offer, Proposal, Suggest, Suggestions
from labelthrift.suggestions.track_record import after_work
from tests.support.team import Team, pool_of, sample_team

QUESTION = Question(TaskType.SPANS, ("A", "B"))


class AidedTeam(Team):
    """They put every suggestion right, and each accepted one saves them some seconds."""

    saved_by_each = 0.0

    def submit(self, task, annotator=1, **fields):
        super().submit(task, annotator, **fields)
        done = self.annotations.pop()
        offered = Offered.of({*self.shown(task)}, {*done.marks})
        seconds = done.lead_time - self.saved_by_each * len(offered.accepted)
        self.annotations.append(replace(done, offered=offered, lead_time=seconds))

    def shown(self, task):
        return self.state.suggestions.shown_in(task)


def aided_team(sentences, **settings):
    settings = {"strategy": "coverage", "suggest": Suggest.AUTO} | settings
    return AidedTeam(pool_of(sentences, TaskType.SPANS), sentences, **settings)


def marked(text, **labels):
    spans = (Span(at := text.index(it), at + len(it), label) for label, it in labels.items())
    return Sentence(text, tuple(sorted(spans)))


def shown_texts(team, task):
    text = team.sentences[task].text
    return [(text[slice(*each.about[0])], each.label) for each in team.shown(task)]


@pytest.fixture(scope="module")
def practised():
    team = aided_team(generate(400), control_share=0.2)
    team.saved_by_each = 2.0
    team.work(140, per_round=10)
    return team


def test_suggestions_come_on_by_themselves_and_never_on_a_control(practised):
    assert practised.state.suggestions.active == ("",)
    assert not any(each.assisted for each in practised.annotations[:1])
    controls = [each for each in practised.annotations if each.task_id in practised.state.controls]
    assert len(controls) > 20
    assert not any(each.assisted for each in controls)
    assert np.mean([each.assisted for each in practised.annotations[60:]]) > 0.5


def test_the_measured_saving_is_the_true_one(practised):
    figures = measure(practised.pool, practised.annotations, practised.settings, practised.state)
    aided = [each for each in practised.annotations if each.assisted]
    saved = 2.0 * sum(len(each.offered.accepted) for each in aided)
    true = saved / (saved + sum(each.lead_time for each in aided))
    share = figures.by_suggestions.share
    assert share.low <= true <= share.high < share.low + 0.12
    assert figures.by_suggestions.hours == pytest.approx(saved / 3600, rel=0.15)


def saving_with_a_slow_colleague(team, is_theirs):
    """The share that is measured when somebody three times as slow has done some of the work."""
    annotations = [
        replace(work, annotator=2, lead_time=3 * work.lead_time) if is_theirs(work) else work
        for work in team.annotations
    ]
    return time_spared(WorkLog(team.pool, annotations, team.settings, team.state)).share


def test_a_slow_colleague_with_most_of_the_blank_tasks_does_not_move_the_saving(practised):
    alone = saving_with_a_slow_colleague(practised, lambda work: False)
    shared = saving_with_a_slow_colleague(
        practised, lambda work: (work.id % 4 == 0) == work.assisted
    )
    assert shared.value == pytest.approx(alone.value, abs=0.03)


def test_no_saving_is_given_where_it_cannot_be_told_from_who_is_quicker(practised):
    assert saving_with_a_slow_colleague(practised, lambda work: not work.assisted) is None


def test_the_time_model_learns_what_an_accepted_suggestion_saves(practised):
    blank = practised.pool.time_features([np.full((1, 2), 2.0)], np.array([0]))
    aided = with_edits(blank, np.array([[2.0, 0, 0]]))
    seconds = practised.learned.times.seconds(np.vstack([blank, aided]), [1])
    assert seconds[0] - seconds[1] == pytest.approx(4, abs=0.7)


def test_a_control_that_had_suggestions_counts_apart(practised):
    flattered = [*practised.state.controls][:21]
    work = [
        replace(it, offered=Offered(deleted=(Answer(((0, 1),), LABELS[0]),)))
        if it.task_id in flattered
        else it
        for it in practised.annotations
    ]
    figures = measure(practised.pool, work, practised.settings, practised.state)
    assert (figures.assisted_controls, figures.controls) == (21, figures.team_controls - 21)
    assert figures.f1 is None
    assert figures.assisted_f1.value > 0.5


def test_so_does_one_that_had_none_only_because_the_model_found_nothing():
    some = Offered(accepted=(Answer((), "A"),))
    work = [
        Judgement(at, at, 1, (), 5, 0, offered=some if at in (2, 5) else Offered())
        for at in range(7)
    ]
    assert Suggestions(left_blank=(4,)).aided(work) == {2, 3, 5}


def test_what_was_marked_once_is_suggested_until_people_stop_marking_it():
    sentences = [
        marked("They took Zorblax in May.", A="Zorblax", B="May"),
        marked("No zorblax may be given."),
        marked("Zorblax is sold until May."),
    ]
    team = aided_team(sentences, labels=("A", "B"), control_share=0)
    team.submit(0)
    team.run_round()
    assert team.model is None
    assert shown_texts(team, 1) == [("zorblax", "A")]
    assert shown_texts(team, 2) == [("Zorblax", "A"), ("May", "B")]

    team.submit(1)
    team.run_round()
    assert shown_texts(team, 2) == [("May", "B")]


def test_a_term_list_is_suggested_in_the_first_task():
    team = aided_team([marked("They took Zorblax.")], labels=("A", "B"), control_share=0)
    terms = Terms.of([("zorblax", "B")], team.pool.recipe.tokenizer())
    team.pool = replace(team.pool, terms=terms)
    team.run_round()
    assert shown_texts(team, 0) == [("Zorblax", "B")]


def test_the_names_of_classes_are_suggested_in_the_first_task():
    team = sample_team(TaskType.CHOICES, 60, encoded=True, strategy="random", suggest=Suggest.AUTO)
    team.run_round()
    assert any(map(team.state.suggestions.shown_in, team.queue()))


def test_an_answer_that_shows_only_after_a_click_is_not_suggested():
    team = sample_team(TaskType.TYPING, 120, labelled=80, suggest=Suggest.ALWAYS, warm_up=20)
    team.run_round()
    assert any(map(team.state.suggestions.shown_in, team.queue()))
    team.switch(hidden_answers=("",))
    team.run_round()
    assert not any(map(team.state.suggestions.shown_in, team.queue()))


def after_trials(last, count, right, keeps=0.0, seed=0):
    """Each task has a proposal that is `right` so often."""
    chance = np.random.default_rng(seed)
    proposed, other = Answer(((0, 3),), "A"), Span(0, 3, "B")
    offers, work = {}, []
    for task in range(count):
        confidence, is_shown = chance.choice([0.65, 0.85, 0.995]), task % 4 > 0
        is_right = chance.random() < min(right * confidence / 0.83, 1)
        is_taken = is_right or (is_shown and chance.random() < keeps)
        spans = [Span(0, 3, "A") if is_taken else other]
        offered = Offered.of({proposed} if is_shown else set(), {it.as_answer for it in spans})
        offers[task] = Offer((), not is_shown, 0, (Proposal(proposed, confidence),))
        work.append(Judgement(task, task, 1, tuple(spans), 5, 0, offered=offered))
    return after_work(replace(last, offers=offers, active=("",)), [QUESTION], work)


def test_suggestions_go_again_once_they_are_mostly_wrong_and_then_come_back():
    state, verdicts = Suggestions(), []
    for right in (0.83, 0.1, 0.1, 0.83, 0.83):
        state = after_trials(state, 120, right)
        verdicts.append(state.record_of("").is_good_enough)
    assert verdicts[::2] == [True, False, True]
    assert not state.offers


def test_people_who_keep_wrong_suggestions_do_not_make_the_model_look_right():
    record = after_trials(Suggestions(), 4000, right=0.25, keeps=0.6).record_of("")
    assert not record.is_good_enough


@pytest.mark.parametrize("checked", [(0, 1, 2), (10, 11, 12)], ids=["the same tasks", "others"])
@pytest.mark.parametrize("label", ["treatment", None])
def test_a_leads_word_on_a_phrase_outweighs_the_teams_habit(checked, label):
    texts = [marked(f"Patient {number} takes lithium.", problem="lithium") for number in range(30)]
    team = aided_team(texts, control_share=0, warm_up=100)
    for task in range(10):
        team.submit(task)
    team.run_round()
    assert shown_texts(team, 29) == [("lithium", "problem")]
    for task in checked:
        spans = tuple(replace(span, label=label) for span in texts[task].spans if label)
        team.submit(task, 9, source=Source.LEAD, spans=spans)
    team.run_round()
    assert shown_texts(team, 29) == ([("lithium", label)] if label else [])
