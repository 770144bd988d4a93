"""One fixed random order: the yardstick for the others, and the order of the warm-up."""

from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy


def rank(tasks: Candidates) -> IntArray:
    return tasks.lottery.argsort(kind="stable")


STRATEGY = Strategy(
    name="random",
    jobs=set(TaskType),
    description="One fixed random order. The model is still trained and measured.",
    why="Next in the random order.",
    rank=rank,
    needs_pa=True,  # so that it is the paper's baseline
    published=True,
)
