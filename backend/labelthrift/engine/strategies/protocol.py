"""What a strategy is given, and what it returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from scipy.sparse import csr_matrix

from labelthrift.core.hashing import HashArray
from labelthrift.core.values import FloatArray, IntArray, Job


@dataclass(frozen=True, eq=False)
class WordDoubts:
    """What a model of spans does not know, with a column or an entry for each distinct word."""

    entropy: csr_matrix  # the word's highest in each candidate
    mass: FloatArray  # its entropy, summed over the candidates
    labelled: FloatArray  # how often it occurs in labelled tasks
    in_hand: FloatArray  # how many tasks have it that are served and not yet submitted


@dataclass(frozen=True, eq=False)
class Candidates:
    """The tasks to choose from. The first four arrays have an entry for each."""

    doubt: FloatArray  # the model's, summed over the task's items
    seconds: FloatArray  # predicted for the people whose queue this is
    topics: IntArray
    lottery: HashArray  # a random number that a task keeps from round to round
    served_topics: IntArray  # the topic of each task already served in the current batch
    words: Callable[[], WordDoubts]  # slow, so worked out only for a strategy that calls it
    per_second: bool = False  # the project's option of that name


@dataclass(frozen=True)
class Strategy:
    name: str
    jobs: Collection[Job]
    description: str  # one line, for a manager who is choosing a strategy
    why: str  # shown beside each task that it put at the head of a queue
    rank: Callable[[Candidates], IntArray]  # the position of every candidate, best first
