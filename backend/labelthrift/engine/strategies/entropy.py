from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.protocol import Candidates


def rank(pool: Candidates, seconds: FloatArray) -> IntArray:
    """Uncertainty sampling: the highest summed token entropy first."""
    return (-pool.informativeness).argsort(kind="stable")
