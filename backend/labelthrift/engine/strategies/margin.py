"""Margin sampling (Scheffer et al. 2001): the smallest gap between the two best answers first."""

from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy


def rank(tasks: Candidates) -> IntArray:
    return tasks.gap().argsort(kind="stable")


STRATEGY = Strategy(
    name="margin",
    jobs=set(TaskType),
    description="The closest call between two answers first. It ignores time.",
    why="The model can hardly choose between two answers.",
    rank=rank,
)
