import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Answer, Span
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.documents import Document, extents
from labelthrift.labelstudio.given import ForeignPrediction, given_spans
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.suggestions import result_of
from tests.support import configs
from tests.support.configs import choices, labels, relations, view

TEXT = "🙂 aspirin for pain"
ASPIRIN, PAIN = (2, 9), (14, 18)
TWO, LINKS = labels("B", "A"), relations("x", "y")
TREE = '<Taxonomy name="kind" toName="t"><Choice value="P"><Choice value="Q"/></Choice></Taxonomy>'


def parsed(*tags, **options):
    return parse_config(view(configs.TEXT, *tags), 1, **options)


def given_in(data, predictions=(), shown="", schema=None):
    tag = (schema or parsed(TWO, LINKS)).given
    return given_spans(data, predictions, Document(TEXT), tag, shown)


@pytest.mark.parametrize(
    ("schema", "answers"),
    [
        (parsed(choices("P", "Q", choice="multiple")), [((), "P"), ((), "Q")]),
        (parsed(TREE), [((), "P / Q")]),
        (parsed('<Rating name="r" toName="t"/>'), [((), "4")]),
        (parsed('<Pairwise name="p" toName="t,t"/>'), [((), "right")]),
        (parsed(labels("A"), choices("P", "Q", perRegion="true")), [((PAIN,), "Q")]),
        (parsed(TWO, job=TaskType.TYPING), [((ASPIRIN,), "A"), ((PAIN,), "B")]),
        (parsed(TWO, LINKS), [((PAIN, ASPIRIN), "y")]),
        (parsed(TWO, LINKS), [((ASPIRIN, PAIN), "linked"), ((PAIN, ASPIRIN), "linked")]),
    ],
)
def test_answers_survive_a_result_and_the_given_spans_stay(schema, answers):
    answers = tuple(Answer(*each, schema.questions[0].name) for each in answers)
    given, _ = given_in({"spans": [[*PAIN], [*ASPIRIN]]}, schema=schema)
    result = result_of(answers, Document(TEXT, given=given), schema)
    assert answers_of([None, *result, {"value": 3}], schema) == answers
    assert extents(result[: len(given)]) == extents(given)


def test_spans_survive_a_result_that_also_holds_other_things():
    schema, spans = parsed(TWO), (Span(*ASPIRIN, "A", "ner"), Span(*ASPIRIN, "B", "ner"))
    result = result_of((each.as_answer for each in spans), Document(TEXT), schema)
    assert [each["value"]["text"] for each in result] == ["aspirin"] * 2
    assert result[0]["id"] != result[1]["id"]
    others = [{"type": "relation", "from_id": "a"}, result[0] | {"from_name": "event"}, None]
    assert spans_of([*others, *result], schema) == spans


def test_a_link_that_points_left_goes_from_its_second_span():
    ends = [region(*ASPIRIN, id="a"), region(*PAIN, id="p")]
    link = {"type": "relation", "from_id": "a", "to_id": "p", "direction": "left"}
    found = answers_of([link, link, *ends], parsed(TWO, relations("x")))
    assert found == (Answer((PAIN, ASPIRIN), "x", "relations"),)


def region(start, end, **fields):
    return {"from_name": "ner", "value": {"start": start, "end": end, "labels": ["A"]}, **fields}


@pytest.mark.parametrize(
    "data",
    [
        {"spans": [{"start": 2, "end": 9, "label": "A"}]},
        {"entities": [[2, 9, "A"], [2, 9, "B"]]},
        {"spans": ["something else"], "entities": [region(2, 9)]},
        {"spans": '[{"start": 2.0, "end": 9.0, "label": "a"}]'},
    ],
)
def test_given_spans_come_in_several_shapes(data):
    (found,), _ = given_in(data)
    assert found["value"] == {"start": 2, "end": 9, "text": "aspirin", "labels": ["A"]}


def test_spans_that_cannot_be_shown_are_counted_and_ids_stay_distinct():
    spans = [region(*ASPIRIN, id="e"), {"start": 14, "end": 18, "id": "e", "label": ["other"]}]
    spans += [[9, 10], [5, 99], [-1, 4], ["2", "9"], "pain", None]
    regions, problems = given_in({"spans": spans})
    assert problems == {Repair.UNREADABLE: 6, Repair.RELABELLED: 1}
    shown = [(each["id"], *each["value"]["labels"]) for each in regions]
    assert shown == [("e", "A"), ("lt14_18", "B")]


def test_the_shown_version_comes_first_then_the_latest_and_never_our_own():
    def found(shown, *predictions):
        data = {"spans": [[0, 1]]}
        return extents(given_in(data, predictions, shown)[0])

    old = ForeignPrediction(1, "old", [region(*ASPIRIN)])
    new = ForeignPrediction(2, None, [region(*PAIN)])
    ours = ForeignPrediction(3, "labelthrift-queue", [region(2, 5)])
    assert found("old", old, new, ours) == (ASPIRIN,)
    assert found("", old, new, ours) == (PAIN,)
    assert found("labelthrift-queue", ours, ForeignPrediction(4, "blank", None)) == ((0, 1),)
