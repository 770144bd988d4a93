"""The confidence above which the model is right about whole tasks. See docs/methods.md."""

from bisect import bisect_left
from dataclasses import dataclass
from math import ceil, log

import numpy as np

from labelthrift.evaluation.records import STEPS, Calibration, Measurement

# A threshold is tried at every twentieth of the controls, counted from the surest.
SHARES = 20
# The one chance in ten that a promise is wrong is divided among four of those thresholds. One that
# passes gives its risk to the next.
RISK_AT_SHARE = {5: 0.015, 10: 0.04, 15: 0.015, 20: 0.03}
# The test expects a good model to make at most this share of the mistakes that are allowed.
GOOD_MODELS_SHARE = 2 / 3
# The chance that `status` ever warns of a promise that holds.
FALSE_ALARM_RISK = 0.05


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


def promise(figures: Measurement, accuracy: float) -> Promise:
    """The lowest confidence at which the controls show the accuracy, however often we look."""
    known = figures.calibration
    count = _trusted_controls(known, 1 - accuracy) if known.confidences and accuracy < 1 else 0
    if not count:
        return Promise(accuracy)
    least = known.confidences[count - 1]
    wrong = bisect_left(known.wrong, count)
    shares = [share for confidence, share in known.rest if confidence >= least]
    hours = shares[-1] * (figures.hours_left or 0) if shares else 0.0
    tasks = figures.unlabelled * len(shares) // STEPS
    return Promise(accuracy, least, count, wrong, tasks, hours, known.last_task)


def fewest_controls(accuracy: float) -> int:
    """How many controls could show this accuracy, if the model were right about all of them."""
    error_rate = 1 - accuracy
    risk = RISK_AT_SHARE[SHARES]
    more_than_enough = range(ceil(100 / error_rate))
    return bisect_left(
        more_than_enough, True, key=lambda controls: _shows(error_rate, controls, 0, risk)
    )


def is_broken(accuracy: float, checked: int, wrong: int) -> bool:
    """Whether so many mistakes are too many for chance, however often we look."""
    # This is the same test with right and wrong exchanged, against any lower accuracy.
    evidence = _log_evidence(accuracy, checked, checked - wrong, highest_rate=accuracy)
    return evidence >= -log(FALSE_ALARM_RISK)


def _trusted_controls(known: Calibration, error_rate: float) -> int:
    """The largest number of the surest controls that shows a lower error rate, or else 0."""
    ascending = -np.array(known.confidences)
    trusted = 0
    risk = 0.0
    for share in range(min(RISK_AT_SHARE), SHARES + 1):
        last = ceil(len(ascending) * share / SHARES) - 1
        # No threshold parts controls of equal confidence, so the count reaches to the end of a tie.
        count = int(ascending.searchsorted(ascending[last], side="right"))
        risk += RISK_AT_SHARE.get(share, 0.0)
        if risk and _shows(error_rate, count, bisect_left(known.wrong, count), risk):
            trusted = count
        else:
            risk = 0.0
    return trusted


def _shows(error_rate: float, controls: int, wrong: int, risk: float) -> bool:
    evidence = _log_evidence(error_rate, controls, wrong, GOOD_MODELS_SHARE * error_rate)
    return evidence >= -log(risk)


def _log_evidence(rate: float, trials: int, events: int, highest_rate: float) -> float:
    """How much better the rates up to `highest_rate` explain the events than `rate` does.

    This is the logarithm of an e-value: a likelihood ratio, averaged over those rates. If the true
    rate is `rate` or more, the chance that it ever reaches 1 / risk is at most that risk, by
    Ville's inequality. A binomial test has that risk at each look instead.
    """
    from scipy.special import betainc, betaln  # It is slow to load, and `status` seldom needs it.

    shape = events + 1, trials - events + 1
    with np.errstate(divide="ignore"):
        mixture = betaln(*shape) + np.log(betainc(*shape, highest_rate) / highest_rate)
    return float(mixture - events * log(rate) - (trials - events) * log(1 - rate))
