"""Coverage, our own method: the task that settles most of the pool's uncertainty per second."""

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy, Units

# Picked one at a time: more than the head of any queue. The other tasks
# follow by the value that they have left.
GREEDY_PICKS = 60


# Values only fall as tasks are picked. So the best stays among these until it is below the rest's.
SHORTLIST = 1000


def rank(tasks: Candidates) -> IntArray:
    kinds = [(units, units.worth.copy()) for units in tasks.units()]
    picks: list[int] = []
    while True:
        value = np.sum([units.reach @ worth for units, worth in kinds], axis=0) / tasks.seconds
        value[picks] = -np.inf
        order = (-value).argsort(kind="stable")[: len(value) - len(picks)]
        if (wanted := min(GREEDY_PICKS - len(picks), len(order))) == 0:
            return np.concatenate([np.array(picks, dtype=np.int64), order])
        best, of_others = np.sort(order[:SHORTLIST]), value[order[SHORTLIST:]].max(initial=-np.inf)
        picks += best[_picks(kinds, best, tasks.seconds[best], wanted, of_others)].tolist()


def _picks(
    kinds: list[tuple[Units, FloatArray]],
    among: IntArray,
    seconds: FloatArray,
    most: int,
    least: float,
) -> list[int]:
    """At least one place among these, and more while they are worth `least`. Lowers the worths."""
    reaches, picks = [units.reach[among] for units, _ in kinds], list[int]()
    while len(picks) < min(most, len(among)):
        pairs = list(zip(reaches, kinds, strict=True))
        value = np.sum([reach @ worth for reach, (_, worth) in pairs], axis=0) / seconds
        value[picks] = -np.inf
        if picks and value.max() < least:
            break
        picks.append(int(value.argmax()))
        for reach, (units, worth) in pairs:
            reached = reach[picks[-1]]
            worth[reached.indices] *= units.left(reached.data)
    return picks


STRATEGY = Strategy(
    name="coverage",
    jobs=set(TaskType),
    description="The most about the rest of the project, per second. The best in our simulations.",
    why="Per second, it settles the most doubt about the rest of the project.",
    rank=rank,
)
