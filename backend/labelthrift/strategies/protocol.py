"""What a strategy is given, and what it returns."""

from dataclasses import dataclass
from typing import Protocol

from labelthrift.corpus.values import FloatArray, IntArray
from labelthrift.hashing import HashArray


@dataclass(frozen=True, eq=False)
class Candidates:
    """The tasks to choose from, with one entry each in the first three arrays."""

    informativeness: FloatArray  # a CRF's entropy, or the closeness to an SVM's hyperplanes
    topics: IntArray
    lottery: HashArray  # a random number that a task keeps from round to round
    served_topics: IntArray  # the topic of each task already served in the current batch


class Strategy(Protocol):
    def __call__(self, pool: Candidates, seconds: FloatArray) -> IntArray:
        """The position of every candidate, best first, given the seconds that each will take."""
