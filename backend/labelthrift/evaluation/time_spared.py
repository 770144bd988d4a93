"""How much time suggestions save, from the team's own blank and suggested work."""

import numpy as np

from labelthrift.core.values import BoolArray, IntArray
from labelthrift.evaluation.records import INTERVAL, Estimate, TimeSpared
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.features.time_features import as_blank
from labelthrift.learners.time_models import robust
from labelthrift.learners.time_models.model import Timings

# There is no figure with fewer annotations of either kind.
FEWEST = 15
# The comparison is of this many of the latest annotations.
LATEST = 2000
# It begins after this share of the suggested work, since people speed up at first.
EARLY_SHARE = 0.05
RESAMPLES = 100


def time_spared(log: WorkLog) -> TimeSpared:
    """Estimate the share of the time, and the hours, that suggestions have saved.

    Suggested work is compared with tasks of the same period that were left blank by lot.
    """
    work = log.work
    timings = log.timings
    ids = work.ids
    is_timed = np.isfinite(timings.seconds)
    is_assisted = work.is_assisted
    if not is_assisted.any():
        return TimeSpared()
    since = max(np.quantile(ids[is_assisted], EARLY_SHARE), np.sort(ids)[-LATEST:][0])
    # Somebody who does not read is as quick with suggestions as without them.
    is_careless = work.is_hasty & np.isin(work.people, work.people[work.is_unread])
    compared = np.flatnonzero(is_timed & (ids >= since) & ~is_careless)
    suggested = compared[is_assisted[compared]]
    blank = compared[(log.is_left_blank & ~is_assisted)[compared]]
    if min(len(suggested), len(blank)) < FEWEST:
        return TimeSpared(int(is_assisted.sum()), len(blank))

    # Take each person's speed out, so that it does not matter who had the blank tasks.
    model = robust.fit(timings)
    paces = model.seconds_of(timings) / model.seconds(timings.features)
    speeds = {
        person: np.median(paces[work.people == person])
        for person in np.unique(work.people).tolist()
    }
    seconds = log.honest_seconds / np.array([speeds[person] for person in work.people.tolist()])

    def share_among(*parts: IntArray) -> float:
        """Work out the saved share on the annotations at these places, as one person's work."""
        rows = np.concatenate(parts)
        sample = Timings(timings.features[rows], seconds[rows], np.zeros(len(rows), np.int64))
        return _share(sample, is_assisted[rows])

    generator = np.random.default_rng(0)
    # The range comes from a bootstrap of both kinds of work.
    resampled = [
        share_among(*(generator.choice(places, len(places)) for places in (suggested, blank)))
        for _ in range(RESAMPLES)
    ]
    share = share_among(suggested, blank)
    low, high = np.quantile(resampled, INTERVAL).tolist()
    spent = float(log.honest_seconds[is_assisted].sum()) / 3600
    estimate = Estimate(share, min(low, share), max(high, share))
    return TimeSpared(int(is_assisted.sum()), len(blank), estimate, spent * share / (1 - share))


def _share(timings: Timings, is_assisted: BoolArray) -> float:
    """Give 1 - the pace of suggested work / the pace of blank work.

    A pace is the seconds taken, over what the same texts and answers would take if blank.
    """
    if_blank = robust.fit(timings).seconds(as_blank(timings.features))
    suggested, blank = (
        timings.seconds[is_of_kind].sum() / if_blank[is_of_kind].sum()
        for is_of_kind in (is_assisted, ~is_assisted)
    )
    return float(1 - suggested / blank)
