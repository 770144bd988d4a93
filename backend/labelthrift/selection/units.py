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

# A word is worth its summed uncertainty to this power, so that the commonest do not take all.
MASS_EXPONENT = 0.8
LEFT_OF_WORD = 0.2  # the share of a word's worth that is left once a picked task has it

LANDMARKS = 3000
MOST_COMPARED = 5000  # of the uncertain instances, and of the labelled ones
# Below this cosine of their vectors, instances are not alike at all.
LEAST_COSINE = 0.5
# The cosine of sparse features is always lower, and so is its limit.
LEAST_SPARSE_COSINE = 0.25
SETTLING = 4.0  # a landmark that is reached or labelled once keeps 1 / (1 + this) of its worth


def word_units(
    scored: Features, posterior: Posterior, is_open: BoolArray, labelled: Features
) -> Units:
    """For spans, a unit is a word. It is worth mass^0.8 / (1 + the times that it was labelled).

    Its mass is its uncertainty, summed over the open tasks. A task reaches it by the highest
    uncertainty that it has there.
    """
    words = scored.words
    mass = words.total(np.where(is_open[scored.item_rows], posterior.uncertainty, 0))
    return Units(
        reach=words.highest_in_tasks(posterior.uncertainty),
        worth=mass**MASS_EXPONENT / (1 + words.occurrences(labelled.index)),
        left=lambda reach: np.full(len(reach), LEFT_OF_WORD),
    )


def landmark_units(
    scored: Features, posterior: Posterior, is_open: BoolArray, labelled: Features
) -> Units:
    """For classes, a unit is a *landmark*: an open instance, drawn by its uncertainty.

    An instance reaches a landmark by their likeness times its own uncertainty, and a task by the
    most that its instances do. A landmark is worth less the more labelled instances are like it.
    """
    # Among many exclusive classes, only the gap between the two best tells anything.
    uncertainty = 1 - posterior.gaps() if posterior.exclusive else posterior.uncertainty
    rows = scored.item_rows
    weights = np.where(is_open[rows], uncertainty, 0) + TINY
    generator = np.random.default_rng(len(labelled.index))
    drawn = generator.choice(len(rows), LANDMARKS, p=weights / weights.sum()) if len(rows) else rows
    drawn, times_drawn = np.unique(drawn, return_counts=True)
    centre = None if scored.vectors is None else scored.vectors.centre

    def points(tasks: Features, items: IntArray) -> Any:
        """Rows of unit length: the vectors, or without an encoder the sparse features."""
        if centre is not None:
            return tasks.dense.directions(centre, items)
        bags = tasks.bags.matrix[items].astype(np.float32)
        normalised = Bags(tasks.bags.keys, normalize(bags) if bags.nnz else bags)
        return normalised.with_columns(scored.bags.keys)

    landmarks = points(scored, drawn)

    def likeness(tasks: Features, items: IntArray) -> Floats:
        """How alike each of these items is to each landmark, from 0 to 1."""
        cosines = points(tasks, items) @ landmarks.T
        least = LEAST_COSINE
        if centre is None:
            cosines = cosines.toarray()
            least = LEAST_SPARSE_COSINE
        # The table is large, so it is changed in place.
        cosines -= least
        cosines /= 1 - least
        return np.asarray(cosines.clip(min=0, out=cosines))

    compared = np.sort((-weights).argsort(kind="stable")[:MOST_COMPARED])
    reach = likeness(scored, compared)
    reach *= uncertainty[compared, None].astype(np.float32)
    tasks, firsts = np.unique(rows[compared], return_index=True)
    if len(tasks) < len(compared):
        reach = np.maximum.reduceat(reach, firsts)
    # Give each task a sparse row, which is empty if it was not compared. The cells are found in a
    # boolean mask, since SciPy's own search among floats is slower.
    cells = np.flatnonzero(reach > 0)
    places, columns = np.divmod(cells, len(drawn))
    by_task = csr_matrix(
        (reach.ravel()[cells], (tasks[places], columns)), (len(is_open), len(drawn)), np.float64
    )
    latest_labelled = np.arange(len(labelled.item_rows))[-MOST_COMPARED:]
    worth = _left(likeness(labelled, latest_labelled).sum(axis=0, dtype=np.float64))
    return Units(by_task, times_drawn * worth, _left)


def _left(reach: Any) -> FloatArray:
    """Give the share of a landmark's worth that is left after this much reach."""
    return np.asarray(1 / (1 + SETTLING * reach))
