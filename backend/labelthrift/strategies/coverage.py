"""Coverage, our own method: the task that settles most of the pool's uncertainty per second."""

from dataclasses import replace

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.strategies.protocol import Candidates, Strategy, Units

# This many tasks are picked one at a time, which is more than the head of any queue. The others
# follow by the value that they have left.
GREEDY_PICKS = 60
# Values only fall as tasks are picked. So only this many of the best need their values again,
# until the best of those is below the value that another task had.
SHORTLIST = 1000


def rank(tasks: Candidates) -> IntArray:
    """Greedy maximum coverage: pick the best value per second, and discount what it reaches."""
    # Each pick lowers the worths, so they are copied.
    kinds = [replace(units, worth=units.worth.copy()) for units in tasks.units()]
    picks: list[int] = []
    # Each pass values all tasks, and then picks from a shortlist for as long as that is exact.
    while True:
        value = _value(kinds, tasks.seconds, picks)
        order = (-value).argsort(kind="stable")[: len(value) - len(picks)]
        wanted = min(GREEDY_PICKS - len(picks), len(order), SHORTLIST)
        if not wanted:
            return np.append(picks, order).astype(np.int64)
        best = np.sort(order[:SHORTLIST])
        of_others = value[order[SHORTLIST:]].max(initial=-np.inf)
        # These share their worths with `kinds`, so each pick lowers both.
        shortlisted = [replace(units, reach=units.reach[best]) for units in kinds]
        places: list[int] = []
        for _ in range(wanted):
            value = _value(shortlisted, tasks.seconds[best], places)
            if places and value.max() < of_others:
                break
            places.append(int(value.argmax()))
            for units in shortlisted:
                units.settle(places[-1])
        picks += best[places].tolist()


def _value(kinds: list[Units], seconds: FloatArray, picked: list[int]) -> FloatArray:
    """The worth that each task would settle per second. A picked one can never be best again."""
    value: FloatArray = sum(units.reach @ units.worth for units in kinds) / seconds
    value[picked] = -np.inf
    return value


STRATEGY = Strategy(
    name="coverage",
    jobs=set(TaskType),
    description="The most about the rest of the project, per second. The best in our simulations.",
    rank=rank,
)
