"""Fit a CRF with sklearn-crfsuite, and take its weights out as arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn_crfsuite import CRF

from labelthrift.core.hashing import HashArray, fingerprint
from labelthrift.core.values import IntArray
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.traits import FEATURES_VERSION, WINDOW, feature_keys
from labelthrift.engine.learners.crf.model import Crf

L1_PENALTY = 0.01
L2_PENALTY = 0.03
# A small training set gains nothing from more iterations, and a large one does.
FEW_ITERATIONS, MANY_ITERATIONS, MANY_TOKENS = 50, 100, 20_000


def train(
    index: TokenIndex, tags: IntArray, labels: tuple[str, ...], previous: Crf | None = None
) -> Crf:
    """A CRF for one BIO tag per token. `previous` is returned if it saw the same examples."""
    trained_on = fingerprint(
        FEATURES_VERSION,
        labels,
        *(part.tobytes() for part in (index.lexicon, index.lexemes, index.opens_sentence, tags)),
    )
    if previous is not None and previous.trained_on == trained_on:
        return previous
    keys, sentences = attributes(index)
    seen = np.unique(tags)
    with fitted(sentences, seen.searchsorted(tags)) as model:
        weights = np.zeros((len(keys), len(seen)))
        for (attribute, column), weight in model.state_features_.items():
            weights[int(attribute), int(column)] = weight
        transitions = np.zeros((len(seen), len(seen)))
        for (source, target), weight in model.transition_features_.items():
            transitions[int(source), int(target)] = weight
    used = weights.any(axis=1)
    kept = np.vstack([weights[used], np.zeros(len(seen))])
    return Crf(trained_on, labels, seen, keys[used], kept, transitions)


def attributes(index: TokenIndex) -> tuple[HashArray, list[list[list[str]]]]:
    """The sorted feature keys, and each sentence as crfsuite takes it.

    Features and tags are named by number, because the weights come back through a text dump
    that users' words could break.
    """
    token_keys = np.hstack(
        [feature_keys(index.lexicon, offset)[index.neighbours(offset)] for offset in WINDOW]
    )
    keys, numbers = np.unique(token_keys.ravel(), return_inverse=True)
    names = np.array([str(number) for number in range(len(keys))], dtype=object)
    tokens = names[numbers.reshape(token_keys.shape)].tolist()
    return keys, [tokens[first:stop] for first, stop in pairwise(index.sentence_bounds)]


@contextmanager
def fitted(sentences: list[list[list[str]]], columns: IntArray) -> Iterator[CRF]:
    names = map(str, columns.tolist())
    with TemporaryDirectory(prefix="labelthrift-") as folder:
        model = CRF(
            c1=L1_PENALTY,
            c2=L2_PENALTY,
            max_iterations=FEW_ITERATIONS if len(columns) < MANY_TOKENS else MANY_ITERATIONS,
            all_possible_transitions=True,
            model_filename=str(Path(folder, "model")),
        )
        yield model.fit(sentences, [[next(names) for _ in sentence] for sentence in sentences])
