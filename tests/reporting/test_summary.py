"""The one piece of advice, and that it agrees with the lines beside it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.questions import Question, TaskType
from labelthrift.evaluation.forecast import Forecast, forecast, gain_of_next_hour
from labelthrift.evaluation.promise import Promise
from labelthrift.evaluation.records import CurvePoint, Estimate, Measurement, Saving, TimeSpared
from labelthrift.options import ProjectOptions
from labelthrift.reporting.summary import AS_LEAD, WORTH_AN_HOUR, Situation, summary_of


def measured(values, hours=1.0, left=20.0):
    curve = tuple(
        CurvePoint(hours / 2**halvings, 100, Estimate(f1, f1 - 0.04, f1 + 0.04), 0.66, 0.68)
        for halvings, f1 in zip(range(len(values) - 1, -1, -1), values, strict=True)
    )
    return Measurement(curve=curve, controls=77, hours_left=left)


RISING = Situation(
    ProjectOptions(), measured([0.4, 0.52, 0.61, 0.67]), (Question(TaskType.SPANS, ("A",)),)
)
WITH_LEAD = {
    "options": ProjectOptions().changed({"lead": ["4"]}),
    "figures": Measurement(controls=13, against_lead=True),
    "annotations": 400,
    "controls": 40,
}


def test_the_model_is_described_in_plain_words():
    assert summary_of(RISING).quality.text.startswith(
        "The model finds 68% of what your team marks, and 66% of what it marks is right (77 random"
    )


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({}, "Keep labelling"),
        ({"is_settled": True}, "Keep labelling"),
        ({"is_settled": True, "figures": measured([0.8, 0.81, 0.81], 10)}, "You can stop"),
        ({"forecast": Forecast(0.6, "reached")}, "You can stop"),
        ({"forecast": Forecast(0.99, "not-within-pool")}, "Rethink the target"),
        ({"has_concerns": True, "has_warnings": True}, "Talk to your team"),
        ({"people": 3, "annotations": 200}, "Spend a quarter of an hour as the lead"),
        ({"promise": Promise(0.95, 0.9, tasks=900, hours=3)}, "Hand the easy tasks over"),
        ({"is_deleted": True, "state": "error"}, "Take what you need"),
        ({"has_queue": False}, "Add tasks"),
        ({"has_queue": False, "handed_over": 9, "may_reopen": True}, "Wait a moment"),
        (WITH_LEAD | {"has_queue": False}, AS_LEAD),
        (WITH_LEAD | {"by_lead": 55, "is_settled": True}, AS_LEAD),
        (WITH_LEAD | {"by_lead": 55, "is_settled": True, "controls": 13}, "You can stop"),
    ],
)
def test_the_advice_follows_the_situation(changes, headline):
    assert summary_of(replace(RISING, **changes)).advice.headline == headline


def test_a_concern_does_not_hide_a_reached_target():
    now = replace(RISING, has_concerns=True, forecast=Forecast(0.6, "reached"))
    assert summary_of(now).advice.text.endswith("The target of 0.6 is reached.")


@given(
    st.lists(st.floats(0.1, 0.95), min_size=1, max_size=4).map(sorted),
    st.sampled_from([0.3, 3, 30]),
    st.sampled_from([0.1, 50]),
    st.sampled_from([None, 0.5, 0.8, 0.97]),
    st.booleans(),
)
def test_the_advice_never_contradicts_the_forecast(values, hours, left, target, is_settled):
    figures = measured(values, hours, left)
    expected, gain = target and forecast(figures, target), gain_of_next_hour(figures)
    now = replace(RISING, figures=figures, forecast=expected, is_settled=is_settled)
    action, verdict = summary_of(now).advice.action, expected and expected.verdict
    assert (action == "go-on") <= (verdict not in ("reached", "not-within-pool"))
    assert (action == "ship") <= (verdict in (None, "reached"))
    if action == "ship" and verdict != "reached":
        assert gain is None or gain.value < WORTH_AN_HOUR


def test_only_savings_that_are_clear_are_added_up():
    figures = replace(
        RISING.figures,
        saving=Saving("unclear", 0.4, -0.2, 0.7, hours=1),
        by_suggestions=TimeSpared(200, 40, Estimate(0.15, 0.05, 0.2), hours=0.5),
    )
    now = replace(RISING, figures=figures, promise=Promise(0.95, 0.9, hours=2), handed_over=500)
    assert summary_of(now).spared_reason == (
        "About 2.5 h spared so far: 30 min by suggestions, 2.0 h by the hand-over."
    )


def test_the_score_on_show_is_the_one_that_reaches_the_target():
    tested = (CurvePoint(1, 100, Estimate(0.83, 0.81, 0.85)),)
    figures = replace(RISING.figures, test_curve=tested, test_tasks=500)
    for own, headline, verdict in (
        (figures, "0.83 out of 1", "reached"),
        (replace(figures, against_lead=True), "0.67 out of 1", "range"),
    ):
        assert summary_of(replace(RISING, figures=own)).quality.headline == headline
        assert forecast(own, 0.8).verdict == verdict


def test_handed_over_tasks_are_no_hours_to_come():
    now = replace(RISING, promise=Promise(0.95, 0.9, hours=15), handed_over=500)
    assert summary_of(now).rest_reason.endswith("about 5.0 h.")
