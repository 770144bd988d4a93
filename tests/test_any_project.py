"""From a config, tasks and results to suggestions, as a live round goes but without its servers."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from labelthrift.core.found_cuts import find_cuts
from labelthrift.core.values import Judgement, Task
from labelthrift.encoders.encoder import load_encoder
from labelthrift.engine.round import run_round
from labelthrift.evaluation.measure import measure
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.documents import document_of
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.model import load
from labelthrift.model.card import Provenance
from labelthrift.model.exported import save
from labelthrift.model.trained import ProjectModel
from labelthrift.selection.scored import ScoredTasks
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import Control, RoundState
from labelthrift.training.stop_rule import Stopping
from tests.support.configs import TEXT, choices, labels, relations, view
from tests.support.stock import VERDICTS, answer, notes
from tests.support.team import small_encoder

LABELLED, TASKS = 60, 90
NER, MOOD = labels("THING", "PLACE"), choices(*VERDICTS, name="mood")


def mood(note):
    return answer("mood", choices=[note.verdict])


def link(note):
    thing, place = (each["id"] for each in note.spans)
    kind = "goes_to" if note.is_sent else "comes_from"
    return {"type": "relation", "from_id": thing, "to_id": place, "labels": [kind]}


def on_span(span, tag, choice):
    place = {key: span["value"][key] for key in ("start", "end", "text")}
    return span | answer(tag, **place, choices=[choice])


def code(note):
    return f"{note.thing.upper()}_{note.place}_U{note.day}"


def chinese(note):
    return f"第{note.day}天我们把{CHINESE[len(note.thing) % 3]}送到了仓库。"


CHINESE = "木桶", "铁锤", "梯子"
# For each kind of project: its tags, a note's data, and a note's result.
PROJECTS = {
    "several tags": (
        [TEXT, labels("THING", name="a"), labels("PLACE", name="b"), MOOD],
        None,
        lambda it: [it.span(it.thing, "THING", "a"), it.span(it.place, "PLACE", "b"), mood(it)],
    ),
    "links of two kinds and directions": (
        [TEXT, NER, relations("goes_to", "comes_from")],
        None,
        lambda it: [*it.spans, link(it)],
    ),
    "links that all go backward": (
        [TEXT, NER, relations("goes_to")],
        None,
        lambda it: [*it.spans, *[link(it)] * it.is_sent],
    ),
    "marked and then typed": (
        [TEXT, NER, choices("new", "old", perRegion="true", whenLabelValue="THING")],
        None,
        lambda it: [*it.spans, on_span(it.spans[0], "kind", "old" if it.is_sent else "new")],
    ),
    "a choice that another one shows": (
        [
            *(TEXT, MOOD),
            view(
                choices("out", "in"),
                visibleWhen="choice-selected",
                whenTagName="mood",
                whenChoiceValue="bad",
            ),
        ],
        None,
        lambda it: [
            mood(it),
            *[answer("kind", choices=["out" if it.is_sent else "in"])] * (it.verdict == "bad"),
        ],
    ),
    "nested spans, and two labels on one": (
        [TEXT, labels("THING", "PLACE", "TOOL", "ROUTE")],
        None,
        lambda it: [
            *(*it.spans, it.span(it.thing, "TOOL")),
            *([] if it.is_sent else [it.span(f"from {it.place}", "ROUTE")]),
        ],
    ),
    "spans inside codes": (
        [TEXT, NER],
        lambda it: {"text": code(it)},
        lambda it: [
            it.span(it.thing.upper(), "THING", text=code(it)),
            it.span(it.place, "PLACE", text=code(it)),
        ],
    ),
    "Chinese in an English project": (
        [TEXT, NER],
        lambda it: {"text": chinese(it)},
        lambda it: [it.span(CHINESE[len(it.thing) % 3], "THING", text=chinese(it))],
    ),
    "the class is in the second text, and spans in the first": (
        [TEXT, '<Text name="reply" value="$reply"/>', NER, MOOD],
        lambda it: {"text": f"Any {it.thing}?", "reply": it.text},
        lambda it: [it.span(it.thing, "THING", text=f"Any {it.thing}?"), mood(it)],
    ),
    "pairwise": (
        [TEXT, '<Text name="u" value="$other"/><Pairwise name="p" toName="t,u"/>'],
        lambda it: dict(
            zip(("text", "other")[:: 1 - 2 * it.is_sent], ("A fine one", "Rubbish"), strict=True)
        ),
        lambda it: [answer("p", selected="right" if it.is_sent else "left")],
    ),
    "a rating and a taxonomy": (
        [TEXT, '<Rating name="r" toName="t"/>', choices(*VERDICTS, tag="Taxonomy")],
        None,
        lambda it: [answer("r", rating=1 + it.is_sent), answer("kind", taxonomy=[[it.verdict]])],
    ),
}


class Project:
    def __init__(self, tags, data, result, encoded=False):
        self.schema = parse_config(view(*tags), 1, has_given=False)
        self.notes, self.result = notes(TASKS), result
        self.data = [data(each) if data else {"text": each.text} for each in self.notes]
        self.documents = {
            at: document_of(it, self.schema.sources) for at, it in enumerate(self.data)
        }
        self.work = [self.read(at, result(it)) for at, it in enumerate(self.notes[:LABELLED])]
        texts = [each.text for each in self.documents.values()]
        recipe = Recipe.of_questions(self.schema.questions, "xx")
        cuts = find_cuts(((texts[it.task_id], it.spans) for it in self.work), recipe.tokenizer())
        self.pool = Pool.build(
            [Task(*each) for each in enumerate(texts)], replace(recipe, cuts=cuts)
        )
        self.settings = RoundSettings(self.schema.questions)
        if encoded:
            encoder = load_encoder(small_encoder())
            self.pool = encoder.added_to(self.pool, texts, self.settings.descriptions)
        self.learned, self.state = run_round(self.pool, self.work, self.settings, RoundState(), 0)

    def read(self, task, result):
        plain, _ = located(result, self.documents[task], self.schema.span_sources)
        spans, answers = spans_of(plain, self.schema), answers_of(plain, self.schema)
        return Judgement(task + 1, task, 1, spans, 5 + len(result), 0, answers=answers)


@pytest.mark.parametrize("encoded", [False, True], ids=["sparse", "encoded"])
@pytest.mark.parametrize("kind", PROJECTS)
def test_every_question_is_learned_and_suggested(kind, encoded):
    project = Project(*PROJECTS[kind], encoded)
    assert (project.state.at_random, project.learned.repairs) == (False, {})
    model = ProjectModel.of(project.learned.models, project.schema, project.pool)
    loaded = ProjectModel.from_weights(model.weights(), model.about)
    suggested = loaded.suggest(project.documents, project.pool.select(np.arange(LABELLED, TASKS)))
    for task, (result, _) in suggested.items():
        true = project.read(task, project.result(project.notes[task]))
        assert sorted(project.read(task, result).marks) == sorted(true.marks)


def test_each_question_has_its_own_f1_and_one_that_cannot_be_learned_is_called_guessing():
    def result(note):
        return [*note.spans, link(note), answer("mood", choices=[random.choice([*VERDICTS])])]

    random = Random(1)
    project = Project([TEXT, NER, relations("goes_to", "comes_from"), MOOD], None, result)
    state = replace(project.state, controls=dict.fromkeys(range(30), Control(0, served=True)))
    spans, links, moods = measure(project.pool, project.work, project.settings, state).questions
    assert (spans.f1.value, links.f1.value) == (1, 1)
    assert [each.label for each in links.labels] == ["comes_from", "goes_to", "backward", "forward"]
    assert [each.is_guessing for each in (spans, links, moods)] == [False, False, True]


def test_a_settled_question_counts_for_less_and_no_question_drowns_another():
    project = Project(*PROJECTS["several tags"])
    models, rows = project.learned.models, np.arange(LABELLED, TASKS)

    def uncertainty(models, **stopping):
        state = RoundState(stopping=stopping)
        found = ScoredTasks(project.pool, models, state, np.ones(TASKS, bool), None).uncertainty(
            rows
        )
        return found / found.sum()

    spans, classes = uncertainty(models[:1]), uncertainty(models[2:])
    assert uncertainty(models[::2]) == pytest.approx((spans + classes) / 2)
    settled = {models[0].question.key: Stopping(history=(1.0, 1.0, 1.0))}
    assert uncertainty(models[::2], **settled) == pytest.approx((spans + 4 * classes) / 5)


def test_with_nothing_to_learn_varied_texts_come_before_repeated_and_long_ones():
    texts = [f"The pump is {it}." for it in ("on", "off", "on now", "off now", "on again")]
    texts += ["A valve leaks badly.", "A valve leaks.", "The pump is on. " * 40]
    pool = Pool.build([Task(*each) for each in enumerate(texts)], Recipe.of_questions((), "en"))
    learned, state = run_round(pool, [], RoundSettings((), control_share=0), RoundState(), 0)
    assert (learned.models, state.at_random) == ((), False)
    assert {texts[task].split()[1] for task in state.queued[:2]} == {"pump", "valve"}
    assert 7 not in state.queued[:3]


def test_an_exported_model_answers_every_question_about_a_tasks_data(tmp_path):
    project = Project(*PROJECTS["the class is in the second text, and spans in the first"])
    save(
        ProjectModel.of(project.learned.models, project.schema, project.pool),
        tmp_path,
        Provenance(),
        (),
    )
    model, note, data = load(tmp_path), project.notes[-1], project.data[-1]
    (found,) = model.predict([data])
    assert [data["text"][each.start : each.end] for each in found.spans] == [note.thing]
    assert [each.label for each in found.answers] == [note.verdict]
    assert model.controls == ("ner", "mood")
    assert model.predict([data], control="mood")[0].spans == ()
