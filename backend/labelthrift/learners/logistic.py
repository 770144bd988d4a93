"""Logistic regression on the instances' bags of features and their vectors.

Each label's name is one more example, so it can answer before any work.
"""

from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Codes, FloatArray
from labelthrift.features.bags import Bags
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.features.vectors import ROWS_PER_BLOCK, Floats, from_codes, unit
from labelthrift.learners.deciding import ClassModel, class_loss
from labelthrift.learners.descent import minimise
from labelthrift.learners.protocol import Arrays, Examples, Model
from labelthrift.learners.warm_start import WarmStart, WithWarmStart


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
        for model in (self, other):
            weights[keys.searchsorted(model.keys)] += model.weights
        dense = self.dense + other.dense
        biases = self.biases + other.biases
        return replace(self, keys=keys, weights=weights, dense=dense, biases=biases)

    def scores(self, features: Features) -> FloatArray:
        features.check(self.recipe)
        bags = features.bags
        scores = bags.matrix @ bags.per_column(self.keys, self.weights) + self.biases
        for first in range(0, len(scores), ROWS_PER_BLOCK):
            block = slice(first, first + ROWS_PER_BLOCK)
            scores[block] += features.dense.directions(self.centre, block) @ self.dense
        return np.asarray(scores)


# This is the L2 penalty. Like the other constants, it is the same for every corpus.
PENALTY = 0.02
# Noisy labels get this stronger one, so that the model does not learn each slip.
NOISY_PENALTY = 0.05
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
# A label's name is an example of that label with these log odds, since nobody can have erred.
SURE = 15
# Training takes this much off the score of the right class, so that it must win clearly.
MARGIN_OF_ONE = 2.0
# Where labels are ticked one by one most are rare, and a larger margin keeps them from being
# missed.
MARGIN_OF_EACH = 7.0
# Noisy labels get no margin. Every label's log odds are raised by this instead, for the same end.
NOISY_LEANING = 2.0


class LogisticLearner:
    name = "encoder-logistic"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is not TaskType.SPANS and recipe.encoder is not None

    def fit(self, examples: Examples, start: Model | None) -> Model | None:
        question = examples.question
        features = examples.features
        targets = examples.targets
        described = [features.dense.described[name] for name in question.descriptions]
        names = np.vstack(described) if described else None
        if names is None and not ((targets > 0).any() and (targets < 0).any()):
            return None

        last = start if isinstance(start, Logistic) else None
        warm_start = last.warm_start.followed_by(examples) if last else None
        first, *later = examples.stages
        model = _fitted(first, names, last if warm_start else None)
        # A lead's labels are learned as a change to the team's model, and only that is penalised.
        for stage in later:
            model = model.plus(_fitted(stage, offsets=model.scores(stage.features)))
        return replace(
            model, trained_on=examples.fingerprint, warm_start=warm_start or WarmStart.of(examples)
        )

    def load(self, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Model:
        return Logistic.from_arrays(arrays, question, recipe, trained_on)


def _fitted(
    examples: Examples,
    names: Codes | None = None,
    start: Logistic | None = None,
    offsets: FloatArray | float = 0.0,
) -> Logistic:
    """Fit logistic regression with an L2 penalty and a margin, by L-BFGS.

    `names` has a vector for each label. `offsets` are added to the scores while fitting.
    """
    question = examples.question
    features = examples.features
    targets = examples.targets
    bag_length, vector_length = LENGTHS[question.job]
    used = np.unique(features.bags.matrix.indices)
    codes = features.dense.codes()
    bags = features.bags.matrix[:, used].astype(np.float32)
    centre = features.dense.centre
    assert centre is not None
    scale = float(len(targets) / (bags.data @ bags.data)) ** 0.5 if bags.nnz else 1.0
    scale *= bag_length
    counts = np.ones(len(targets), np.float32)
    observed = examples.observed
    if names is not None:
        named = 2 * np.eye(len(names), dtype=np.int64) - 1
        codes = np.vstack([codes, names])
        targets = np.vstack([targets, named])
        observed = None if observed is None else np.vstack([observed, SURE * named], dtype="f4")
        counts = np.pad(counts, (0, len(names)), constant_values=NAME_WEIGHT)
        bags.resize(len(targets), len(used))
    vectors = vector_length * unit(from_codes(codes) - centre)
    vectors = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)  # for the biases
    keys = features.bags.keys[used]
    scaled = bags * scale
    weights = np.zeros((len(used) + vectors.shape[1], targets.shape[1]), np.float32)
    if start:
        last = Bags(keys, bags).per_column(start.keys, start.weights) / scale
        weights[:] = np.vstack([last, start.dense / vector_length, start.biases])
    margin = np.float32(MARGIN_OF_ONE if question.exclusive else MARGIN_OF_EACH)
    handicap = np.where(targets > 0, margin, 0)
    if examples.is_noisy:  # a handicap would make a model believe every label that was given
        handicap = np.full_like(handicap, NOISY_LEANING)
    elif observed is not None:  # it makes the right answer work harder, and no less believable
        observed = observed + handicap
    shifts = np.asarray(offsets, np.float32) - handicap

    def loss(weights: Floats) -> tuple[float, Floats]:
        sparse, dense = np.split(weights, [len(used)])
        scores = scaled @ sparse + vectors @ dense + shifts
        losses, errors = class_loss(scores, targets, question.exclusive, observed)
        errors *= counts[:, None]
        total = (losses * counts[:, None]).sum(dtype=np.float64)
        return float(total), np.vstack([scaled.T @ errors, vectors.T @ errors])

    penalty = NOISY_PENALTY if examples.is_noisy else PENALTY * examples.stiffness
    weights = minimise(loss, weights, penalty, STEPS_FROM_LAST if start else STEPS)
    sparse, dense, (biases,) = np.split(weights, [len(used), -1])
    arrays = keys, sparse.astype(np.float64) * scale, centre, dense * vector_length, biases
    return Logistic(question, features.recipe, "", *arrays)
