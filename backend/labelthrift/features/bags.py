"""Sparse vectors whose features are named by hashes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, hstack

from labelthrift.core.hashing import HashArray
from labelthrift.core.values import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class Bags:
    """A sparse matrix of features, whose columns are named by hashes."""

    keys: HashArray  # sorted, one per column
    matrix: csr_matrix  # a row per instance

    @classmethod
    def counted(cls, size: int, parts: Iterable[tuple[IntArray, HashArray]]) -> "Bags":
        """Count the features of `size` instances.

        Each part lists occurrences: the instance, and the feature that it has.
        """
        owners, features = map(np.concatenate, zip(*parts, strict=True))
        keys, columns = np.unique(features, return_inverse=True)
        return cls(keys, csr_matrix((np.ones(len(owners)), (owners, columns)), (size, len(keys))))

    @classmethod
    def side_by_side(cls, parts: Sequence["Bags"]) -> "Bags":
        """Join bags of the same instances, whose features no two parts share."""
        keys = np.concatenate([part.keys for part in parts])
        order = keys.argsort()
        return cls(keys[order], hstack([part.matrix for part in parts], "csr")[:, order])

    def with_columns(self, keys: HashArray) -> csr_matrix:
        """The matrix with a column for each of these sorted keys, in place of ours."""
        return self.matrix if keys is self.keys else self.matrix @ self._matches(keys)

    def per_column(self, keys: HashArray, values: FloatArray) -> FloatArray:
        """The values that these sorted keys have, in our columns' order. Other columns get 0."""
        return np.asarray(self._matches(keys) @ values)

    def _matches(self, keys: HashArray) -> csr_matrix:
        """A row for each of our keys, with a 1 in the column where `keys` has the same."""
        _, ours, theirs = np.intersect1d(self.keys, keys, assume_unique=True, return_indices=True)
        ones = np.ones(len(ours), self.matrix.dtype)
        return csr_matrix((ones, (ours, theirs)), (len(self.keys), len(keys)))
