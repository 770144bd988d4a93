"""The confusions, the forecast and the promise of accuracy."""

from dataclasses import replace

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.engine.round import Round
from labelthrift.evaluation.bootstrap import estimate
from labelthrift.evaluation.forecast import forecast
from labelthrift.evaluation.measure import measure
from labelthrift.evaluation.promise import (
    Promise,
    fewest_controls,
    is_broken,
    next_calibration,
    promise,
)
from labelthrift.evaluation.records import Calibration, CurvePoint, Estimate, Measurement
from labelthrift.reporting.figures import forecast_reason
from labelthrift.reporting.promises import why_not_promised
from labelthrift.store.records import Handover
from labelthrift.training.state import Control
from tests.support.team import sample_team


def calibrated(confidences, is_wrong):
    rest = tuple(((100 - step) / 100, step / 100) for step in range(1, 101))
    known = Calibration(tuple(confidences), tuple(np.flatnonzero(is_wrong).tolist()), rest)
    return Measurement(controls=len(confidences), calibration=known, unlabelled=1000, hours_left=10)


def on_curve(noise=0.02, hours_left=100.0):
    """F1 is 0.9 - 0.2 / sqrt(hours), so it is 0.8 now, and 0.85 after 12 more hours."""
    f1s = {hours: 0.9 - 0.2 / hours**0.5 for hours in (0.5, 1, 2, 4)}
    points = (CurvePoint(at, 0, Estimate(it, it - noise, it + noise)) for at, it in f1s.items())
    return Measurement(curve=tuple(points), hours_left=hours_left)


@pytest.mark.parametrize("slope", [0, 0.15])
def test_at_most_one_promise_in_ten_is_wrong_although_each_look_is_at_another_model(slope):
    """A task of confidence c is wrong with the chance base + slope * (1 - c)."""
    chance, base = np.random.default_rng(0), 0.01 if slope else 0.051

    def first_promise():
        last = Measurement()
        for size in range(52, 601, 12):
            confidences = -np.sort(-chance.random(size))
            new = calibrated(confidences, chance.random(size) < base + slope * (1 - confidences))
            last = replace(new, calibration=next_calibration(last, new, 0.95))
            if (found := promise(last, 0.95)).controls:
                return found
        return None

    promises = filter(None, (first_promise() for _ in range(200)))
    assert sum(base + slope * (1 - found.confidence) / 2 > 0.05 for found in promises) <= 20


def test_a_frozen_model_is_tested_again_only_after_more_controls_or_a_correction():
    def figures(controls, at, **changes):
        return replace(
            calibrated(np.linspace(1, 0, controls), [True] * controls), measured_at=at, **changes
        )

    first = figures(100, 1)
    first = replace(first, calibration=next_calibration(Measurement(), first, 0.95))
    later = figures(149, 2), figures(150, 3), figures(100, 4, revision=1)
    found = [next_calibration(first, new, 0.95) for new in later]
    assert [(known.frozen_at, known.failures_at(0.95)) for known in found] == [
        (1, 0),
        (3, 1),
        (4, 1),
    ]


@pytest.mark.parametrize("accuracy", [0.5, 0.8, 0.95, 0.99])
def test_the_fewest_controls_are_just_enough(accuracy):
    def promised(size):
        return promise(calibrated(np.linspace(1, 0, size), [False] * size), accuracy).controls

    fewest = fewest_controls(accuracy)
    assert (promised(fewest - 1), promised(fewest)) == (0, fewest)


def test_a_promise_stops_where_the_mistakes_begin_and_says_what_it_spares():
    confidences = np.linspace(1, 0, 301)
    found = promise(calibrated(confidences, confidences < 0.3), 0.95)
    assert 0.27 < found.confidence < 0.36
    assert (found.tasks, found.hours) == pytest.approx((700, 7), rel=0.08)


@pytest.mark.parametrize(
    ("confidences", "wrong", "accuracy", "why"),
    [
        ([1] * 51, [], 0.95, "51 of at least 82 controls"),
        ([1] * 200, [0] * 170 + [1] * 30, 0.95, "30 of all 200"),
        ([1] * 200, [], 1, "never wrong"),
    ],
)
def test_without_a_promise_the_manager_is_told_why(confidences, wrong, accuracy, why):
    found = promise(figures := calibrated(confidences, wrong), accuracy)
    assert (found.confidence, found.tasks) == (None, 0)
    assert why in why_not_promised(accuracy, figures, 0.1)


def test_only_mistakes_beyond_chance_break_a_promise():
    assert [is_broken(0.95, 100, wrong) for wrong in (0, 9, 16)] == [False, False, True]
    mistakes = (np.random.default_rng(0).random((100, 500)) > 0.95).cumsum(axis=1)
    looks = (
        ((own.searchsorted(count) + 1, count) for count in range(1, own[-1] + 1))
        for own in mistakes
    )
    assert sum(any(is_broken(0.95, *look) for look in own) for own in looks) <= 5


