"""ClosestInitPA (Bloodgood and Vijay-Shanker): the tasks nearest to a hyperplane first."""

from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy


def rank(tasks: Candidates) -> IntArray:
    return (-tasks.uncertainty / (tasks.seconds if tasks.per_second else 1)).argsort(kind="stable")


STRATEGY = Strategy(
    name="closest-init-pa",
    jobs=set(TaskType) - {TaskType.SPANS},
    description="The model's closest calls first, with extra weight on rare classes.",
    why="A close call for the model.",
    rank=rank,
    needs_pa=True,
    published=True,
)
