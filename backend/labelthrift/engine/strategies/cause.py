"""CAUSE (Wei et al.): each topic's most uncertain task in turn, the most uncertain topic first."""

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.protocol import Candidates, Strategy


def rank(tasks: Candidates) -> IntArray:
    return through_topics(tasks, tasks.uncertainty)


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


STRATEGY = Strategy(
    name="cause",
    jobs={TaskType.SPANS},
    description="The most uncertainty, topic by topic. It ignores time, so it favours long texts.",
    why="The most uncertainty in a topic whose turn it is.",
    rank=rank,
    needs_topics=True,
    published=True,
)
