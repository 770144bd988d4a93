"""The units that `coverage` counts. The constants were chosen on dev splits."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.bags import Bags
from labelthrift.features.features import Features
from labelthrift.features.vectors import Floats
from labelthrift.learners.protocol import TINY, Posterior
from labelthrift.strategies.protocol import Units

MASS_EXPONENT = 0.8
LEFT_OF_WORD = 0.2  # the share of a word's worth that is left once a picked task has it

LANDMARKS = 3000
MOST_COMPARED = 5000  # of the uncertain instances, and of the labelled ones
# Below this cosine of their vectors, instances are not alike at all.
LEAST_COSINE = 0.5
# The cosine of sparse features is always lower, and so is its limit.
LEAST_SPARSE_COSINE = 0.25
SETTLING = 4.0  # a landmark that is reached or labelled once keeps 1 / (1 + this) of its worth


class WordUnits:
    """For spans: each distinct word. An uncertain one that is seldom labelled is worth most."""

    def __init__(
        self, scored: Features, posterior: Posterior, is_open: BoolArray, labelled: Features
    ) -> None:
        self.words = words = scored.words
        self.reach = words.highest_in_tasks(posterior.uncertainty)
        mass = words.total(posterior.uncertainty * is_open[scored.item_rows])
        seen = words.occurrences(labelled.index, np.arange(len(labelled.index)))
        self.worth = mass**MASS_EXPONENT / (1 + seen)

    def __call__(self, rows: IntArray, in_hand: Features) -> Units:
        each_task = np.arange(len(in_hand.index))[:, None]
        having = sum(np.sign(self.words.occurrences(in_hand.index, row)) for row in each_task)
        worth = self.worth * LEFT_OF_WORD**having
        return Units(self.reach[rows], worth, lambda reach: np.full(len(reach), LEFT_OF_WORD))


class NeighbourUnits:
    """For classes: *landmarks*, drawn by their uncertainty. A task settles those like it."""

    def __init__(
        self, scored: Features, posterior: Posterior, is_open: BoolArray, labelled: Features
    ) -> None:
        # Among many exclusive classes, only the gap between the two best tells anything.
        uncertainty = 1 - posterior.gaps() if posterior.exclusive else posterior.uncertainty
        rows = scored.item_rows
        chance = np.random.default_rng(len(labelled.index))
        open_uncertainty = uncertainty * is_open[rows] + TINY
        drawn = (
            chance.choice(len(rows), LANDMARKS, p=open_uncertainty / open_uncertainty.sum())
            if len(rows)
            else rows
        )
        self.centre = None if scored.vectors is None else scored.vectors.centre
        self.keys = scored.bags.keys
        self.landmarks = self._points(scored, drawn)

        compared = np.sort((-open_uncertainty).argsort(kind="stable")[:MOST_COMPARED])
        reach = self._likeness(scored, compared) * uncertainty[compared, None].astype(np.float32)
        tasks, firsts = np.unique(rows[compared], return_index=True)
        if len(tasks) < len(compared):
            reach = np.maximum.reduceat(reach, firsts)
        to_rows = csr_matrix(
            (np.ones(len(tasks)), (tasks, np.arange(len(tasks)))), (len(is_open), len(tasks))
        )
        self.reach = to_rows @ csr_matrix(reach)

        known = np.arange(len(labelled.item_rows))[-MOST_COMPARED:]
        self.worth = _left(self._likeness(labelled, known).sum(axis=0, dtype=np.float64))

    def __call__(self, rows: IntArray, in_hand: Features) -> Units:
        held = self._likeness(in_hand, np.arange(len(in_hand.item_rows)))
        return Units(self.reach[rows], self.worth * _left(held).prod(axis=0), _left)

    def _points(self, tasks: Features, items: IntArray) -> Any:
        """Rows of unit length: the vectors, or without an encoder the sparse features."""
        if self.centre is not None:
            return tasks.dense.directions(self.centre, items)
        bags = tasks.bags.matrix[items].astype(np.float32)
        return Bags(tasks.bags.keys, normalize(bags) if bags.nnz else bags).with_columns(self.keys)

    def _likeness(self, tasks: Features, items: IntArray) -> Floats:
        """How alike each of these items is to each landmark, from 0 to 1."""
        cosines = self._points(tasks, items) @ self.landmarks.T
        least = LEAST_COSINE
        if self.centre is None:
            cosines = cosines.toarray()
            least = LEAST_SPARSE_COSINE
        return np.asarray((cosines - least).clip(min=0) / (1 - least))


def _left(reach: Any) -> FloatArray:
    return np.asarray(1 / (1 + SETTLING * reach))
