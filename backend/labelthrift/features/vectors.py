"""A pretrained encoder's vector for each item, at one byte a dimension."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from labelthrift.core.ranges import expand
from labelthrift.core.values import Codes, IntArray

Floats = NDArray[np.float32]
MOST_FOR_CENTRE = 20_000
ROWS_PER_BLOCK = 2048  # fits the processor's cache


def to_codes(vectors: Floats) -> Codes:
    """Compress vectors to bytes, as 127 * the signed square roots of each unit vector.

    The roots keep a vector's many small values apart.
    """
    return np.asarray(np.round(127 * np.sign(vectors) * np.sqrt(np.abs(unit(vectors)))), np.int8)


def from_codes(codes: Codes) -> Floats:
    """Undo `to_codes`, which gives vectors of about unit length."""
    roots = codes.astype(np.float32) / 127
    return np.asarray(roots * np.abs(roots))


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length 1. One of zeros stays as it is."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))


def centre_of(table: Codes, rows: IntArray) -> Floats:
    """The mean vector of an even sample of these rows."""
    some = table[rows[:: 1 + len(rows) // MOST_FOR_CENTRE]]
    # Without any rows there is no mean, and the last term only gives a vector of the right width.
    return np.asarray(from_codes(some).mean(axis=0)) if len(some) else from_codes(table.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Vectors:
    """An encoder's vector for each item of some tasks.

    Many sets of tasks share one `table`, which may be a file that is mapped into memory.
    """

    table: Codes
    places: IntArray  # each item's row in the table, or -1 while it is not encoded
    # The mean vector of the pool's instances. They all share much of it, so it tells none apart.
    centre: Floats | None = None
    described: Mapping[str, Codes] = field(default_factory=dict)  # labels, by their description

    def __len__(self) -> int:
        return len(self.places)

    def select(self, items: IntArray) -> "Vectors":
        return replace(self, places=self.places[items])

    def codes(self, items: IntArray | slice = slice(None)) -> Codes:
        """Fetch these items' rows from the table."""
        places = self.places[items]
        assert (places >= 0).all(), "only encoded tasks may be given to a model"
        return np.asarray(self.table[places])

    def times(self, weights: Floats) -> Floats:
        """The product of the codes with a matrix, without all of them as floats at once."""
        product = np.empty((len(self), weights.shape[1]), dtype=np.float32)
        for first in range(0, len(self), ROWS_PER_BLOCK):
            block = slice(first, first + ROWS_PER_BLOCK)
            product[block] = self.codes(block).astype(np.float32) @ weights
        return product

    def pooled(self, firsts: IntArray, stops: IntArray) -> "Vectors":
        """A vector for each of these ranges of items: their mean."""
        blocks = [self.table[:0]]
        for first in range(0, len(firsts), ROWS_PER_BLOCK):
            block = slice(first, first + ROWS_PER_BLOCK)
            items, owners = expand(firsts[block], stops[block])
            used, columns = np.unique(items, return_inverse=True)
            sums = csr_matrix((np.ones(len(items), np.float32), (owners, columns)))
            blocks.append(to_codes(sums @ from_codes(self.codes(used))))
        centre = centre_of(self.table, np.arange(len(self.table)))
        return Vectors(np.vstack(blocks), np.arange(len(firsts)), centre, self.described)

    def directions(self, centre: Floats, items: IntArray | slice = slice(None)) -> Floats:
        """Give these items' vectors less the `centre`, at unit length, ready for cosines."""
        return unit(from_codes(self.codes(items)) - centre)
