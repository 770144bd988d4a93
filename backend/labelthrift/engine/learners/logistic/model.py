"""A linear classifier of instances, on their bags of features and their vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import Question
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.vectors import ROWS_PER_BLOCK, Floats
from labelthrift.engine.learners.protocol import Arrays, Doubts, lead_of

ARRAYS = ("keys", "weights", "centre", "dense", "biases")


@dataclass(frozen=True, eq=False)
class Logistic:
    question: Question
    recipe: Recipe
    trained_on: str
    keys: HashArray
    weights: FloatArray  # a row per key, a column per label
    centre: Floats  # of the pool's vectors
    dense: Floats  # a row per dimension
    biases: Floats

    def doubts(self, features: Features) -> Doubts:
        """An instance's doubt is the odds of the next best answer against the best."""
        scores, columns = self._scores(features), np.arange(len(self.biases))
        if not self.question.exclusive:
            return Doubts(np.exp(-np.abs(scores)).sum(axis=1), expit(scores), columns, False)
        return Doubts(np.exp(-lead_of(scores)), softmax(scores, axis=1), columns)

    def decisions(self, features: Features) -> IntArray:
        scores = self._scores(features)
        if self.question.exclusive:
            return np.asarray(np.eye(len(self.biases), dtype=np.int64)[scores.argmax(axis=1)])
        return (scores > 0).astype(np.int64)

    def confidence(self, features: Features) -> FloatArray:
        """The chance of the best class, or of the least certain yes or no."""
        chances = self.doubts(features).chances
        if self.question.exclusive:
            return np.asarray(chances.max(axis=1))
        return np.asarray(np.maximum(chances, 1 - chances).min(axis=1))

    def arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in ARRAYS}

    def _scores(self, features: Features) -> FloatArray:
        features.check(self.recipe)
        bags = features.bags
        scores = bags.matrix @ bags.per_column(self.keys, self.weights) + self.biases
        for first in range(0, len(scores), ROWS_PER_BLOCK):
            block = slice(first, first + ROWS_PER_BLOCK)
            scores[block] += features.dense.directions(self.centre, block) @ self.dense
        return np.asarray(scores)
