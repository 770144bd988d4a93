"""A linear classifier of instances, on their bags of features and their vectors."""

from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import Question
from labelthrift.core.values import FloatArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.vectors import ROWS_PER_BLOCK, Floats
from labelthrift.engine.learners.deciding import ClassModel
from labelthrift.engine.learners.warm_start import WithWarmStart


@dataclass(frozen=True, eq=False)
class Logistic(WithWarmStart, ClassModel):
    ARRAYS = ("keys", "weights", "centre", "dense", "biases")
    question: Question
    recipe: Recipe
    trained_on: str
    keys: HashArray
    weights: FloatArray  # a row per key, a column per label
    centre: Floats  # of the pool's vectors
    dense: Floats  # a row per dimension
    biases: Floats

    def plus(self, other: "Logistic") -> "Logistic":
        """A model whose scores are the sums of both. They must have the same centre."""
        keys = np.union1d(self.keys, other.keys)
        weights = np.zeros((len(keys), self.weights.shape[1]))
        for each in (self, other):
            weights[keys.searchsorted(each.keys)] += each.weights
        dense, biases = self.dense + other.dense, self.biases + other.biases
        return replace(self, keys=keys, weights=weights, dense=dense, biases=biases)

    def scores(self, features: Features) -> FloatArray:
        features.check(self.recipe)
        bags = features.bags
        scores = bags.matrix @ bags.per_column(self.keys, self.weights) + self.biases
        for first in range(0, len(scores), ROWS_PER_BLOCK):
            block = slice(first, first + ROWS_PER_BLOCK)
            scores[block] += features.dense.directions(self.centre, block) @ self.dense
        return np.asarray(scores)
