"""Fit a CRF with sklearn-crfsuite, and take its weights out as arrays. Refits may build on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn_crfsuite import CRF

from labelthrift.core.hashing import HashArray
from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.features.index import TokenIndex
from labelthrift.learners.crf.descent_fit import Descent, SparseChange, numbered_features
from labelthrift.learners.crf.model import Crf
from labelthrift.learners.protocol import Examples, Learner, Model
from labelthrift.learners.warm_start import WarmStart

L1_PENALTY = 0.01
L2_PENALTY = 0.03
# A small training set gains nothing from more iterations than these.
FEW_ITERATIONS = 50
# A large one does, and gets these.
MANY_ITERATIONS = 100
# A training set is large from this many tokens on.
MANY_TOKENS = 20_000
# Sparse features alone settle more slowly than vectors do, and their steps are cheaper.
STEPS_TO_CATCH_UP = 24
# Noisy labels get this stronger penalty, so that a word's weight does not learn each slip.
NOISY_PENALTY = 0.3
DESCENT = Descent(SparseChange, L2_PENALTY, NOISY_PENALTY, STEPS_TO_CATCH_UP)


def fit(examples: Examples, start: Model | None) -> Crf:
    """Fit a CRF: as a change to `start` where that will do, and otherwise from nothing."""
    if model := DESCENT.caught_up(start, examples):
        return model
    if examples.sources:  # crfsuite can only take each label as it is given
        steps = _iterations(len(examples.targets))
        return DESCENT.from_nothing(Crf.blank(examples), examples, steps)
    return _by_crfsuite(examples)


def _iterations(tokens: int) -> int:
    return FEW_ITERATIONS if tokens < MANY_TOKENS else MANY_ITERATIONS


def _by_crfsuite(examples: Examples) -> Crf:
    """Fit a CRF from nothing with CRFsuite, and copy the weights that are not 0 into arrays."""
    keys, sentences = attributes(examples.features.index)
    tags, columns = np.unique(examples.targets, return_inverse=True)
    with fitted(sentences, columns) as model:
        weights = np.zeros((len(keys), len(tags)))
        for (attribute, column), weight in model.state_features_.items():
            weights[int(attribute), int(column)] = weight
        transitions = np.zeros((len(tags), len(tags)))
        for (source, target), weight in model.transition_features_.items():
            transitions[int(source), int(target)] = weight
    used = weights.any(axis=1)
    kept = np.vstack([weights[used], np.zeros(len(tags))])
    arrays = tags, keys[used], kept, transitions
    recipe = examples.features.recipe
    warm_start = WarmStart.of(examples)
    return Crf(examples.question, recipe, examples.fingerprint, *arrays, warm_start=warm_start)


def attributes(index: TokenIndex) -> tuple[HashArray, list[list[list[str]]]]:
    """The sorted feature keys, and each sentence as crfsuite takes it.

    Features and tags are named by number, because the weights come back through a text dump
    that users' words could break.
    """
    keys, numbers = numbered_features(index)
    names = np.array([str(number) for number in range(len(keys))], dtype=object)
    tokens = names[numbers].tolist()
    return keys, [tokens[first:stop] for first, stop in pairwise(index.sentence_bounds)]


@contextmanager
def fitted(sentences: list[list[list[str]]], columns: IntArray) -> Iterator[CRF]:
    """Yield CRFsuite's model of these sentences, whose file lasts as long as the context.

    `columns` has the number of each token's tag.
    """
    names = map(str, columns.tolist())
    with TemporaryDirectory(prefix="labelthrift-") as folder:
        model = CRF(
            c1=L1_PENALTY,
            c2=L2_PENALTY,
            max_iterations=_iterations(len(columns)),
            all_possible_transitions=True,
            model_filename=str(Path(folder, "model")),
        )
        yield model.fit(sentences, [[next(names) for _ in sentence] for sentence in sentences])


LEARNER = Learner(
    name="crf",
    suits=lambda recipe: recipe.job is TaskType.SPANS and recipe.encoder is None,
    fit=fit,
    load=Crf.load,
)
