"""What the labelled tasks teach, in a form that is the same for every job."""

from typing import Protocol

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.engine.settings import Predictor

# The last axis of a tally.
RIGHT, PREDICTED, MARKED = range(3)
# The last axis of suspicions: a label that the annotator left out, or gave.
MISSING, DOUBTFUL = range(2)


class Lessons(Protocol):
    """Every `rows` argument holds labelled rows of the pool."""

    def fit(self, rows: IntArray) -> Predictor | None:
        """A model of these tasks alone. None if they teach nothing."""

    def tally(self, predictor: Predictor | None, rows: IntArray) -> IntArray:
        """For each task and label: the answers that are right, predicted, and marked by people."""

    def suspicions(self, predictor: Predictor | None, rows: IntArray) -> FloatArray:
        """For each task and label: how firmly the model disagrees, from 0 to 1."""

    def offered(self, rows: IntArray) -> BoolArray:
        """For each task and label: whether its annotator could have given it."""

    def time_features(self) -> FloatArray:
        """A row for each submitted annotation."""
