from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.strategies.protocol import Candidates


def rank(pool: Candidates, seconds: FloatArray) -> IntArray:
    """ClosestInitPA (Bloodgood and Vijay-Shanker): the tasks nearest to a hyperplane first."""
    return (-pool.informativeness / seconds).argsort(kind="stable")
