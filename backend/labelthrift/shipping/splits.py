"""Divide a training set, so that no text of its test split is also trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from labelthrift.core.copies import copy_hash
from labelthrift.core.selections import TaskRanges
from labelthrift.labels.hold_out import HoldOut, hold_out
from labelthrift.options import ProjectOptions
from labelthrift.shipping.finished import Finished, LabelledBy


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class Splits:
    of_tasks: list[Split]
    tested_on: str | None  # what the test split is made of; None if there is none


def split(tasks: Sequence[Finished], options: ProjectOptions, with_test: bool) -> Splits:
    """Put each task into a split. The test split holds only people's labels."""
    copies = {finished.task.id: copy_hash(finished.text) for finished in tasks}
    # The option names passages, where the tasks are whole documents.
    wholes = {part.task.id: finished.task.id for finished in tasks for part in finished.parts}
    ids = np.fromiter(wholes, np.int64)
    named = {wholes[task] for task in ids[TaskRanges.parse(options.test_tasks).hold(ids)].tolist()}
    test_texts = {copies[task] for task in named}
    usable = {finished.task.id: finished for finished in tasks if finished.is_usable}
    groups = {task: copies[task] for task in usable if copies[task] not in test_texts}
    held = HoldOut()
    if with_test:
        table = {task: finished.resolved for task, finished in usable.items() if finished.resolved}
        controls = {task for task in table if usable[task].labelled_by is LabelledBy.CONTROL}
        aided = {table[task].counting.id for task in table if usable[task].is_aided}
        held = hold_out(table, groups, named & table.keys(), controls, aided)
    splits = dict.fromkeys(copies, Split.LEFT_OUT)
    splits |= dict.fromkeys(groups.keys() - held.hidden, Split.TRAIN)
    splits |= dict.fromkeys(held.tests, Split.TEST)
    return Splits([*splits.values()], held.kind or None)
