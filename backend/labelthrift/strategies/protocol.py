"""What a strategy is given, and what it returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray

if TYPE_CHECKING:  # every command loads the strategies, and few need SciPy
    from scipy.sparse import csr_matrix


@dataclass(frozen=True, eq=False)
class Units:
    """What a model does not know, in pieces that tasks can settle: words, or instances."""

    reach: "csr_matrix"  # how much of each unit each candidate would settle
    worth: FloatArray  # of each unit
    left: Callable[[FloatArray], FloatArray]  # the share of its worth that stays after such a reach

    def settle(self, row: int) -> None:
        """Lower the worth of all that one task reaches, in place."""
        reached = slice(*self.reach.indptr[row : row + 2])
        self.worth[self.reach.indices[reached]] *= self.left(self.reach.data[reached])


@dataclass(frozen=True, eq=False)
class Candidates:
    """The tasks to choose from. The first four arrays have an entry for each."""

    uncertainty: FloatArray  # the models', summed over the task's items
    seconds: FloatArray  # predicted for the people whose queue this is
    topics: IntArray
    lottery: HashArray  # a random number that a task keeps from round to round
    served_topics: IntArray  # the topic of each task already served in the current batch
    # These are slow, so they are worked out only for a strategy that calls them.
    entropy: Callable[[], FloatArray]  # summed over each task's items
    gap: Callable[[], FloatArray]  # the smallest lead of a best answer in each task
    units: Callable[[], list[Units]]  # of each model, made anew, with worths that can be added up
    per_second: bool = False  # the project's option of that name


@dataclass(frozen=True)
class Strategy:
    name: str
    jobs: Collection[TaskType]
    description: str  # one line, for a manager who is choosing a strategy
    rank: Callable[[Candidates], IntArray]  # the position of every candidate, best first
    # Without an encoder, it starts with the ClosestInitPA paper's random set.
    needs_pa: bool = False
    needs_topics: bool = False  # they are slow to find, so other strategies get none
    published: bool = False  # it is one of the papers' methods, or their baseline
