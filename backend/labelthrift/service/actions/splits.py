"""Divide a training set, so that no text of its test split is also trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from labelthrift.core.copies import copy_hash
from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import BoolArray
from labelthrift.service.actions.finished import Finished, LabelledBy
from labelthrift.service.options import ProjectOptions

# Without test tasks or controls, one in this many of people's texts is held out.
HOLD_OUT_PARTS = 5


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class Splits:
    of_tasks: list[Split]
    tested_on: str | None  # what the test split is made of; None if there is none


def _is_usable(task: Finished) -> bool:
    """Whether it has a text, and labels that a model may learn."""
    if task.annotations:
        return task.document is not None and task.may_train
    return task.prediction is not None and task.trusted is not False


def split(tasks: Sequence[Finished], options: ProjectOptions, with_test: bool) -> Splits:
    """The test split holds only people's labels."""
    copies = np.array([copy_hash(each.text) for each in tasks], dtype=np.int64)
    is_named = TaskRanges.parse(options.test_tasks).hold(np.array([it.task.id for it in tasks]))
    by_people = np.array([bool(each.annotations and each.document) for each in tasks], dtype=bool)
    is_control = np.array([each.labelled_by is LabelledBy.CONTROL for each in tasks], dtype=bool)
    by_lead = np.array([each.by_lead for each in tasks], dtype=bool)
    may_train = np.array([_is_usable(each) for each in tasks], dtype=bool)
    may_train &= ~np.isin(copies, copies[is_named])
    is_blank = by_people & may_train & ~np.array([each.is_aided for each in tasks], dtype=bool)

    def a_fifth_of(among: BoolArray) -> BoolArray:
        return np.asarray(np.isin(copies, np.unique(copies[among])[::HOLD_OUT_PARTS]) & among)

    candidates = {
        "test tasks": is_named & by_people,
        "the lead's controls": is_control & is_blank & by_lead,
        "controls": is_control & is_blank,
        "a fifth of people's work": a_fifth_of(is_blank),
        "a fifth of people's work, which had suggestions": a_fifth_of(by_people & may_train),
    }
    for name, is_test in candidates.items() if with_test else ():
        is_train = may_train & ~np.isin(copies, copies[is_test])
        if is_test.any() and is_train.any():
            pairs = zip(is_test, is_train, strict=True)
            return Splits([_split(test, train) for test, train in pairs], name)
    return Splits([_split(False, train) for train in may_train], None)


def _split(is_test: bool, is_train: bool) -> Split:
    return Split.TEST if is_test else Split.TRAIN if is_train else Split.LEFT_OUT
