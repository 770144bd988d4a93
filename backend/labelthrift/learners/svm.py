"""One linear SVM for each class against the rest, with the asymmetric costs of ClosestInitPA."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.learners.protocol import Arrays, Examples, Model, Posterior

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


MOST_ITERATIONS = 2000
TOLERANCE = 1e-3


class SvmLearner:
    name = "svm"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is not TaskType.SPANS and recipe.encoder is None

    def fit(self, examples: Examples, start: Model | None) -> Model | None:
        question = examples.question
        bags = examples.features.bags
        columns = zip(question.labels, examples.targets.T, strict=True)
        targets = {label: column for label, column in columns if 1 in column and -1 in column}
        if not targets:
            return None
        used = np.unique(bags.matrix.indices)
        matrix = bags.matrix[:, used]
        keys = bags.keys[used]
        weights = np.zeros((len(keys), len(targets)))
        biases = np.zeros(len(targets))
        # Texts without one known word teach nothing, and leave every margin at 0.
        for column, label in enumerate(targets if len(keys) else ()):
            cost = examples.costs.get(label, 1.0)
            weights[:, column], biases[column] = _hyperplane(matrix, targets[label], cost)
        recipe = examples.features.recipe
        return Svm(question, recipe, examples.fingerprint, tuple(targets), keys, weights, biases)

    def load(self, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Model:
        classes = tuple(arrays["classes"].tolist())
        return Svm(
            question,
            recipe,
            trained_on,
            classes,
            arrays["keys"],
            arrays["weights"],
            arrays["biases"],
        )


def _hyperplane(matrix: csr_matrix, targets: IntArray, cost: float) -> tuple[FloatArray, float]:
    """The weights and the bias. A mistake on a positive costs `cost` times one on a negative."""
    mean_square = matrix.data @ matrix.data / len(targets)
    model = LinearSVC(
        C=1 / mean_square,
        class_weight={1: cost, -1: 1.0},
        loss="hinge",
        # liblinear penalises the bias like a weight, so give it the scale of the features.
        intercept_scaling=np.sqrt(mean_square),
        tol=TOLERANCE,
        max_iter=MOST_ITERATIONS,
        random_state=0,
    )
    with warnings.catch_warnings():
        # Contradictory duplicates slow the last digits, which no ranking depends on.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(matrix[targets != 0], targets[targets != 0])
    return model.coef_[0], model.intercept_[0]
