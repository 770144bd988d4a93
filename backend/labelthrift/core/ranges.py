"""Many ranges of positions at once."""

import numpy as np

from labelthrift.core.values import IntArray


def expand(firsts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """Every position in these ranges, one range after another, and the range that each is from."""
    lengths = stops - firsts
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return np.arange(len(owners)) + (stops - lengths.cumsum())[owners], owners


def within(bounds: IntArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """Every position in these rows of consecutive ranges, and which of the rows it is from."""
    return expand(bounds[rows], bounds[rows + 1])


def bounds_of(lengths: IntArray) -> IntArray:
    """Where each of these consecutive ranges begins, and then where the last one ends."""
    bounds: IntArray = np.append(0, lengths).cumsum()
    return bounds
