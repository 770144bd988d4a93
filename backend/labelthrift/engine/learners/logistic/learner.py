"""Fit the classifier. Each label's name is one more example, so it can answer before any work."""

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import IntArray
from labelthrift.engine.features.bags import Bags
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.vectors import Floats, from_codes, unit
from labelthrift.engine.learners.deciding import class_loss
from labelthrift.engine.learners.descent import Objective, minimise
from labelthrift.engine.learners.logistic.model import ARRAYS, Logistic
from labelthrift.engine.learners.protocol import Arrays, Examples, Model
from labelthrift.engine.learners.warm_start import WarmStart, is_current

# This is the L2 penalty. Like the other constants, it is the same for every corpus.
PENALTY = 0.02
# A full fit takes this many steps of L-BFGS.
STEPS = 30
# A refit starts near its goal, and takes this many.
STEPS_FROM_LAST = 8
# The mean length of a bag, and the length of a vector. An encoder says most about a whole text,
# and least about whether two spans are linked.
LENGTHS = {
    TaskType.CHOICES: (0.7, 1.0),
    TaskType.TYPING: (1.0, 1.0),
    TaskType.RELATIONS: (1.0, 0.3),
}
NAME_WEIGHT = 2.0  # in examples
# Training takes this much off the score of the right class, so that it must win clearly.
MARGIN_OF_ONE = 2.0
# Where labels are ticked one by one most are rare, and a larger margin keeps them from being
# missed.
MARGIN_OF_EACH = 7.0


class LogisticLearner:
    name = "encoder-logistic"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is not TaskType.SPANS and recipe.encoder is not None

    def fit(self, examples: Examples, start: Model | None) -> Model | None:
        question, features, targets = examples.question, examples.features, examples.targets
        described = [features.dense.described[each] for each in question.descriptions]
        names = np.vstack(described) if described else None
        if names is None and not ((targets > 0).any() and (targets < 0).any()):
            return None
        codes = features.dense.codes()
        parts = codes, targets, features.bags.matrix.data, codes[:0] if names is None else names
        trained_on = fingerprint(question, features.recipe, *(each.tobytes() for each in parts))
        if start is not None and is_current(start, trained_on, examples):
            return start

        bag_length, vector_length = LENGTHS[question.job]
        used = np.unique(features.bags.matrix.indices)
        bags, centre = features.bags.matrix[:, used].astype(np.float32), features.dense.centre
        assert centre is not None
        scale = float(len(targets) / (bags.data @ bags.data)) ** 0.5 if bags.nnz else 1.0
        scale *= bag_length
        counts = np.ones(len(targets), np.float32)
        if names is not None:
            codes = np.vstack([codes, names])
            targets = np.vstack([targets, 2 * np.eye(len(names), dtype=np.int64) - 1])
            counts = np.pad(counts, (0, len(names)), constant_values=NAME_WEIGHT)
            bags.resize(len(targets), len(used))
        vectors = vector_length * unit(from_codes(codes) - centre)
        vectors = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)  # for the biases
        keys, warm_start = features.bags.keys[used], None
        weights = np.zeros((len(used) + vectors.shape[1], targets.shape[1]), np.float32)
        if isinstance(start, Logistic) and (warm_start := start.warm_start.followed_by(examples)):
            last = Bags(keys, bags).per_column(start.keys, start.weights) / scale
            weights[:] = np.vstack([last, start.dense / vector_length, start.biases])
        loss = _loss(bags * scale, vectors, targets, counts[:, None], question.exclusive)
        weights = minimise(loss, weights, PENALTY, STEPS_FROM_LAST if warm_start else STEPS)

        sparse, dense, (biases,) = np.split(weights, [len(used), -1])
        arrays = keys, sparse.astype(np.float64) * scale, centre, dense * vector_length, biases
        warm_start = warm_start or WarmStart.of(examples)
        return Logistic(question, features.recipe, trained_on, *arrays, warm_start=warm_start)

    def load(self, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Model:
        own = (arrays[name] for name in ARRAYS)
        return Logistic(question, recipe, trained_on, *own, warm_start=WarmStart.load(arrays))


def _loss(
    bags: csr_matrix, vectors: Floats, targets: IntArray, counts: Floats, exclusive: bool
) -> Objective:
    handicap = (targets > 0) * np.float32(MARGIN_OF_ONE if exclusive else MARGIN_OF_EACH)

    def loss(weights: Floats) -> tuple[float, Floats]:
        sparse, dense = np.split(weights, [bags.shape[1]])
        losses, errors = class_loss(bags @ sparse + vectors @ dense - handicap, targets, exclusive)
        errors *= counts
        total = (losses * counts).sum(dtype=np.float64)
        return float(total), np.vstack([bags.T @ errors, vectors.T @ errors])

    return loss
