import numpy as np

from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.protocol import Candidates


def rank(pool: Candidates, seconds: FloatArray) -> IntArray:
    """CAUSE: each topic's most uncertain task in turn, the most uncertain topics first."""
    return through_topics(pool, pool.informativeness)


def through_topics(pool: Candidates, value: FloatArray) -> IntArray:
    """Rank topics by mean value, and take each one's best remaining task, lap after lap.

    A topic that was already served in this batch sits out as many laps. Without that, a round
    after every annotation would serve the richest topic for ever.
    """
    sizes = np.bincount(pool.topics)
    mean_value = np.bincount(pool.topics, value) / np.maximum(sizes, 1)
    grouped = np.lexsort((-value, pool.topics))
    topics = pool.topics[grouped]
    place_in_topic = np.arange(len(grouped)) - (sizes.cumsum() - sizes)[topics]
    lap = place_in_topic + np.bincount(pool.served_topics, minlength=len(sizes))[topics]
    return grouped[np.lexsort((-mean_value[topics], lap))]
