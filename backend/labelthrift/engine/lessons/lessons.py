"""What the labelled tasks teach, in a form that is the same for every job."""

from abc import ABC, abstractmethod
from collections import Counter

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.engine.learners.protocol import Examples, Model
from labelthrift.engine.learners.registry import learner_for
from labelthrift.engine.lessons.late_labels import offered_to
from labelthrift.engine.lessons.work import Work
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import RoundSettings, WarmUp

# The last axis of a tally: the model's right answers, all of its answers, and all of people's.
RIGHT, PREDICTED, MARKED = range(3)
# The last axis of suspicions: the annotator may have missed the label, or given it wrongly.
MISSING, DOUBTFUL = range(2)


class Lessons(ABC):
    """Every `rows` argument holds labelled rows of the pool."""

    warm_up: WarmUp
    repairs: Counter[str]  # what had to be changed or left out, and how often
    example_rows: IntArray  # the row of each example: a task for spans, and otherwise an instance

    def __init__(self, pool: Pool, work: Work, settings: RoundSettings, state: RoundState) -> None:
        self.pool = pool
        self.work = work
        self.question = settings.question
        self.learner = learner_for(pool.recipe)
        self.classes = state.classes
        self._offered = offered_to(work.submitted, settings.labels, state.classes)

    def offered(self, rows: IntArray) -> BoolArray:
        """For each task and label: whether the label was in the config when it was annotated."""
        return self._offered[[self.work.examples[row] for row in rows.tolist()]]

    def fit(self, rows: IntArray, start: Model | None = None) -> Model | None:
        """A model of these tasks alone. None if they teach nothing."""
        return self.learner.fit(self.examples(rows), start)

    @abstractmethod
    def examples(self, rows: IntArray) -> Examples: ...

    @abstractmethod
    def tally(self, model: Model | None, rows: IntArray) -> IntArray:
        """For each task and label: the answers that are right, predicted, and marked by people."""

    @abstractmethod
    def suspicions(self, model: Model, rows: IntArray) -> FloatArray:
        """For each task and label: how firmly the model disagrees, from 0 to 1."""

    @abstractmethod
    def time_features(self) -> FloatArray:
        """A row for each submitted annotation."""
