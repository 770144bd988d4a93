"""The annotations that most deserve a second look."""

from collections.abc import Sequence

import numpy as np

from labelthrift.engine.measures.held_out import HeldOut
from labelthrift.engine.measures.records import Suspect
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.training.training_set import MISSING

MOST_OF_EACH_KIND = 25
# A new label has few examples, so a task is listed for it from this low probability on.
LEAST_FOR_NEW_LABEL = 0.05
# For any other label, the model must contradict the annotator with this probability.
LEAST_FOR_DISAGREEMENT = 0.8


def to_recheck(
    log: WorkLog, questions: Sequence[HeldOut], listed_since: float | None
) -> tuple[Suspect, ...]:
    """Leaves out annotations that were saved again since `listed_since`: somebody checked them."""
    if not (questions and len(log.rows)):
        return ()
    work = log.work
    labels = [(it, column) for it in questions for column in range(len(it.training_set.labels))]
    annotations = [work.submitted[work.examples[row]] for row in log.rows.tolist()]
    found = np.hstack([each.suspicions for each in questions])
    offered = np.hstack([each.training_set.offered(log.rows) for each in questions])
    unsettled = [
        not each.confirmed
        and (listed_since is None or each.updated_at <= max(listed_since, each.submitted_at + 1))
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
                held_out, column = labels[label]
                listed[task] = Suspect(
                    *(
                        task,
                        held_out.training_set.labels[column],
                        side == MISSING,
                        table is lacking,
                    ),
                    *(chance, held_out.training_set.question.name),
                    about=held_out.suspected(int(log.rows[place]), column, side),
                    saved_at=annotations[place].updated_at,
                )
    return tuple(listed.values())
