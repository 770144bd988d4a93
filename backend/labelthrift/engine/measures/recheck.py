"""The annotations that most deserve a second look."""

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.engine.lessons.lessons import MISSING
from labelthrift.engine.measures.records import Suspect
from labelthrift.engine.measures.work_log import WorkLog

FOLDS = 4
FEWEST_TASKS = 20
MOST_OF_EACH_KIND = 25
# The chance from which a task is listed. It is low for a new label, which has few examples.
LEAST_FOR_NEW_LABEL, LEAST_FOR_DISAGREEMENT = 0.05, 0.8


def suspicions(log: WorkLog) -> FloatArray:
    """For each of `log.rows`, by a model that did not train on it."""
    lessons, rows = log.lessons, log.rows
    found = np.zeros((len(rows), len(log.settings.labels), 2))
    for fold in log.folds(rows, FOLDS):
        held = np.isin(rows, fold)
        if model := lessons.fit(rows[~held]):
            found[held] = lessons.suspicions(model, rows[held])
    return found


def to_recheck(log: WorkLog, listed_since: float | None) -> tuple[Suspect, ...]:
    """Leaves out annotations that were saved again since `listed_since`: somebody checked them."""
    if len(log.rows) < FEWEST_TASKS:
        return ()
    work, labels = log.work, log.settings.labels
    annotations = [work.submitted[work.examples[row]] for row in log.rows.tolist()]
    found, offered = suspicions(log), log.lessons.offered(log.rows)
    unsettled = [
        listed_since is None or each.updated_at <= max(listed_since, each.submitted_at + 1)
        for each in annotations
    ]
    lacking = np.zeros_like(found)
    lacking[:, :, MISSING] = found[:, :, MISSING] * ~offered
    disputed = found * (offered & np.array(unsettled)[:, None])[:, :, None]

    listed: dict[int, Suspect] = {}
    for table, least in ((lacking, LEAST_FOR_NEW_LABEL), (disputed, LEAST_FOR_DISAGREEMENT)):
        highest = table.max(axis=(1, 2))
        for place in (-highest).argsort(kind="stable")[:MOST_OF_EACH_KIND]:
            label, side = divmod(int(table[place].argmax()), 2)
            task, chance = annotations[place].task_id, float(highest[place])
            if chance >= least and task not in listed:
                new = table is lacking
                listed[task] = Suspect(task, labels[label], side == MISSING, new, chance)
    return tuple(listed.values())
