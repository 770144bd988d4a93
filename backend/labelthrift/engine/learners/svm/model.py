"""One linear SVM for each class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import Question
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.learners.protocol import Arrays, Posterior

# The uncertainty is 1 on a hyperplane, and e times less for each tenth of the margin from it.
# So close calls add up, and many easy ones do not make a long task look good.
SHARPNESS = 10.0
# An SVM gives no probability. A margin of 1 is read as these log odds: about nineteen in twenty.
ODDS_AT_MARGIN = 3.0


@dataclass(frozen=True, eq=False)
class Svm:
    question: Question
    recipe: Recipe
    trained_on: str
    classes: tuple[str, ...]  # the labels that had both a positive and a negative example
    keys: HashArray
    weights: FloatArray  # a row per key, a column per class
    biases: FloatArray

    def posterior(self, features: Features) -> Posterior:
        margins = self.margins(features)
        closeness = np.exp(-SHARPNESS * np.abs(margins)).sum(axis=1)
        return Posterior(
            closeness, expit(ODDS_AT_MARGIN * margins), self._columns, self.question.exclusive
        )

    def decisions(self, features: Features) -> IntArray:
        margins = self.margins(features)
        table = np.zeros((len(margins), len(self.question.labels)), dtype=np.int64)
        if self.question.exclusive and len(self.classes) > 1:
            table[np.arange(len(table)), self._columns[margins.argmax(axis=1)]] = 1
        else:
            table[:, self._columns] = margins > 0
        return table

    def confidence(self, features: Features) -> FloatArray:
        """The distance from the nearest hyperplane, up to 1."""
        return np.asarray(np.abs(self.margins(features)).min(axis=1, initial=1))

    def arrays(self) -> Arrays:
        return {
            name: np.asarray(getattr(self, name))
            for name in ("keys", "weights", "biases", "classes")
        }

    def margins(self, features: Features) -> FloatArray:
        """0 on a class's hyperplane, and 1 or -1 at the edges of its margin."""
        features.check(self.recipe)
        bags = features.bags
        return np.asarray(bags.matrix @ bags.per_column(self.keys, self.weights) + self.biases)

    @property
    def _columns(self) -> IntArray:
        return np.array([self.question.labels.index(name) for name in self.classes])
