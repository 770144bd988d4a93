"""Coverage, our own method: the task that settles most of the pool's doubtful words per second."""

import numpy as np

from labelthrift.core.values import IntArray, Job
from labelthrift.engine.strategies.protocol import Candidates, Strategy

# docs/benchmarks.md says how these were chosen. They are the same for every corpus.
MASS_EXPONENT = 0.8
LEFT_AFTER_PICK = 0.2
# Picked one at a time: more than the head of any queue. The other tasks
# follow by the value that they have left.
GREEDY_PICKS = 60


def rank(tasks: Candidates) -> IntArray:
    words = tasks.words()
    weights = words.mass**MASS_EXPONENT / (1 + words.labelled) * LEFT_AFTER_PICK**words.in_hand
    picks: list[int] = []
    while True:
        value = words.entropy @ weights / tasks.seconds
        value[picks] = -np.inf
        if len(picks) == min(GREEDY_PICKS, len(value)):
            rest = (-value).argsort(kind="stable")[: len(value) - len(picks)]
            return np.concatenate([np.array(picks, dtype=np.int64), rest])
        picks.append(int(value.argmax()))
        weights[words.entropy[picks[-1]].indices] *= LEFT_AFTER_PICK


STRATEGY = Strategy(
    name="coverage",
    jobs={Job.SPANS},
    description="The most about the rest of the project, per second. The best in our simulations.",
    why="Per second, it settles the most doubt about the rest of the project.",
    rank=rank,
)
