"""The confidence above which the model is right about whole tasks.

Each control is judged by a model that did not see it, and the labels come from the model of all the
work, frozen at that moment. That this one is no worse is assumed, and later controls check it.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import ceil, log

import numpy as np

from labelthrift.evaluation.proof import highest_rate, lowest_rate, risk_after
from labelthrift.evaluation.records import STEPS, Calibration, Measurement

# A threshold is tried at every twentieth of the controls, counted from the surest.
SHARES = 20
# A test's risk is divided among four of those. One that passes gives its part to the next.
PART_OF_RISK = {5: 0.15, 10: 0.4, 15: 0.15, 20: 0.3}
# The model is frozen and tested anew once there are this many times as many controls.
MORE_CONTROLS = 1.5
# A promise that holds is taken for broken with this risk. It is small, as each control is a look.
FALSE_ALARM_RISK = 0.004


@dataclass(frozen=True)
class Promise:
    accuracy: float
    confidence: float | None = None  # the least that is trusted; None if nothing can be promised
    controls: int = 0  # that reach it
    wrong: int = 0  # of those
    tasks: int = 0  # unlabelled ones that reach it, roughly
    hours: float = 0.0  # that those would take
    last_task: int | None = None  # tasks with a higher id came too late for the controls to sample

    def covers(self, task: int, confidence: float) -> bool:
        """Whether the model's labels of this task, given with this confidence, are trusted."""
        is_sampled = self.last_task is None or task <= self.last_task
        return is_sampled and self.confidence is not None and confidence >= self.confidence


# An audit is about all labels together. Its hand-over has every task, and vouches for none alone.
EVERY_TASK = Promise(0.0, confidence=0.0)


def promise(figures: Measurement, accuracy: float) -> Promise:
    """Find the lowest confidence at which the controls show the accuracy of the frozen model."""
    calibration = figures.calibration
    count = (
        _trusted_controls(calibration, accuracy) if calibration.confidences and accuracy < 1 else 0
    )
    if not count:
        return Promise(accuracy)
    least = calibration.confidences[count - 1]
    # `wrong` holds sorted places among the controls, so this counts those that are trusted.
    wrong = bisect_left(calibration.wrong, count)
    shares = [share for confidence, share in calibration.rest if confidence >= least]
    hours = shares[-1] * (figures.hours_left or 0) if shares else 0.0
    tasks = figures.unlabelled * len(shares) // STEPS
    return Promise(accuracy, least, count, wrong, tasks, hours, calibration.last_task)


def fewest_controls(accuracy: float) -> int:
    """How many controls could show this accuracy, if the model were right about all of them."""
    return ceil(log(risk_after(0) * PART_OF_RISK[SHARES]) / log(accuracy))


def next_calibration(last: Measurement, new: Measurement, accuracy: float) -> Calibration:
    """Keep the calibration of the frozen model, or take the new one if another test is due.

    A model that was refitted and tested after every control would pass by luck in the end.
    """
    frozen = last.calibration
    failures = frozen.failures_at(accuracy)
    controls = len(frozen.confidences)
    if accuracy < 1 and controls >= fewest_controls(accuracy):
        has_grown = len(new.calibration.confidences) >= MORE_CONTROLS * controls
        has_changed = new.basis != last.basis or new.calibration.last_task != frozen.last_task
        if not (has_grown or has_changed):
            return replace(frozen, rest=new.calibration.rest)
        failures = 0 if _trusted_controls(frozen, accuracy) else failures + 1
    return replace(new.calibration, frozen_at=new.measured_at, failures=(accuracy, failures))


def is_broken(accuracy: float, checked: int, wrong: int) -> bool:
    """Whether so many mistakes are too many for chance."""
    return bool(wrong and lowest_rate(wrong, checked, FALSE_ALARM_RISK) > 1 - accuracy)


def _trusted_controls(calibration: Calibration, accuracy: float) -> int:
    """Find the largest number of the surest controls that shows this accuracy, or else 0.

    Ever larger shares are tested by Clopper and Pearson's bound. A test that passes hands its risk
    on to the next, and one that fails uses it up.
    """
    ascending = -np.array(calibration.confidences)
    trusted = 0
    risk = 0.0
    for share in range(min(PART_OF_RISK), SHARES + 1):
        last = ceil(len(ascending) * share / SHARES) - 1
        # No threshold parts controls of equal confidence, so the count reaches to the end of a tie.
        count = int(ascending.searchsorted(ascending[last], side="right"))
        risk += PART_OF_RISK.get(share, 0.0) * risk_after(calibration.failures_at(accuracy))
        if (
            risk
            and highest_rate(bisect_left(calibration.wrong, count), count, risk) <= 1 - accuracy
        ):
            trusted = count
        else:
            risk = 0.0
    return trusted
