"""The one test behind every promise: an exact bound on the error rate of labels that are frozen.

Frozen labels are tested once, on a random sample. Labels that fail may be improved, frozen and
tested again, and each further try is allowed less risk. So however often a team tries until it
passes, it is wrongly told that it has passed at most one time in ten.
"""

from typing import Any

import numpy as np

from labelthrift.core.values import FloatArray

TOTAL_RISK = 0.1
# The usual design effect counts as much as this many errors of a sample, which may have few.
PRIOR_ERRORS = 4
# This share of the answers is wrong in a bad task.
BAD_TASK = 0.4


def risk_after(failures: int) -> float:
    """The risk of a try that follows so many failed ones. All tries add up to `TOTAL_RISK`."""
    return TOTAL_RISK / ((failures + 1) * (failures + 2))


def highest_rate(events: Any, trials: Any, risk: float) -> Any:
    """Clopper and Pearson's upper bound on a rate, of numbers or of arrays of them.

    The true rate is higher with at most this risk. The counts need not be whole.
    """
    from scipy.special import betaincinv  # It is slow to load, and `status` seldom needs it.

    # Where every trial was an event, the bound is 1, which a tiny count of the others gives too.
    others = np.maximum(trials - events, 1e-9)
    return betaincinv(events + 1, others, 1 - risk)


def lowest_rate(events: Any, trials: Any, risk: float) -> Any:
    """Clopper and Pearson's lower bound on a rate, which mirrors the upper one."""
    return 1 - highest_rate(trials - events, trials, risk)


def independent_trials(errors: FloatArray, answers: FloatArray, usual_effect: int = 2) -> float:
    """Count the independent trials that these tasks are worth, as Korn and Graubard (1998) do.

    A task's answers often go wrong together. So their number is divided by the design effect: how
    much more the tasks' errors vary than they would if each answer were a trial of its own.
    For F1 that is usually 2, since a wrong label is one answer too many and one too few.
    """
    rate = errors.sum() / answers.sum()
    spread = np.square(errors - rate * answers).sum()
    spread_if_independent = rate * (1 - rate) * answers.sum()
    # A small sample of long tasks often lacks the worst of them, so one is added.
    prior_spread = max(PRIOR_ERRORS * usual_effect, np.square(BAD_TASK * answers).mean())
    effect = (spread + prior_spread) / (spread_if_independent + PRIOR_ERRORS)
    return float(answers.sum() / max(effect, 1))
