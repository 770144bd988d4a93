"""One linear SVM for each class against the rest, with asymmetric costs."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from labelthrift.core.hashing import HashArray, fingerprint
from labelthrift.core.values import Answer, BoolArray, FloatArray, IntArray
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.features.text_vectors import Vocabulary

MOST_ITERATIONS = 2000
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Svm:
    trained_on: str  # a fingerprint of the examples and the costs
    classes: tuple[str, ...]
    exclusive: bool  # every instance has exactly one class
    keys: HashArray
    weights: FloatArray  # a row per key, a column per class
    biases: FloatArray
    vocabulary: Vocabulary

    def margins(self, instances: Instances) -> FloatArray:
        """0 on a class's hyperplane, and 1 or -1 at the edges of its margin."""
        vectors = instances.vectors
        return np.asarray(
            vectors.matrix @ vectors.per_column(self.keys, self.weights) + self.biases
        )

    def decisions(self, instances: Instances) -> BoolArray:
        margins = self.margins(instances)
        if self.exclusive and len(self.classes) > 1:
            best: BoolArray = margins.argmax(axis=1)[:, None] == np.arange(len(self.classes))
            return best
        return margins > 0

    def answers(self, instances: Instances, tasks: int) -> list[list[Answer]]:
        decisions = self.decisions(instances)
        return [
            [
                Answer(instances.about(instance), self.classes[column])
                for instance in instances.of_task(row)
                for column in np.flatnonzero(decisions[instance])
            ]
            for row in range(tasks)
        ]

    def confidence(self, instances: Instances, tasks: int) -> FloatArray:
        """Per task, how far its least certain instance is from a hyperplane, up to 1."""
        lowest = np.ones(tasks)
        np.minimum.at(lowest, instances.rows, np.abs(self.margins(instances)).min(axis=1))
        return lowest


def train_svm(
    instances: Instances,
    examples: IntArray,
    lessons: Mapping[str, IntArray],
    pa: Mapping[str, float],
    exclusive: bool,
    previous: Svm | None = None,
) -> Svm:
    """A mistake on a positive costs PA times as much as one on a negative.

    A class's lesson has 1, -1 or 0 (unknown) for each example, with both 1 and -1 present.
    `previous` is returned if it saw the same ones.
    """
    matrix = instances.vectors.matrix[examples]
    used = np.unique(matrix.indices)
    matrix, keys = matrix[:, used], instances.vectors.keys[used]
    arrays = (keys, matrix.indptr, matrix.indices, matrix.data, *lessons.values())
    trained_on = fingerprint(
        [(name, pa[name]) for name in lessons], exclusive, *(part.tobytes() for part in arrays)
    )
    if previous is not None and previous.trained_on == trained_on:
        return previous
    weights, biases = np.zeros((len(keys), len(lessons))), np.zeros(len(lessons))
    mean_square = matrix.data @ matrix.data / len(examples)
    # Texts without one known word teach nothing, and leave every margin at 0.
    for column, (name, lesson) in enumerate(lessons.items() if len(keys) else ()):
        model = LinearSVC(
            C=1 / mean_square,
            class_weight={1: pa[name], -1: 1.0},
            loss="hinge",
            # liblinear penalises the bias like a weight. At this scale all features feel it alike.
            intercept_scaling=np.sqrt(mean_square),
            tol=TOLERANCE,
            max_iter=MOST_ITERATIONS,
            random_state=0,
        )
        with warnings.catch_warnings():
            # Contradictory duplicates slow the last digits, which no ranking depends on.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(matrix[lesson != 0], lesson[lesson != 0])
        weights[:, column], biases[column] = model.coef_[0], model.intercept_[0]
    return Svm(trained_on, tuple(lessons), exclusive, keys, weights, biases, instances.vocabulary)
