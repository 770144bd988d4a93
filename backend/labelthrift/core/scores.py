"""Count the answers that match. Every F1 of labelthrift's is worked out from these counts."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelthrift.core.values import FloatArray, IntArray

# The last axis of match counts: the answers that are right, all that were found, and people's.
RIGHT, PREDICTED, MARKED = range(3)
# An answer as it is scored: its task's row, its label's column, and whatever says where it is.
Scored = tuple[int, int, *tuple[Any, ...]]


def score(found: Set[Scored], marked: Set[Scored], tasks: int, labels: int) -> IntArray:
    """Make the match counts of each task and label. Only an exact match is right."""
    counts = np.zeros((tasks, labels, 3), dtype=np.int64)
    for kind, answers in ((RIGHT, found & marked), (PREDICTED, found), (MARKED, marked)):
        cells = np.array([answer[:2] for answer in answers], dtype=np.int64).reshape(-1, 2)
        np.add.at(counts, (*cells.T, kind), 1)
    return counts


def errors_and_answers(
    counts: NDArray[Any], sides: Sequence[int] = (PREDICTED, MARKED)
) -> tuple[FloatArray, FloatArray]:
    """Count the answers of these sides that the other side lacks, and all their answers.

    One less their ratio is F1 for both sides, precision for `PREDICTED` and recall for `MARKED`.
    """
    answers = counts[..., sides].sum(axis=-1, dtype=np.float64)
    return answers - len(sides) * counts[..., RIGHT], answers


def f1_of(totals: IntArray | FloatArray) -> FloatArray:
    """F1 = 2 * right / (predicted + marked), from match counts. It is 0 without answers."""
    answers = totals[..., PREDICTED] + totals[..., MARKED]
    return np.asarray(2 * totals[..., RIGHT] / np.maximum(answers, 1))
