"""A CRF whose tags also depend on the vectors of a token and of its two neighbours.

The constants were chosen on dev splits.
"""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any, cast

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import TaskType
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.vectors import ROWS_PER_BLOCK, Floats
from labelthrift.learners.crf.descent_fit import Descent, SparseChange
from labelthrift.learners.crf.model import Crf
from labelthrift.learners.protocol import TAUGHT_SHARE, Examples, Learner, Model

OFFSETS = (0, -1, 1)


@dataclass(frozen=True, eq=False)
class EncoderCrf(Crf):
    """A CRF that has weights for an encoder's vectors too."""

    ARRAYS = (*Crf.ARRAYS, "mean", "dense")
    mean: Floats  # of the codes that it was trained on
    dense: Floats  # a row for each dimension, and the tags' columns once for each of OFFSETS

    def scores(self, features: Features) -> FloatArray:
        """Add what the vectors of each token and its neighbours say to the sparse scores."""
        emissions = super().scores(features)
        scores = features.dense.times(self.dense) - self.mean @ self.dense
        return emissions + from_neighbours(scores, features.index.opens_sentence)


def from_neighbours(scores: Floats, opens_sentence: BoolArray) -> Floats:
    """Each token's own scores, plus what the tokens before and after it in its sentence say."""
    own, as_before, as_after = np.split(scores, len(OFFSETS), axis=1)
    follows = ~opens_sentence[1:, None]
    total = own.copy()
    total[1:] += np.where(follows, as_before[:-1], 0)
    total[:-1] += np.where(follows, as_after[1:], 0)
    return total


def to_neighbours(errors: Floats, opens_sentence: BoolArray) -> Floats:
    """The transpose of `from_neighbours`, for the gradient."""
    follows = ~opens_sentence[1:, None]
    as_before = np.zeros_like(errors)
    as_after = np.zeros_like(errors)
    as_before[:-1] = np.where(follows, errors[1:], 0)
    as_after[1:] = np.where(follows, errors[:-1], 0)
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


class _ChangeWithVectors(SparseChange):
    """A change to the weights of both the sparse features and the vectors.

    Below the sparse rows of the change, each dimension has a row for each of OFFSETS.
    """

    def __init__(self, start: EncoderCrf, features: Features) -> None:
        """Prepare the tokens' vectors in blocks, and the scale of each dimension's weights."""
        super().__init__(start, features)
        self.mean = start.mean
        self.opens_sentence = features.index.opens_sentence
        self.mixing = _mixing(start.tags)
        codes = features.dense.codes()
        self.blocks: list[Any] = np.split(codes, range(ROWS_PER_BLOCK, len(codes), ROWS_PER_BLOCK))
        if codes.size <= MOST_AS_FLOATS:
            self.blocks = [block.astype(np.float32) for block in self.blocks]

        # The vectors are standardised by scaling their weights, which leaves the codes as they are.
        squares = sum(np.square(block - self.mean).sum(0) for block in self.blocks)
        deviations = np.sqrt(squares / len(codes))
        deviations = deviations.clip(min=max(LEAST_DEVIATION * deviations.mean(), 1e-3))
        scale = LENGTH_PER_DIMENSION * len(deviations) ** 0.5 / deviations
        shares = np.array([NEIGHBOUR_WEIGHT if offset else 1 for offset in OFFSETS], np.float32)
        self.scale = np.outer(scale, shares).reshape(-1, 1)
        self.rows += len(self.scale)

    def scores(self, change: Floats) -> Floats:
        """Give what this change adds to each token's scores, by its features and the vectors."""
        sparse, dense = self._weights(change)
        of_vectors = np.vstack([block @ dense for block in self.blocks]) - self.mean @ dense
        return super().scores(sparse) + from_neighbours(of_vectors, self.opens_sentence)

    def gradient(self, errors: Floats) -> Floats:
        """Turn the gradient by the scores into that by the change. It is `scores` transposed."""
        errors = errors @ self.mixing
        spread = to_neighbours(errors, self.opens_sentence)
        by_dense = -np.outer(spread.sum(axis=0), self.mean)
        for first, block in zip(count(0, ROWS_PER_BLOCK), self.blocks, strict=False):
            by_dense += spread[first : first + ROWS_PER_BLOCK].T @ block
        by_rows = by_dense.T.reshape(len(self.scale), -1) * self.scale
        return np.vstack([super().gradient(errors), by_rows])

    def applied(self, change: Floats) -> Crf:
        """Return the starting model with this change added to its sparse and dense weights."""
        sparse, dense = self._weights(change)
        model = cast(EncoderCrf, super().applied(sparse))
        return replace(model, dense=model.dense + dense)

    def _weights(self, change: Floats) -> tuple[Floats, Floats]:
        """What a change adds to the model's `weights`, and to its `dense` ones."""
        sparse, dense = np.split(change @ self.mixing, [len(self.keys)])
        return sparse, (dense * self.scale).reshape(len(self.mean), -1)


def _mixing(tags: IntArray) -> Floats:
    """The square root of the tags' likeness, as a matrix.

    With the weights mixed by it, what is learned about a tag also counts for its label's other tag,
    and less so for every entity.
    """
    label = bio.label_of(tags)
    inside = tags != bio.OUTSIDE
    alike = np.eye(len(label)), label[:, None] == label, inside[:, None] == inside
    values, axes = np.linalg.eigh(np.mean(alike, axis=0))
    return np.asarray(axes * np.sqrt(values) @ axes.T, np.float32)


def fit(examples: Examples, start: Model | None) -> Crf:
    """Fit a CRF with vectors: as a change to `start` where that will do, or from nothing."""
    descent = Descent(_ChangeWithVectors, PENALTY, NOISY_PENALTY, STEPS_TO_CATCH_UP, MISS_MARGIN)
    if model := descent.caught_up(start, examples):
        return model
    if isinstance(taught := examples.taught, EncoderCrf):
        weights = {name: TAUGHT_SHARE * getattr(taught, name) for name in ("weights", "dense")}
        blank = replace(taught, trained_on=examples.fingerprint, **weights)
    else:
        plain = Crf.blank(examples)
        mean = examples.features.dense.codes().mean(0, np.float32)
        dense = np.zeros((len(mean), len(OFFSETS) * len(plain.tags)), np.float32)
        blank = EncoderCrf(**vars(plain), mean=mean, dense=dense)
    return descent.from_nothing(blank, examples, STEPS)


LEARNER = Learner(
    name="encoder-crf",
    suits=lambda recipe: recipe.job is TaskType.SPANS and recipe.encoder is not None,
    fit=fit,
    load=EncoderCrf.load,
)
