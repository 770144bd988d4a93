import json

import pytest

from labelthrift.core.values import Answer, Offered
from labelthrift.files.reader import dataset_of
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.offered import offered_in
from tests.support.configs import TEXT, labels, view

SCHEMA = parse_config(view(TEXT, labels("A", "B")), 1)


def region(start, label, origin=None):
    value = {"start": start, "end": start + 3, "labels": [label]}
    return {"from_name": "ner", "type": "labels", "value": value, "origin": origin}


def answers(*pairs):
    return tuple(Answer(((start, start + 3),), label, "ner") for start, label in pairs)


def test_the_prediction_tells_what_was_accepted_corrected_and_deleted():
    shown = [region(0, "A"), region(10, "A"), region(20, "A"), region(30, "A")]
    result = [region(0, "A"), region(10, "B"), region(21, "A"), region(40, "B")]
    assert offered_in(result, shown, SCHEMA) == Offered(
        answers((0, "A")), answers((10, "A"), (20, "A")), answers((30, "A"))
    )


def test_origins_overrule_a_prediction_that_was_rewritten_while_the_task_was_open():
    result = [region(0, "A", "prediction"), region(10, "B", "manual")]
    assert offered_in(result, [region(10, "B")], SCHEMA) == Offered(answers((0, "A")))


def test_without_the_prediction_origins_tell_all_but_the_deletions():
    result = [region(0, "A", "prediction"), region(10, "B", "prediction-changed")]
    assert offered_in(result, None, SCHEMA) == Offered(answers((0, "A")), answers((10, "")))
    assert offered_in([region(0, "A", "manual")], None, SCHEMA) == Offered()


@pytest.mark.parametrize(("selected", "counts"), [("left", (1, 0, 0)), ("right", (0, 1, 0))])
def test_a_changed_pairwise_answer_is_corrected_although_it_keeps_its_origin(selected, counts):
    other = '<Text name="u" value="$other"/>'
    schema = parse_config(view(TEXT, other, '<Pairwise name="better" toName="t,u"/>'), 1)
    shown = [{"from_name": "better", "type": "pairwise", "value": {"selected": "left"}}]
    result = [shown[0] | {"value": {"selected": selected}, "origin": "prediction"}]
    annotation = {"result": result, "prediction": {"result": shown}}
    export = json.dumps([{"data": {"text": "One", "other": "Two"}, "annotations": [annotation]}])
    (exported,) = dataset_of(export.encode()).annotations
    for offered in (offered_in(result, shown, schema), exported.offered):
        assert (len(offered.accepted), len(offered.corrected), len(offered.deleted)) == counts
