"""Seconds as a linear function of the time features, for the team and for each annotator."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, IntArray

SHORTEST_PREDICTION = 0.5
# More than any user's id.
ASSISTED = 2**40


def worker(annotator: int, assisted: bool) -> int:
    """Correcting pre-annotations is other work than labelling a blank task, with its own fit."""
    return annotator + ASSISTED * assisted


@dataclass(frozen=True, eq=False)
class Timings:
    """A row per annotation. `seconds` is NaN where the lead time is unusable."""

    features: FloatArray
    seconds: FloatArray
    annotators: IntArray

    def only(self, rows: BoolArray) -> "Timings":
        return Timings(self.features[rows], self.seconds[rows], self.annotators[rows])

    def usable(self, annotator: int | None = None) -> tuple[FloatArray, FloatArray]:
        rows = np.isfinite(self.seconds) & (self.seconds > 0)
        if annotator is not None:
            rows &= self.annotators == annotator
        return self.features[rows], self.seconds[rows]


@dataclass(frozen=True, eq=False)
class TimeModel:
    team: FloatArray
    personal: dict[int, FloatArray]

    def seconds(
        self, features: FloatArray, annotators: Collection[int] = (), assisted: bool = False
    ) -> FloatArray:
        """The mean prediction for these annotators. A newcomer, or nobody, counts as the team."""
        own = self.personal.get
        people = [
            own(worker(each, assisted), own(worker(each, not assisted), self.team))
            for each in annotators
        ]
        predicted = features @ np.transpose(people or [self.team])
        return np.asarray(np.maximum(predicted, SHORTEST_PREDICTION).mean(axis=1))

    def seconds_of(self, timings: Timings) -> FloatArray:
        """The prediction for each row, by its own annotator."""
        seconds = np.zeros(len(timings.seconds))
        for annotator in np.unique(timings.annotators).tolist():
            own = timings.annotators == annotator
            seconds[own] = self.seconds(timings.features[own], [annotator])
        return seconds


TimeFit = Callable[[Timings], TimeModel]
