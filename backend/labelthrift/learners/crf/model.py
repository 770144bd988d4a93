"""A trained CRF as plain arrays, and what it says about a set of tasks."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from labelthrift.core.hashing import HashArray
from labelthrift.core.ranges import bounds_of
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.token_features import WINDOW, feature_keys
from labelthrift.learners.crf import chain
from labelthrift.learners.protocol import Examples
from labelthrift.learners.scoring import ScoringModel, column_count

# Keys are looked up by their first 17 bits, which leaves few to search for.
BUCKETS = 2**17
BUCKET_SHIFT = np.uint64(64 - 17)


@dataclass(frozen=True, eq=False)
class Crf(ScoringModel):
    """A linear-chain CRF over the hashed features of each token and its neighbours."""

    ARRAYS: ClassVar[tuple[str, ...]] = ("tags", "keys", "weights", "transitions")
    tags: IntArray  # the BIO tags seen in training, one per column below
    keys: HashArray  # sorted feature keys
    weights: FloatArray  # a row per key, then a row of zeros for unknown features
    transitions: FloatArray

    @staticmethod
    def blank(examples: Examples) -> "Crf":
        """A model that knows only which tags may follow each other."""
        tags = np.arange(column_count(examples.question))
        weights = cast(FloatArray, np.zeros((1, len(tags)), np.float32))
        arrays = tags, np.zeros(0, np.uint64), weights, chain.rules(tags)
        return Crf(examples.question, examples.features.recipe, examples.fingerprint, *arrays)

    def tags_and_transitions(self) -> tuple[IntArray, FloatArray]:
        return self.tags, self.transitions

    def scores(self, features: Features) -> FloatArray:
        """Sum the weights of each token's features, which it has from the words in its window."""
        features.check(self.recipe)
        index = features.index
        emissions = np.zeros((len(index.lexemes), len(self.tags)))
        for offset in WINDOW:
            rows = self._rows(feature_keys(index.lexicon, offset).T)
            emissions += self.weights.take(rows, 0).sum(axis=0).take(index.neighbours(offset), 0)
        return emissions

    def _rows(self, keys: HashArray) -> IntArray:
        """The row of weights for each key.

        Keys are hashes and so evenly spread. Their first bits find most without a binary search.
        """
        ours = np.append(self.keys, np.uint64(2**64 - 1))
        rows = self._first_rows.take((keys >> BUCKET_SHIFT).astype(np.int64))
        is_further_on = ours.take(rows) < keys
        rows[is_further_on] = self.keys.searchsorted(keys[is_further_on])
        return np.where(ours.take(rows) == keys, rows, len(self.keys))

    @cached_property
    def _first_rows(self) -> IntArray:
        """Where the keys of each bucket begin."""
        sizes = np.bincount((self.keys >> BUCKET_SHIFT).astype(np.int64), minlength=BUCKETS)
        return bounds_of(sizes)[:-1]
