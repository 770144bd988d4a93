"""Uncertainty sampling: the highest summed entropy first."""

from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy


def rank(tasks: Candidates) -> IntArray:
    return (-tasks.entropy()).argsort(kind="stable")


STRATEGY = Strategy(
    name="entropy",
    jobs=set(TaskType),
    description="The most uncertain task first. It often loses to random order on the clock.",
    why="The most uncertainty.",
    rank=rank,
)
