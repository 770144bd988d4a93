"""What a strategy is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from scipy.sparse import csr_matrix

from labelthrift.core.hashing import HashArray
from labelthrift.core.values import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class WordDoubts:
    """What a CRF does not know, with a column or an entry for each distinct word."""

    entropy: csr_matrix  # the word's highest in each candidate
    mass: FloatArray  # its entropy, summed over the candidates
    labelled: FloatArray  # how often it occurs in labelled tasks
    in_hand: FloatArray  # how many tasks have it that are served and not yet submitted


@dataclass(frozen=True, eq=False)
class Candidates:
    """The tasks to choose from, with one entry each in the first three arrays."""

    informativeness: FloatArray  # a CRF's entropy, or the closeness to an SVM's hyperplanes
    topics: IntArray
    lottery: HashArray  # a random number that a task keeps from round to round
    served_topics: IntArray  # the topic of each task already served in the current batch
    words: Callable[[], WordDoubts]  # worked out only for a strategy that asks


class Strategy(Protocol):
    def __call__(self, pool: Candidates, seconds: FloatArray) -> IntArray:
        """The position of every candidate, best first, given the seconds that each will take."""
