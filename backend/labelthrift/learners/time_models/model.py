"""Seconds as a linear function of the time features, for the team and for each annotator."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.time_features import NAMES, bounded

SHORTEST_PREDICTION = 0.5


@dataclass(frozen=True, eq=False)
class Timings:
    """The time features, the seconds and the annotator of each of some annotations.

    `seconds` is NaN where the lead time is unusable.
    """

    features: FloatArray
    seconds: FloatArray
    annotators: IntArray

    def only(self, rows: BoolArray | IntArray) -> "Timings":
        return Timings(self.features[rows], self.seconds[rows], self.annotators[rows])

    def usable(self, annotator: int | None = None) -> tuple[FloatArray, FloatArray]:
        """Give the features and seconds of the rows that have a time: one annotator's, or all."""
        rows = np.isfinite(self.seconds)
        if annotator is not None:
            rows &= self.annotators == annotator
        return self.features[rows], self.seconds[rows]


@dataclass(frozen=True, eq=False)
class TimeModel:
    """The seconds that each time feature costs the team, and each annotator who is known."""

    team: FloatArray
    personal: dict[int, FloatArray]

    def seconds(self, features: FloatArray, annotators: Collection[int] = ()) -> FloatArray:
        """The mean prediction for these annotators. A newcomer, or nobody, counts as the team."""
        personal_prices = [self.personal.get(annotator, self.team) for annotator in annotators]
        people = personal_prices or [self.team]
        predicted = np.array([bounded(features, prices) @ prices for prices in people])
        return np.asarray(np.maximum(predicted, SHORTEST_PREDICTION).mean(axis=0))

    def seconds_of(self, timings: Timings) -> FloatArray:
        """The prediction for each row, by its own annotator."""
        seconds = np.zeros(len(timings.seconds))
        for annotator in np.unique(timings.annotators).tolist():
            is_theirs = timings.annotators == annotator
            seconds[is_theirs] = self.seconds(timings.features[is_theirs], [annotator])
        return seconds


TimeFit = Callable[[Timings], TimeModel]
# For the time before anything is fitted: every task takes the same.
UNFITTED = TimeModel(np.eye(len(NAMES))[0], {})
