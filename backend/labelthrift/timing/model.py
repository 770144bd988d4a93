"""Seconds as a linear function of the time features, for the team and for each annotator."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from labelthrift.corpus.values import FloatArray, IntArray

SHORTEST_PREDICTION = 0.5


@dataclass(frozen=True, eq=False)
class Timings:
    """A row per annotation. `seconds` is NaN where the lead time is unusable."""

    features: FloatArray
    seconds: FloatArray
    annotators: IntArray

    def usable(self, annotator: int | None = None) -> tuple[FloatArray, FloatArray]:
        rows = np.isfinite(self.seconds) & (self.seconds > 0)
        if annotator is not None:
            rows &= self.annotators == annotator
        return self.features[rows], self.seconds[rows]


@dataclass(frozen=True, eq=False)
class TimeModel:
    team: FloatArray
    personal: dict[int, FloatArray]

    def seconds(self, features: FloatArray, annotators: Collection[int] = ()) -> FloatArray:
        """The mean prediction for these annotators. A newcomer, or nobody, counts as the team."""
        people = [self.personal.get(annotator, self.team) for annotator in annotators]
        predicted = features @ np.transpose(people or [self.team])
        return np.asarray(np.maximum(predicted, SHORTEST_PREDICTION).mean(axis=1))


TimeFit = Callable[[Timings], TimeModel]
