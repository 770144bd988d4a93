import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core import bio
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Span
from tests.support.team import spans_in

LABELS = ("drug", "problem")
# "acute chest pain resolved"
STARTS, ENDS = np.array([0, 6, 12, 17]), np.array([5, 11, 16, 25])


def round_trip(spans):
    tags, repairs = bio.encode(spans, STARTS, ENDS, LABELS)
    return spans_in(tags, STARTS, ENDS, LABELS), dict(repairs)


@pytest.mark.parametrize(
    ("given_spans", "kept", "repairs"),
    [
        ([Span(6, 17, "problem")], [Span(6, 16, "problem")], {Repair.TRIMMED: 1}),
        ([Span(8, 14, "problem")], [Span(6, 16, "problem")], {Repair.ALIGNED: 1}),
        (
            [Span(12, 16, "drug"), Span(0, 16, "problem")],
            [Span(0, 16, "problem")],
            {Repair.OVERLAPPING: 1},
        ),
        (
            [Span(0, 5, "problem"), Span(0, 5, "drug")],
            [Span(0, 5, "drug")],
            {Repair.OVERLAPPING: 1},
        ),
        ([Span(0, 5, "removed")], [], {Repair.UNKNOWN_LABEL: 1}),
        ([Span(5, 6, "drug"), Span(90, 99, "drug"), Span(2, 2, "drug")], [], {Repair.NO_TOKENS: 3}),
    ],
)
def test_untidy_spans_are_repaired_by_rule_and_counted(given_spans, kept, repairs):
    assert round_trip(given_spans) == (kept, repairs)


def test_adjacent_entities_stay_apart():
    spans = [Span(0, 5, "problem"), Span(6, 16, "problem")]
    assert round_trip(spans) == (spans, {})


@given(st.lists(st.integers(0, 4), min_size=4, max_size=4))
def test_any_tags_decode_to_spans_that_need_no_repair(tags):
    spans = spans_in(np.array(tags), STARTS, ENDS, LABELS)
    assert round_trip(spans) == (spans, {})
