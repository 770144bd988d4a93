from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.protocol import Candidates


def rank(pool: Candidates, seconds: FloatArray) -> IntArray:
    """One fixed random order."""
    return pool.lottery.argsort(kind="stable")
