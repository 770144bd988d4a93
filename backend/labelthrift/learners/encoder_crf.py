"""A CRF whose tags also depend on the vectors of a token and of its two neighbours.

The constants were chosen on dev splits.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, cast

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import BoolArray, FloatArray
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.features.vectors import ROWS_PER_BLOCK, Floats
from labelthrift.learners.crf.descent_fit import Descent, SparsePart
from labelthrift.learners.crf.model import Crf
from labelthrift.learners.protocol import Arrays, Examples, Model
from labelthrift.learners.warm_start import WarmStart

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
    joined = ~opens_sentence[1:, None]
    as_before = 0 * errors
    as_after = 0 * errors
    as_before[:-1] = errors[1:] * joined
    as_after[1:] = errors[:-1] * joined
    return np.hstack([errors, as_before, as_after])


PENALTY = 0.05
# Vectors can learn each slip of noisy labels by heart, unless those get this far stronger one.
NOISY_PENALTY = 0.5
# Standardised vectors are scaled to this length for each of their dimensions, where a sparse
# feature is 1. So a larger encoder, which knows more, also counts for more.
LENGTH_PER_DIMENSION = 1 / 110
NEIGHBOUR_WEIGHT = 0.5
# Some dimensions hardly vary. They are scaled as if they had this share of the mean deviation.
LEAST_DEVIATION = 0.2
# Training adds this to the score of O inside entities. A model of few examples misses far more
# entities than it invents, and this makes it work harder on those.
MISS_MARGIN = 1.5
# A full fit takes this many steps of L-BFGS.
STEPS = 30
# A refit starts near its goal, and takes this many.
STEPS_TO_CATCH_UP = 12
# More codes than this are turned into floats anew in each step, which saves memory.
MOST_AS_FLOATS = 50_000_000


class EncoderCrfLearner:
    name = "encoder-crf"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is TaskType.SPANS and recipe.encoder is not None

    def fit(self, examples: Examples, start: Model | None) -> Model:
        if isinstance(start, EncoderCrf) and (warm_start := start.warm_start.followed_by(examples)):
            model = _descent(start).caught_up(start, examples, warm_start)
        else:
            blank = _blank(examples.features, examples.question.labels)
            warm_start = WarmStart.of(examples)
            model = _descent(blank).from_nothing(blank, examples, STEPS)
        return replace(model, trained_on=examples.fingerprint, warm_start=warm_start)

    def load(self, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Model:
        return EncoderCrf.from_arrays(arrays, recipe, trained_on)


def _blank(features: Features, labels: tuple[str, ...]) -> EncoderCrf:
    blank = Crf.blank(features.recipe, labels)
    mean = features.dense.codes().mean(0, np.float32)
    dense = np.zeros((len(mean), len(OFFSETS) * len(blank.tags)), np.float32)
    return EncoderCrf(**vars(blank), mean=mean, dense=dense)


def _descent(start: EncoderCrf) -> Descent:
    return Descent(
        partial(_WithVectors, start=start), PENALTY, STEPS_TO_CATCH_UP, MISS_MARGIN, NOISY_PENALTY
    )


class _WithVectors(SparsePart):
    """Below the sparse rows of the weights, each dimension has a row for each of OFFSETS."""

    def __init__(self, features: Features, start: EncoderCrf) -> None:
        # What is learned about a tag also counts for its label's other tag, and less so for every
        # entity. The weights are mixed by the square root of that likeness.
        label = bio.label_of(start.tags)
        inside = start.tags != bio.OUTSIDE
        alike = np.eye(len(label)), label[:, None] == label, inside[:, None] == inside
        values, axes = np.linalg.eigh(np.mean(alike, axis=0))
        super().__init__(features, (axes * np.sqrt(values) @ axes.T).astype(np.float32))

        codes = features.dense.codes()
        self.mean = start.mean
        blocks = np.split(codes, range(ROWS_PER_BLOCK, len(codes), ROWS_PER_BLOCK))
        is_small = codes.size <= MOST_AS_FLOATS
        self.blocks: list[Any] = (
            [block.astype(np.float32) for block in blocks] if is_small else blocks
        )
        deviations = np.sqrt(
            sum(np.square(block - self.mean).sum(0) for block in blocks) / len(codes)
        )
        deviations = deviations.clip(min=max(LEAST_DEVIATION * deviations.mean(), 1e-3))
        scale = LENGTH_PER_DIMENSION * len(deviations) ** 0.5 / deviations
        shares = np.array([NEIGHBOUR_WEIGHT if offset else 1 for offset in OFFSETS], np.float32)
        self.scale = np.outer(scale, shares).reshape(-1, 1)
        self.rows += len(self.scale)

    def scores(self, weights: Floats) -> Floats:
        own = self._dense(weights)
        dense = np.vstack([block @ own for block in self.blocks]) - self.mean @ own
        return super().scores(weights) + from_neighbours(dense, self.features.index.opens_sentence)

    def gradient(self, errors: Floats) -> Floats:
        spread = to_neighbours(errors @ self.mixing, self.features.index.opens_sentence)
        by_dense = -np.outer(spread.sum(axis=0), self.mean)
        for first, block in zip(count(0, ROWS_PER_BLOCK), self.blocks, strict=False):
            by_dense += spread[first : first + ROWS_PER_BLOCK].T @ block
        return np.vstack(
            [super().gradient(errors), by_dense.T.reshape(len(self.scale), -1) * self.scale]
        )

    def added_to(self, model: Crf, weights: Floats) -> Crf:
        added = cast(EncoderCrf, super().added_to(model, weights))
        return replace(added, dense=added.dense + self._dense(weights))

    def _dense(self, weights: Floats) -> Floats:
        own = weights[len(self.keys) : self.rows] * self.scale @ self.mixing
        return np.asarray(own.reshape(len(self.mean), -1))
