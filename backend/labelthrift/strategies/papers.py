"""The strategies of Wei et al., and of Bloodgood and Vijay-Shanker."""

from dataclasses import replace

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.strategies.protocol import Candidates, Strategy


def through_topics(tasks: Candidates, value: FloatArray) -> IntArray:
    """Rank topics by mean value, and take each one's best remaining task, lap after lap.

    A topic that was already served in this batch sits out as many laps. Without that, a round
    after every annotation would serve the richest topic for ever.
    """
    sizes = np.bincount(tasks.topics)
    mean_value = np.bincount(tasks.topics, value) / np.maximum(sizes, 1)
    grouped = np.lexsort((-value, tasks.topics))
    topics = tasks.topics[grouped]
    place_in_topic = np.arange(len(grouped)) - (sizes.cumsum() - sizes)[topics]
    lap = place_in_topic + np.bincount(tasks.served_topics, minlength=len(sizes))[topics]
    return grouped[np.lexsort((-mean_value[topics], lap))]


def closest_first(tasks: Candidates) -> IntArray:
    """Rank the tasks by how near they are to a hyperplane."""
    return (-tasks.uncertainty / (tasks.seconds if tasks.per_second else 1)).argsort(kind="stable")


CAUSE = Strategy(
    name="cause",
    jobs={TaskType.SPANS},
    description="The most uncertainty, topic by topic. It ignores time, so it favours long texts.",
    rank=lambda tasks: through_topics(tasks, tasks.uncertainty),
    needs_topics=True,
    published=True,
)
COST_CAUSE = replace(
    CAUSE,
    name="cost-cause",
    description="The most uncertainty per second of work, topic by topic.",
    rank=lambda tasks: through_topics(tasks, tasks.uncertainty / tasks.seconds),
)
CLOSEST_INIT_PA = Strategy(
    name="closest-init-pa",
    jobs=set(TaskType) - {TaskType.SPANS},
    description="The model's closest calls first, with extra weight on rare classes.",
    rank=closest_first,
    needs_pa=True,
    published=True,
)
