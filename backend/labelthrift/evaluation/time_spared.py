"""How much time suggestions save, from the team's own blank and suggested work."""

import numpy as np
from scipy import stats
from sklearn.linear_model import GammaRegressor

from labelthrift.core.values import FloatArray
from labelthrift.evaluation.records import INTERVAL, Estimate, TimeSpared
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.features.time_features import as_blank
from labelthrift.learners.time_models import robust

# There is no figure with fewer annotations of either kind.
FEWEST = 15
# The comparison is of this many of the latest annotations.
LATEST = 2000
# It begins after this share of the suggested work, since people speed up at first.
EARLY_SHARE = 0.05
# The effect is taken to be this many times as uncertain as the fit says. The fit does not know that
# people tire, or how far it has to reach from the blank texts to the suggested ones.
ERROR_FACTOR = 1.5
# These two only keep the fit and its error defined where all texts, or all but one, are alike.
RIDGE = 1e-6
MOST_LEVERAGE = 0.99


def time_spared(log: WorkLog) -> TimeSpared:
    """Estimate the share of the time, and the hours, that suggestions have saved.

    Each person's suggested work is compared with their own tasks of the same period that were left
    blank by lot, so it does not matter whether the quick or the slow had more of those.
    """
    work = log.work
    is_assisted = work.is_assisted
    if not is_assisted.any():
        return TimeSpared()
    since = max(np.quantile(work.ids[is_assisted], EARLY_SHARE), np.sort(work.ids)[-LATEST:][0])
    # Somebody who does not read is as quick with suggestions as without them.
    is_careless = work.is_hasty & np.isin(work.people, work.people[work.is_unread])
    is_usable = np.isfinite(log.timings.seconds) & (work.ids >= since) & ~is_careless
    is_suggested = is_usable & is_assisted
    is_blank = is_usable & log.is_left_blank & ~is_assisted
    people = np.intersect1d(work.people[is_suggested], work.people[is_blank])
    is_compared = (is_suggested | is_blank) & np.isin(work.people, people)
    blank, suggested = np.bincount(is_assisted[is_compared], minlength=2).tolist()
    if min(blank, suggested) < FEWEST:
        return TimeSpared(int(is_assisted.sum()), blank)

    # Blank tasks are mostly drawn at random and the others are chosen, so their texts differ. The
    # time that a task is predicted to take if blank allows for that.
    if_blank = robust.fit(log.timings).seconds(as_blank(log.timings.features))
    # Long tasks may save another share than short ones. So size counts from that of the tasks on
    # which the time goes, and the first effect is the one at that size.
    size = np.log(if_blank) - np.average(np.log(if_blank), weights=if_blank * is_assisted)
    is_own = work.people[:, None] == people
    causes = np.column_stack([is_assisted, size, is_assisted * size, is_own])
    effect, error = _first_effect(causes[is_compared], log.honest_seconds[is_compared])
    ends = ERROR_FACTOR * stats.t.ppf(INTERVAL, min(blank, suggested) - 1)
    share, low, high = (1 - np.exp(effect - error * np.array([0, *ends]))).tolist()
    spent = float(log.honest_seconds[is_assisted].sum()) / 3600
    hours = spent * share / (1 - share)
    return TimeSpared(int(is_assisted.sum()), blank, Estimate(share, low, high), hours)


def _first_effect(causes: FloatArray, seconds: FloatArray) -> tuple[float, float]:
    """Give the log of the factor by which the first cause changes the mean time, and its error.

    The standard error is the sandwich kind (HC3), which does not trust the model's shape of noise.
    """
    model = GammaRegressor(alpha=RIDGE, fit_intercept=False, solver="newton-cholesky")
    residuals = seconds / model.fit(causes, seconds).predict(causes) - 1
    influence = np.linalg.pinv(causes)
    leverage = (causes * influence.T).sum(axis=1).clip(max=MOST_LEVERAGE)
    return model.coef_[0], float(np.linalg.norm(influence[0] * residuals / (1 - leverage)))
