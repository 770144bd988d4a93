"""Logistic regression on the instances' bags of features and their vectors.

Each label's name is one more example, so it can answer before any work.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Codes, FloatArray
from labelthrift.features.bags import Bags
from labelthrift.features.features import Features
from labelthrift.features.vectors import ROWS_PER_BLOCK, Floats, from_codes, unit
from labelthrift.learners.descent import minimise
from labelthrift.learners.protocol import TAUGHT_SHARE, Examples, Learner, Model
from labelthrift.learners.scoring import ScoringModel, class_loss
from labelthrift.learners.warm_start import WarmStart


@dataclass(frozen=True, eq=False)
class Logistic(ScoringModel):
    """A linear model of classes, over an instance's bag of features and its vector."""

    ARRAYS = ("keys", "weights", "centre", "dense", "biases")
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
        """Give each instance's log odds: bag @ weights + direction @ dense + biases."""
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


def fit(examples: Examples, start: Model | None) -> Logistic | None:
    """Fit a model of classes, from `start` if that is near enough.

    It is None if there are no names to learn from, and the examples lack a yes or a no.
    """
    targets = examples.targets
    names = [examples.features.dense.described[name] for name in examples.question.descriptions]
    if not names and not ((targets > 0).any() and (targets < 0).any()):
        return None
    last = start if isinstance(start, Logistic) else None
    warm_start = last.warm_start.followed_by(examples) if last else None
    if isinstance(taught := examples.taught, Logistic):
        arrays = {
            name: TAUGHT_SHARE * getattr(taught, name) for name in ("weights", "dense", "biases")
        }
        model = replace(taught, **arrays)
        later = list(examples.stages)
    else:
        first, *later = examples.stages
        model = _fitted(first, names, last if warm_start else None)
    # People's labels are learned as a change to a taught model, and a lead's as a change to the
    # team's. Only the change is penalised.
    for stage in later:
        model = model.plus(_fitted(stage, before=model))
    return replace(
        model, trained_on=examples.fingerprint, warm_start=warm_start or WarmStart.of(examples)
    )


def _fitted(
    examples: Examples,
    names: Sequence[Codes] = (),
    start: Logistic | None = None,
    before: Logistic | None = None,
) -> Logistic:
    """Fit logistic regression with an L2 penalty and a margin, by L-BFGS.

    `names` has a vector for each label. The result is a change to any model `before`.
    """
    question = examples.question
    features = examples.features
    centre = before.centre if before else features.dense.centre
    assert centre is not None

    # Each label's name is one more example, which has a vector and an empty bag.
    named = 2 * np.eye(len(names), len(question.labels), dtype=np.int64) - 1
    targets = np.vstack([examples.targets, named])
    counts = np.ones((len(targets), 1), np.float32)
    counts[len(examples.targets) :] = NAME_WEIGHT
    used = np.unique(features.bags.matrix.indices)
    keys = features.bags.keys[used]
    bags = features.bags.matrix[:, used].astype(np.float32)
    bags.resize(len(targets), len(keys))

    # Scale the bags and the vectors to their lengths. A last column of ones gives the biases.
    bag_length, vector_length = LENGTHS[question.job]
    scale = float(len(examples.targets) / (bags.data @ bags.data)) ** 0.5 if bags.nnz else 1.0
    scale *= bag_length
    bags *= scale
    vectors = unit(from_codes(np.vstack([features.dense.codes(), *names])) - centre)
    vectors = np.pad(vector_length * vectors, ((0, 0), (0, 1)), constant_values=1)

    margin = np.float32(MARGIN_OF_ONE if question.exclusive else MARGIN_OF_EACH)
    handicap = np.where(targets > 0, margin, 0)
    observed = examples.observed
    if observed is not None:
        observed = np.vstack([observed, SURE * named], dtype=np.float32)
        if examples.is_noisy:  # a handicap would make a model believe every label that was given
            handicap[:] = NOISY_LEANING
        else:  # it makes the right answer work harder, and no less believable
            observed += handicap
    shifts = np.asarray(before.scores(features) if before else 0, np.float32) - handicap

    def loss(weights: Floats) -> tuple[float, Floats]:
        """Give the weighted cross-entropy at these weights, and its gradient."""
        sparse, dense = np.split(weights, [len(keys)])
        scores = bags @ sparse + vectors @ dense + shifts
        losses, errors = class_loss(scores, targets, question.exclusive, observed)
        errors *= counts
        total = (losses * counts).sum(dtype=np.float64)
        return float(total), np.vstack([bags.T @ errors, vectors.T @ errors])

    weights = np.zeros((len(keys) + vectors.shape[1], targets.shape[1]), np.float32)
    if start:
        last = Bags(keys, bags).per_column(start.keys, start.weights) / scale
        weights[:] = np.vstack([last, start.dense / vector_length, start.biases])
    penalty = NOISY_PENALTY if examples.is_noisy else PENALTY * examples.stiffness
    weights = minimise(loss, weights, penalty, STEPS_FROM_LAST if start else STEPS)
    sparse, dense, (biases,) = np.split(weights, [len(keys), -1])
    arrays = keys, sparse.astype(np.float64) * scale, centre, dense * vector_length, biases
    # `trained_on` is left empty, since `fit` sets it once all the stages are added up.
    return Logistic(question, features.recipe, "", *arrays)


LEARNER = Learner(
    name="encoder-logistic",
    suits=lambda recipe: recipe.job is not TaskType.SPANS and recipe.encoder is not None,
    fit=fit,
    load=Logistic.load,
)
