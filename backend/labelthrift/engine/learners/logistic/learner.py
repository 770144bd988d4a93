"""Fit the classifier. Each label's name is one more example, so it can answer before any work."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit, log_softmax

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import Job, Question
from labelthrift.core.values import IntArray
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.vectors import Floats, from_codes, unit
from labelthrift.engine.learners.descent import minimise
from labelthrift.engine.learners.logistic.model import ARRAYS, Logistic
from labelthrift.engine.learners.protocol import Arrays, Examples, Model

# docs/benchmarks.md says how these were chosen. They are the same for every corpus.
PENALTY, STEPS = 0.02, 30
# The mean length of a bag, and the length of a vector. An encoder says most about a whole text,
# and least about whether two spans are linked.
LENGTHS = {Job.CHOICES: (0.7, 1.0), Job.TYPING: (1.0, 1.0), Job.RELATIONS: (1.0, 0.3)}
NAME_WEIGHT = 2.0  # in examples
# Training takes this much off the score of each right answer, so that it must win clearly. Where
# labels are ticked one by one most are rare, and the large margin keeps them from being missed.
MARGIN_OF_ONE, MARGIN_OF_EACH = 2.0, 7.0


class LogisticLearner:
    name = "encoder-logistic"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is not Job.SPANS and recipe.encoder is not None

    def fit(self, examples: Examples, start: Model | None) -> Model | None:
        question, features, targets = examples.question, examples.features, examples.targets
        described = [features.dense.described[each] for each in question.descriptions]
        names = np.vstack(described) if described else None
        if names is None and not ((targets > 0).any() and (targets < 0).any()):
            return None
        codes = features.dense.codes()
        parts = codes, targets, features.bags.matrix.data, codes[:0] if names is None else names
        trained_on = fingerprint(question, features.recipe, *(each.tobytes() for each in parts))
        if start is not None and start.trained_on == trained_on:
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
        weights = _fitted(bags * scale, vectors, targets, counts[:, None], question.exclusive)
        sparse, dense, (biases,) = np.split(weights, [len(used), -1])
        by_key = features.bags.keys[used], sparse.astype(np.float64) * scale
        arrays = *by_key, centre, dense * vector_length, biases
        return Logistic(question, features.recipe, trained_on, *arrays)

    def load(self, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Model:
        return Logistic(question, recipe, trained_on, *(arrays[name] for name in ARRAYS))


def _fitted(
    bags: csr_matrix, vectors: Floats, targets: IntArray, counts: Floats, exclusive: bool
) -> Floats:
    truth, offered = (targets > 0).astype(np.float32), targets != 0
    # A label that the annotator was not offered takes no part in the choice.
    handicap = np.where(
        offered, truth * (MARGIN_OF_ONE if exclusive else MARGIN_OF_EACH), np.float32(50)
    )

    def loss(weights: Floats) -> tuple[float, Floats]:
        sparse, dense = np.split(weights, [bags.shape[1]])
        scores = bags @ sparse + vectors @ dense - handicap
        if exclusive:
            logs = log_softmax(scores, axis=1)
            losses, chances = -logs * truth, np.exp(logs) * truth.sum(axis=1, keepdims=True)
        else:
            losses, chances = np.logaddexp(0, scores) - truth * scores, expit(scores)
        errors = (chances - truth) * counts
        total = (losses * counts).sum(dtype=np.float64)
        return float(total), np.vstack([bags.T @ errors, vectors.T @ errors])

    zeros = np.zeros((bags.shape[1] + vectors.shape[1], targets.shape[1]), np.float32)
    return minimise(loss, zeros, PENALTY, STEPS)
