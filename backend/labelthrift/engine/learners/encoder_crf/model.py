"""A CRF whose tags also depend on the vectors of a token and of its two neighbours."""

from dataclasses import dataclass

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.vectors import Floats
from labelthrift.engine.learners.crf.model import Crf

OFFSETS = (0, -1, 1)


@dataclass(frozen=True, eq=False)
class EncoderCrf(Crf):
    ARRAYS = (*Crf.ARRAYS, "mean", "dense")
    mean: Floats  # of the codes that it was trained on
    dense: Floats  # a row for each dimension, and the tags' columns once for each of OFFSETS

    def scores(self, features: Features) -> FloatArray:
        emissions = super().scores(features)
        scores = features.dense.times(self.dense) - self.mean @ self.dense
        return emissions + from_neighbours(scores, features.index.opens_sentence)


def from_neighbours(scores: Floats, opens_sentence: BoolArray) -> Floats:
    """Each token's own scores, plus what the tokens before and after it in its sentence say."""
    own, as_before, as_after = np.split(scores, len(OFFSETS), axis=1)
    joined = ~opens_sentence[1:, None]
    total = own.copy()
    total[1:] += as_before[:-1] * joined
    total[:-1] += as_after[1:] * joined
    return total


def to_neighbours(errors: Floats, opens_sentence: BoolArray) -> Floats:
    """The transpose of `from_neighbours`, for the gradient."""
    joined, as_before, as_after = ~opens_sentence[1:, None], 0 * errors, 0 * errors
    as_before[:-1], as_after[1:] = errors[1:] * joined, errors[:-1] * joined
    return np.hstack([errors, as_before, as_after])
