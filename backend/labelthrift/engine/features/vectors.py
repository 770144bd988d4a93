"""A pretrained encoder's vector for each item, at one byte a dimension."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from labelthrift.core.values import IntArray

Codes = NDArray[np.int8]
Floats = NDArray[np.float32]
MOST_FOR_CENTRE = 20_000
ROWS_PER_BLOCK = 2048  # fits the processor's cache


def to_codes(vectors: Floats) -> Codes:
    """The signed square roots of a unit vector, which keep its many small values apart."""
    return np.asarray(np.round(127 * np.sign(vectors) * np.sqrt(np.abs(unit(vectors)))), np.int8)


def from_codes(codes: Codes) -> Floats:
    roots = codes.astype(np.float32) / 127
    return np.asarray(roots * np.abs(roots))


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))


@dataclass(frozen=True, eq=False)
class Vectors:
    """Many sets of tasks share one `table`, which may be a file that is mapped into memory."""

    table: Codes
    places: IntArray  # each item's row in the table, or -1 while it is not encoded
    labels: Codes | None = None  # a row for each label's name and hint

    def __len__(self) -> int:
        return len(self.places)

    def select(self, items: IntArray) -> "Vectors":
        return replace(self, places=self.places[items])

    def codes(self, items: IntArray | slice = slice(None)) -> Codes:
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

    def centre(self) -> Floats:
        """The mean vector of the table. All texts share much of it, so it tells none apart."""
        some = self.table[:: 1 + len(self.table) // MOST_FOR_CENTRE]
        return np.asarray(from_codes(some).mean(axis=0))

    def directions(self, centre: Floats, items: IntArray | slice = slice(None)) -> Floats:
        return unit(from_codes(self.codes(items)) - centre)
