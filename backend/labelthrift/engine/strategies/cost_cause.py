"""Cost-CAUSE (Wei et al.): CAUSE, with each task's uncertainty divided by its predicted seconds."""

from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.engine.strategies.cause import through_topics
from labelthrift.engine.strategies.protocol import Candidates, Strategy


def rank(tasks: Candidates) -> IntArray:
    return through_topics(tasks, tasks.uncertainty / tasks.seconds)


STRATEGY = Strategy(
    name="cost-cause",
    jobs={TaskType.SPANS},
    description="The most uncertainty per second of work, topic by topic.",
    why="The most uncertainty per second in a topic whose turn it is.",
    rank=rank,
    needs_topics=True,
    published=True,
)
