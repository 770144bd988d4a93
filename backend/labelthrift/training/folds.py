"""Let a model speak only of tasks that it has not learned, nor any that would give them away."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.features.features import Features
from labelthrift.labels.hold_out import runs_of

AnyModel = TypeVar("AnyModel")


def groups_of(tasks: Features, labelled_rows: IntArray) -> IntArray:
    """Number each task's group: its copies and, unless whole texts get classes, its neighbours.

    A passage's neighbours are the rest of its document, and any other task's are those with nearby
    ids. A project that is sorted by class would lose whole classes with a run of those.
    """
    index = tasks.index
    groups = index.task_ids[index.originals]
    if tasks.recipe.job is not TaskType.CHOICES:
        groups = runs_of(groups, groups[labelled_rows])
    # Documents get negative numbers, which no run has.
    documents = index.documents[index.originals]
    return np.where(documents, -documents, groups)


def folds_of(tasks: Features, labelled_rows: IntArray, count: int) -> IntArray:
    """Give each task a fold, by dealing the groups of the labelled tasks out in a random order."""
    lots = salted(groups_of(tasks, labelled_rows), "folds")
    return np.unique(lots[labelled_rows]).searchsorted(lots) % count


def out_of_fold(
    fit: Callable[[IntArray], AnyModel],
    folds: IntArray,
    trained: IntArray,
    asked: IntArray | None = None,
) -> list[tuple[IntArray, AnyModel]]:
    """Pair the `asked` rows of each fold with a model of the `trained` rows of all other folds.

    `folds` has an entry for every row. Unless others are given, the trained rows are asked.
    """
    asked = trained if asked is None else asked
    return [
        (asked[folds[asked] == fold], fit(trained[folds[trained] != fold]))
        for fold in np.unique(folds[asked])
    ]
