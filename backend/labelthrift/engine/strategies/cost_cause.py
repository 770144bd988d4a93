from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.cause import through_topics
from labelthrift.engine.strategies.protocol import Candidates


def rank(pool: Candidates, seconds: FloatArray) -> IntArray:
    """Cost-CAUSE (Wei et al.): each topic's best entropy per second, richest topics first."""
    return through_topics(pool, pool.informativeness / seconds)