def test_the_forecast_holds_the_truth_and_widens_with_the_noise():
    sharp, rough = (forecast(on_curve(noise, 10**6), 0.85) for noise in (0.01, 0.025))
    assert rough.low < sharp.low < 12 < (sharp.high or np.inf)
    figures = on_curve(0.01)
    near = forecast(replace(figures, curve=(), test_curve=figures.curve), 0.83)
    assert 0 < near.low < 4.2 < near.high < 50
    # The same curve on controls is that of less work, since each model misses a fold.
    assert forecast(figures, 0.83).high < near.high


@pytest.mark.parametrize(
    ("figures", "f1", "verdict", "words"),
    [
        (Measurement(), 0.8, "too-early", "Too early"),
        (on_curve(noise=0.2), 0.85, "too-early", "Too early"),
        (on_curve(noise=0.06, hours_left=2), 0.82, "too-early", "Too early"),  # from now to never
        (on_curve(), 0.7, "reached", "is reached"),
        (on_curve(), 0.99, "not-within-pool", "not within this pool"),
        (on_curve(hours_left=8), 0.85, "range", "may need more than the 8.0 h"),
    ],
)
def test_each_verdict_of_the_forecast(figures, f1, verdict, words):
    assert (found := forecast(figures, f1)).verdict == verdict
    assert words in forecast_reason(found, figures)


@pytest.mark.parametrize("noise", [0.01, 0.03, 0.07])
def test_a_target_above_the_range_that_is_shown_is_never_said_to_be_reached(noise):
    figures = on_curve(noise)
    found = forecast(figures, figures.f1.high + 0.005)
    assert found.verdict != "reached"
    assert found.low != 0


@pytest.mark.parametrize("job", [TaskType.SPANS, TaskType.TYPING])
def test_a_planted_confusion_is_listed_with_its_task_and_words(job):
    team = sample_team(job, 300, labelled=250, strategy="coverage")
    team.state = replace(team.state, controls=dict.fromkeys(range(250), Control(0, True)))
    last = next(it for it in team.annotations[::-1] if [s.label for s in it.spans] == ["problem"])
    spans, answers = (
        tuple(replace(it, label="test") for it in own) for own in (last.spans, last.answers)
    )
    team.annotations[last.task_id] = replace(last, spans=spans, answers=answers)
    figures = measure(team.pool, team.annotations, team.settings, team.state)

    (confusion,) = (
        it
        for it in figures.questions[0].confusions
        if (it.given, it.predicted) == ("test", "problem")
    )
    assert (last.task_id, spans[0].as_answer.about) in [
        (it.task, it.about) for it in confusion.cases
    ]
    for each in figures.labels:
        assert each.f1.value == pytest.approx(2 / (1 / each.precision + 1 / each.recall))
        assert each.examples == each.marked
    known = figures.calibration
    assert (len(known.confidences), figures.unlabelled, known.rest[-1][1]) == (250, 50, 1)
    assert np.median(known.wrong) > 150


def test_tasks_that_are_handed_over_are_served_only_as_controls():
    team = sample_team(TaskType.SPANS, 100, labelled=30, strategy="coverage", control_share=0.3)
    handed, served = set(range(50, 100)), []
    while True:
        own = Round(team.pool, team.annotations, team.settings, team.state, team.now, handed)
        team.state = own.rank(own.learn())
        if not team.queue():
            break
        for task in team.queue()[:5]:
            team.submit(task)
            served.append(task)
    assert {*served} - handed == set(range(30, 50))
    assert set() < {*served} & handed <= team.state.controls.keys()


def test_a_control_that_people_left_without_a_class_counts_against_the_promise():
    team = sample_team(TaskType.CHOICES, 100, strategy="coverage")
    for task in range(60):
        team.submit(task, **({} if task % 3 else {"answers": ()}))
    team.state = replace(team.state, controls=dict.fromkeys(range(60), Control(0, True)))
    figures = measure(team.pool, team.annotations, team.settings, team.state)
    right = sum(round((each.recall or 0) * each.marked) for each in figures.labels)
    assert len(figures.calibration.wrong) == 60 - right >= 20


def test_a_few_tasks_without_a_mistake_leave_room_for_a_worse_model():
    found = estimate(np.ones((33, 3), dtype=int))
    assert (found.low, found.value, found.high) == pytest.approx((0.944, 1, 1), abs=0.01)


def test_a_promise_that_holds_refutes_no_higher_accuracy_and_a_broken_one_no_lower():
    sound = Handover(Promise(0.9, 0.5), 100, checked=40, wrong=4)
    assert not sound.refutes(0.99)
    broken = Handover(Promise(0.9, 0.5), 100, checked=60, wrong=30)
    assert [broken.refutes(accuracy) for accuracy in (0.5, 0.9, 0.99)] == [False, True, True]
