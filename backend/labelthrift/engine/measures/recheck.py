"""The annotations that most deserve a second look."""

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.engine.lessons.protocol import MISSING
from labelthrift.engine.measures.records import Suspect
from labelthrift.engine.measures.work_log import History

FOLDS = 4
FEWEST_TASKS = 20
MOST_OF_EACH_KIND = 25
# A new label is learned from few examples, so the model is never sure of it.
LEAST_FOR_NEW_LABEL, LEAST_FOR_DISAGREEMENT = 0.05, 0.8


def suspicions(history: History) -> FloatArray:
    """For each of `history.rows`, by a model that did not train on it."""
    lessons, rows = history.lessons, history.rows
    found = np.zeros((len(rows), len(history.settings.labels), 2))
    for fold in history.folds(rows, FOLDS):
        held = np.isin(rows, fold)
        found[held] = lessons.suspicions(lessons.fit(rows[~held]), rows[held])
    return found


def to_recheck(history: History, listed_since: float | None) -> tuple[Suspect, ...]:
    """An annotation that was saved again since the list has been in Label Studio is settled."""
    if len(history.rows) < FEWEST_TASKS:
        return ()
    work, labels = history.work, history.settings.labels
    annotations = [work.submitted[work.examples[row]] for row in history.rows.tolist()]
    found, offered = suspicions(history), history.lessons.offered(history.rows)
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
