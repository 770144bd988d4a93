"""Coverage, our own method: the task that settles most of the pool's doubt per second."""

import numpy as np

from labelthrift.core.questions import Job
from labelthrift.core.values import IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy

# Picked one at a time: more than the head of any queue. The other tasks
# follow by the value that they have left.
GREEDY_PICKS = 60


def rank(tasks: Candidates) -> IntArray:
    kinds = [(units, units.worth.copy()) for units in tasks.units()]
    picks: list[int] = []
    while True:
        value = np.sum([units.reach @ worth for units, worth in kinds], axis=0) / tasks.seconds
        value[picks] = -np.inf
        if len(picks) == min(GREEDY_PICKS, len(value)):
            rest = (-value).argsort(kind="stable")[: len(value) - len(picks)]
            return np.concatenate([np.array(picks, dtype=np.int64), rest])
        picks.append(int(value.argmax()))
        for units, worth in kinds:
            reached = units.reach[picks[-1]]
            worth[reached.indices] *= units.left(reached.data)


STRATEGY = Strategy(
    name="coverage",
    jobs=set(Job),
    description="The most about the rest of the project, per second. The best in our simulations.",
    why="Per second, it settles the most doubt about the rest of the project.",
    rank=rank,
)
