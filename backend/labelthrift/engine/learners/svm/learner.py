"""Fit the SVMs with scikit-learn, with the asymmetric costs of ClosestInitPA."""

import warnings

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.learners.protocol import Arrays, Examples, Model
from labelthrift.engine.learners.svm.model import Svm
from labelthrift.engine.learners.warm_start import is_current

MOST_ITERATIONS = 2000
TOLERANCE = 1e-3


class SvmLearner:
    name = "svm"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is not TaskType.SPANS and recipe.encoder is None

    def fit(self, examples: Examples, start: Model | None) -> Model | None:
        question, bags = examples.question, examples.features.bags
        columns = zip(question.labels, examples.targets.T, strict=True)
        targets = {label: column for label, column in columns if 1 in column and -1 in column}
        if not targets:
            return None
        trained_on = examples.fingerprint
        if is_current(start, trained_on, examples):
            return start
        used = np.unique(bags.matrix.indices)
        matrix = bags.matrix[:, used]
        keys = bags.keys[used]
        weights, biases = np.zeros((len(keys), len(targets))), np.zeros(len(targets))
        # Texts without one known word teach nothing, and leave every margin at 0.
        for column, label in enumerate(targets if len(keys) else ()):
            cost = examples.costs.get(label, 1.0)
            weights[:, column], biases[column] = _hyperplane(matrix, targets[label], cost)
        recipe = examples.features.recipe
        return Svm(question, recipe, trained_on, tuple(targets), keys, weights, biases)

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
