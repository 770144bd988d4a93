"""A trained CRF as plain arrays, and what it says about a set of tasks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelthrift.core import bio
from labelthrift.core.hashing import HashArray
from labelthrift.core.ranges import bounds_of
from labelthrift.core.values import FloatArray, IntArray, Span
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.traits import WINDOW, feature_keys
from labelthrift.engine.learners.crf import chain

TINY = 1e-30  # keeps the logarithm of 0 finite
BUCKETS, BUCKET_SHIFT = 2**17, np.uint64(64 - 17)


@dataclass(frozen=True, eq=False)
class Assessment:
    """Per task: summed token entropy, and the expected numbers of entities and of their words."""

    entropy: FloatArray
    entities: FloatArray
    entity_words: FloatArray
    token_entropy: FloatArray


@dataclass(frozen=True, eq=False)
class Crf:
    trained_on: str  # a fingerprint of the examples
    labels: tuple[str, ...]
    tags: IntArray  # the BIO tags seen in training, one per column below
    keys: HashArray  # sorted feature keys
    weights: FloatArray  # a row per key, then a row of zeros for unknown features
    transitions: FloatArray

    def marginals(self, index: TokenIndex) -> FloatArray:
        return chain.marginals(self._emissions(index), self.transitions, index.sentence_bounds)

    def assess(self, index: TokenIndex) -> Assessment:
        probabilities = self.marginals(index)
        entropy = -np.einsum("ij,ij->i", probabilities, np.log(probabilities + TINY)).clip(max=0)
        return Assessment(
            entropy=index.sum_by_task(entropy),
            entities=index.sum_by_task(probabilities @ bio.begins(self.tags)),
            entity_words=index.sum_by_task(probabilities @ (self.tags != bio.OUTSIDE)),
            token_entropy=entropy,
        )

    def best_tags(self, index: TokenIndex) -> IntArray:
        path = chain.best_path(self._emissions(index), self.transitions, index.sentence_bounds)
        return self.tags[path]

    def spans(self, index: TokenIndex) -> list[list[Span]]:
        tags = self.best_tags(index)
        return [
            bio.decode(tags[tokens], index.starts[tokens], index.ends[tokens], self.labels)
            for tokens in map(index.tokens_of, range(len(index)))
        ]

    def confidence(self, index: TokenIndex) -> FloatArray:
        """Per task, the probability of the likeliest tag at its least certain token."""
        lowest = np.ones(len(index))
        np.minimum.at(lowest, index.token_rows, self.marginals(index).max(axis=1))
        return lowest

    def _emissions(self, index: TokenIndex) -> FloatArray:
        emissions = np.zeros((len(index.lexemes), len(self.tags)))
        for offset in WINDOW:
            rows = self._rows(feature_keys(index.lexicon, offset).T)
            emissions += self.weights.take(rows, 0).sum(axis=0).take(index.neighbours(offset), 0)
        return emissions

    def _rows(self, keys: HashArray) -> IntArray:
        """Keys are spread evenly, so their first bits say where to look."""
        ours = np.append(self.keys, np.uint64(2**64 - 1))
        rows = self._first_rows.take((keys >> BUCKET_SHIFT).astype(np.int64))
        crowded = ours.take(rows) < keys
        rows[crowded] = self.keys.searchsorted(keys[crowded])
        return np.where(ours.take(rows) == keys, rows, len(self.keys))

    @cached_property
    def _first_rows(self) -> IntArray:
        sizes = np.bincount((self.keys >> BUCKET_SHIFT).astype(np.int64), minlength=BUCKETS)
        return bounds_of(sizes)[:-1]
