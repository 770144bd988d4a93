"""Another model may store its answer to one task as several predictions of one version."""

import json

import pytest

from labelthrift.core.values import Answer
from labelthrift.features.hints import packed
from labelthrift.files.reader import dataset_of
from labelthrift.labelstudio.api.tasks import RemoteTask
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.documents import extents
from labelthrift.labelstudio.given import ForeignPrediction
from labelthrift.labelstudio.results import answers_of
from labelthrift.live.task_reader import TaskReader
from labelthrift.live.their_predictions import TheirModel
from tests.support.configs import TEXT, choices, labels, relations, view

DATA = {"text": "Ada met Bob in Rome"}
ADA = (0, 3)
BOB = (8, 11)
ROME = (15, 19)
TOPICS = choices("a", "b", name="topics", choice="multiple")
SCHEMA = parse_config(view(TEXT, labels("PER", "LOC"), choices("x", "y"), TOPICS), 1)
OF_LINKS = parse_config(view(TEXT, labels("PER", "LOC"), relations("knows")), 1)


def span(extent, label="PER", region_id="r1"):
    value = {"start": extent[0], "end": extent[1], "labels": [label]}
    return {"id": region_id, "from_name": "ner", "to_name": "t", "type": "labels", "value": value}


def choice(tag, *classes):
    return {"from_name": tag, "to_name": "t", "type": "choices", "value": {"choices": [*classes]}}


def predictions(*results):
    own = [ForeignPrediction(number, "llm", result) for number, result in enumerate(results)]
    return [ForeignPrediction(99, "other", [span((4, 7))]), *reversed(own)]


def person(extent):
    return Answer((extent,), "PER", "ner")


CASES = {
    "one for each entity": (
        [[span(ADA)], [span(BOB)], [span(ROME, "LOC")]],
        [person(ADA), person(BOB), Answer((ROME,), "LOC", "ner")],
    ),
    "one for each tag": (
        [[span(ADA)], [choice("kind", "x")], []],
        [person(ADA), Answer((), "x", "kind")],
    ),
    "one for each of several classes": (
        [[choice("topics", "a")], [choice("topics", "b")], [choice("topics", "a")]],
        [Answer((), "a", "topics"), Answer((), "b", "topics")],
    ),
    "a second run": (
        [[span(ADA, "LOC"), choice("kind", "x")], [span(ADA, "PER", "r2"), choice("kind", "y")]],
        [person(ADA), Answer((), "y", "kind")],
    ),
}


@pytest.mark.parametrize(("results", "answers"), CASES.values(), ids=CASES)
def test_all_predictions_of_a_version_are_learned_from(results, answers):
    task = RemoteTask(1, DATA, [], predictions(*results))
    assert TaskReader(SCHEMA, None, learn_from="llm").read(task, {}).hints == packed(answers)


@pytest.mark.parametrize(("results", "answers"), CASES.values(), ids=CASES)
def test_all_predictions_of_a_version_are_read_from_an_export(results, answers):
    task = {
        "data": DATA,
        "annotations": [{"result": [span(ADA), choice("kind", "x"), choice("topics", "a", "b")]}],
        "predictions": [{"model_version": "llm", "result": result} for result in results],
    }
    assert dataset_of(json.dumps([task]).encode()).predictions == {"llm": {0: answers}}


def test_all_predictions_of_a_version_give_their_spans():
    task = RemoteTask(1, DATA, [], predictions([span(ADA)], [span(BOB)], [span(ROME)]))
    document = TaskReader(OF_LINKS, None, "llm").read(task, {}).document
    assert extents(document.given) == (ADA, BOB, ROME)


def test_pre_annotations_get_distinct_ids_and_keep_their_links():
    def linked(first, second):
        link = {"type": "relation", "from_id": "r1", "to_id": "r2"}
        return [span(first, "PER", "r1"), span(second, "PER", "r2"), link]

    result = TheirModel("llm").result(predictions(linked(ADA, BOB), linked(BOB, ROME)), OF_LINKS)
    assert extents(result) == (ADA, BOB, ROME)
    assert len({region["id"] for region in result if "id" in region}) == 3
    assert [link.about for link in answers_of(result, OF_LINKS)] == [(ADA, BOB), (BOB, ROME)]
