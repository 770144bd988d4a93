"""One linear SVM for each class against the rest, with the asymmetric costs of ClosestInitPA."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.learners.protocol import Examples, Learner, Model, Posterior
from labelthrift.learners.scoring import ScoringModel

# The uncertainty is 1 on a hyperplane, and e times less for each tenth of the margin from it.
# So close calls add up, and many easy ones do not make a long task look good.
SHARPNESS = 10.0
# An SVM gives no probability. A margin of 1 is read as these log odds: about nineteen in twenty.
ODDS_AT_MARGIN = 3.0
MOST_ITERATIONS = 2000
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Svm(ScoringModel):
    """A hyperplane for each class, over an instance's bag of features."""

    ARRAYS = ("classes", "keys", "weights", "biases")
    classes: NDArray[np.str_]  # the labels that had both a positive and a negative example
    keys: HashArray
    weights: FloatArray  # a row per key, a column per class
    biases: FloatArray

    def posterior(self, features: Features) -> Posterior:
        """Read the margins as probabilities, with a higher uncertainty near a hyperplane."""
        margins = self.scores(features)
        closeness = np.exp(-SHARPNESS * np.abs(margins)).sum(axis=1)
        return Posterior(
            closeness, expit(ODDS_AT_MARGIN * margins), self._columns, self.question.exclusive
        )

    def decisions(self, features: Features) -> IntArray:
        """Choose the class with the highest margin, or else each one whose margin is above 0."""
        margins = self.scores(features)
        table = np.zeros((len(margins), len(self.question.labels)), dtype=np.int64)
        if self.question.exclusive and len(self.classes) > 1:
            table[np.arange(len(table)), self._columns[margins.argmax(axis=1)]] = 1
        else:
            table[:, self._columns] = margins > 0
        return table

    def confidence(self, features: Features) -> FloatArray:
        """The distance from the nearest hyperplane, up to 1."""
        return np.asarray(np.abs(self.scores(features)).min(axis=1, initial=1))

    def scores(self, features: Features) -> FloatArray:
        """The margins: 0 on a class's hyperplane, and 1 or -1 at its support vectors."""
        features.check(self.recipe)
        bags = features.bags
        return np.asarray(bags.matrix @ bags.per_column(self.keys, self.weights) + self.biases)

    @property
    def _columns(self) -> IntArray:
        """The place of each of `classes` among the question's labels."""
        return np.array([self.question.labels.index(name) for name in self.classes])


def fit(examples: Examples, start: Model | None) -> Svm | None:
    """Fit an SVM for each label that has both a positive and a negative example."""
    question = examples.question
    bags = examples.features.bags
    columns = zip(question.labels, examples.targets.T, strict=True)
    targets = {label: column for label, column in columns if 1 in column and -1 in column}
    if not targets:
        return None
    used = np.unique(bags.matrix.indices)
    matrix = bags.matrix[:, used]
    weights = np.zeros((len(used), len(targets)))
    biases = np.zeros(len(targets))
    # Texts without one known word teach nothing, and leave every margin at 0.
    for column, label in enumerate(targets if len(used) else ()):
        cost = examples.costs.get(label, 1.0)
        weights[:, column], biases[column] = _hyperplane(matrix, targets[label], cost)
    arrays = np.array([*targets]), bags.keys[used], weights, biases
    return Svm(question, examples.features.recipe, examples.fingerprint, *arrays)


def _hyperplane(matrix: csr_matrix, targets: IntArray, cost: float) -> tuple[FloatArray, float]:
    """Fit a soft-margin SVM with C- = 1 / mean |x|^2 and C+ = `cost` times that.

    Returns the weights and the bias.
    """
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


LEARNER = Learner(
    name="svm",
    suits=lambda recipe: recipe.job is not TaskType.SPANS and recipe.encoder is None,
    fit=fit,
    load=Svm.load,
)
