"""The one piece of advice, and that it agrees with the lines beside it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.evaluation.forecast import Forecast, forecast, gain_of_next_hour
from labelthrift.evaluation.promise import Promise
from labelthrift.evaluation.records import (
    Corpus,
    CurvePoint,
    Estimate,
    Measurement,
    Saving,
    Stage,
    TimeSpared,
)
from labelthrift.evaluation.statement import Part, Statement
from labelthrift.findings import finding
from labelthrift.reporting.advice import WORTH_AN_HOUR
from labelthrift.reporting.audits import AuditStatus
from labelthrift.reporting.status import AnnotatorStatus, project_status
from tests.support.stored_projects import measured, stored_project

AS_LEAD = "Spend a quarter of an hour as the lead"
RISING = measured([0.4, 0.52, 0.61, 0.67])
STRAY = finding("stray", name="user 2", person=2, tasks=5)


def team(*amounts, lead=None):
    people = [
        AnnotatorStatus(
            id=at,
            annotations=amount,
            queue_url="",
            name="",
            lead=at == lead,
            quality=None,
            concern=None,
        )
        for at, amount in enumerate(amounts)
    ]
    return {"annotators": people, "annotations": sum(amounts), "lead": (str(lead),) if lead else ()}


def with_lead(checked):
    figures = Measurement(controls=13, against_lead=True)
    return team(400, checked, lead=1) | {"measured": figures, "controls": 40}


def with_goal(goal, is_corrected=True):
    stages = tuple(Stage(hours, f1, f1, 9000) for hours, f1 in enumerate((0.9, 0.94, 0.956)))
    return {
        "corpus_f1": goal,
        "corpus": Corpus(0.9, 0.85, 0.93, 21, 1, stages, 0.98, is_corrected, 2, 8.4, 0),
    }


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    """Gives the summary of a project whose model is still learning, after some changes."""
    usual = project_status(*stored_project(tmp_path_factory.mktemp("summary")))

    def changed(is_settled=False, **changes):
        questions = [usual.questions[0].model_copy(update={"stop_advised": is_settled})]
        return usual.model_copy(
            update={"measured": RISING, "questions": questions} | changes
        ).summary

    return changed


def test_without_controls_the_model_has_the_score_that_an_audit_gave_it(summary):
    part = Part(900, 81, Estimate(0.914, 0.852, 0.955), None, None)
    statement = Statement(part, part, part, {}, 0, {})

    def headline(state):
        audit = AuditStatus.model_construct(
            state=state, by="team", statement=statement, passed=False
        )
        return summary(measured=Measurement(), audit=audit).quality.headline

    assert [headline("done"), headline("stale")] == ["0.91 out of 1", "Not known yet"]


def test_the_model_is_described_in_plain_words(summary):
    assert summary().quality.text.startswith(
        "The model finds 68% of what your team marks, and 66% of what it marks is right (77 random"
    )


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({}, "Keep labelling"),
        ({"is_settled": True}, "Keep labelling"),
        ({"is_settled": True, "measured": measured([0.8, 0.81, 0.81], 10)}, "You can stop"),
        ({"forecast": Forecast(0.6, "reached")}, "You can stop"),
        ({"forecast": Forecast(0.99, "not-within-pool")}, "Rethink the target"),
        ({"findings": [STRAY]}, "Talk to your team"),
        (team(100, 50, 50), "Spend a quarter of an hour as the lead"),
        ({"promise": Promise(0.95, 0.9, tasks=900, hours=3)}, "Hand the easy tasks over"),
        ({"deleted": True, "state": "error"}, "Take what you need"),
        (with_goal(0.8), "Audit the labels"),
        (with_goal(0.93), "Keep labelling"),
        (
            with_goal(0.93) | {"is_settled": True, "forecast": Forecast(0.6, "reached")},
            "Keep labelling",
        ),
        (with_goal(0.955, is_corrected=False), AS_LEAD),
        (with_goal(0.955, is_corrected=False) | {"is_outdated": True}, "Keep labelling"),
        (with_goal(0.99), "Rethink the goal"),
        (with_goal(0.93) | {"has_queue": False}, "Have labels checked"),
        ({"has_queue": False}, "Add tasks"),
        ({"has_queue": False, "handed_over": 9, "may_reopen": True}, "Wait a moment"),
        (with_lead(0) | {"has_queue": False}, AS_LEAD),
        (with_lead(55) | {"is_settled": True}, AS_LEAD),
        (with_lead(55) | {"is_settled": True, "controls": 13}, "You can stop"),
    ],
)
def test_the_advice_follows_the_situation(summary, changes, headline):
    assert summary(**changes).advice.headline == headline


def test_a_concern_does_not_hide_a_reached_target(summary):
    now = summary(findings=[STRAY], forecast=Forecast(0.6, "reached"))
    assert now.advice.text.endswith("The target of 0.6 is reached.")


@given(
    st.lists(st.floats(0.1, 0.95), min_size=1, max_size=4).map(sorted),
    st.sampled_from([0.3, 3, 30]),
    st.sampled_from([0.1, 50]),
    st.sampled_from([None, 0.5, 0.8, 0.97]),
    st.booleans(),
)
def test_the_advice_never_contradicts_the_forecast(
    summary, values, hours, left, target, is_settled
):
    figures = measured(values, hours, left)
    expected, gain = target and forecast(figures, target), gain_of_next_hour(figures)
    now = summary(measured=figures, forecast=expected, is_settled=is_settled)
    action, verdict = now.advice.action, expected and expected.verdict
    assert (action == "go-on") <= (verdict not in ("reached", "not-within-pool"))
    assert (action == "ship") <= (verdict in (None, "reached"))
    if action == "ship" and verdict != "reached":
        assert gain is None or gain.value < WORTH_AN_HOUR


def test_only_savings_that_are_clear_are_added_up(summary):
    figures = replace(
        RISING,
        saving=Saving("unclear", 0.4, -0.2, 0.7, hours=1),
        by_suggestions=TimeSpared(200, 40, Estimate(0.15, 0.05, 0.2), hours=0.5),
    )
    now = summary(measured=figures, promise=Promise(0.95, 0.9, hours=2), handed_over=500)
    assert now.spared_reason == (
        "About 30 min were spared by suggestions. About 2.0 h were spared by the hand-over."
    )


def test_the_score_on_show_is_the_one_that_reaches_the_target(summary):
    tested = (CurvePoint(1, 100, Estimate(0.83, 0.81, 0.85)),)
    figures = replace(RISING, test_curve=tested, test_tasks=500)
    for own, headline, verdict in (
        (figures, "0.83 out of 1", "reached"),
        (replace(figures, against_lead=True), "0.67 out of 1", "range"),
    ):
        assert summary(measured=own).quality.headline == headline
        assert forecast(own, 0.8).verdict == verdict


def test_handed_over_tasks_are_no_hours_to_come(summary):
    now = summary(promise=Promise(0.95, 0.9, hours=15), handed_over=500)
    assert now.rest_reason.endswith("about 5.0 h.")
