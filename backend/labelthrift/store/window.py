"""The tasks that a round looks at. Their number, and so a round's cost, is bounded.

They are the annotated tasks and the start of the project's random order. The window moves on as
people work, so every task gets its turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from sqlalchemy import func, select

from labelthrift.core.selections import TaskRanges
from labelthrift.evaluation.work_log import SAMPLED_REST
from labelthrift.store.database import Database
from labelthrift.store.tables import HandedTask, StoredAnnotation, StoredTask

# A task's mean length is taken from this many texts.
SAMPLED_TEXTS = 200
# They are not tokenised yet, so a token is taken to have this many bytes.
BYTES_PER_TOKEN = 5
MOST_TASKS = 200_000
# It moves on once this share of it has been labelled, since each move builds the pool again.
REFILL = 0.05


@dataclass(frozen=True)
class Window:
    text_hashes: dict[int, int]  # by the task's id
    handed_over: set[int]  # they are in it only because controls are drawn from all tasks
    beyond: int  # how many tasks with a text it leaves out
    annotated_counts: range  # it stays where it is while this many of its tasks have annotations
    last_task: int  # the project's highest task id

    @classmethod
    def of(cls, database: Database, project_id: int, tokens: int, tests: TaskRanges) -> "Window":
        """A window whose open tasks have about this many tokens. Test tasks are never open."""
        ours = StoredTask.project_id == project_id
        is_usable = StoredTask.set_aside.is_(None)
        tasks = select(StoredTask.id, StoredTask.text_hash).where(ours)
        # This is the order of the index, so nothing has to be sorted.
        by_lot = tasks.where(is_usable).order_by(StoredTask.set_aside, StoredTask.lot)
        texts = by_lot.with_only_columns(StoredTask.text)
        handed = select(HandedTask.task_id).filter_by(project_id=project_id)
        worked_on = select(StoredAnnotation.task_id).filter_by(project_id=project_id)
        # With `is_usable`, SQLite would go through all tasks to find these few.
        annotated = tasks.add_columns(StoredTask.set_aside).where(StoredTask.id.in_(worked_on))
        counted = select(func.count()).where(ours)

        with database.transaction() as session:
            run = session.connection().execute
            text_hashes = {
                task: text_hash
                for task, text_hash, set_aside in run(annotated)
                if set_aside is None
            }
            size = _size(run(texts.limit(SAMPLED_TEXTS)).scalars().all(), tokens)
            total = run(counted.where(is_usable)).scalar_one()
            # Annotated tasks are closed, and so are test tasks. Those are counted only in a project
            # that is larger than the window.
            closed = len(text_hashes) + sum(
                run(counted.where(StoredTask.id.between(*ends))).scalar_one()
                for ends in (tests.ranges if total > size else ())
            )
            # The window reaches further by the closed tasks, in steps, so that it seldom moves.
            step = ceil(size * REFILL)
            extra = ceil(closed / step) * step
            sampled = {}
            open_ones = by_lot
            # After a hand-over, the open tasks are people's, and a sample of all tasks is added.
            if run(handed.limit(1)).first():
                sampled = dict(run(by_lot.limit(min(size, SAMPLED_REST) + extra)).all())
                open_ones = by_lot.where(
                    ~handed.where(HandedTask.task_id == StoredTask.id).exists()
                )
            open_tasks = dict(run(open_ones.limit(size + extra)).all())
            last_task = run(select(func.max(StoredTask.id)).where(ours)).scalar() or 0
        most_annotated = extra - (closed - len(text_hashes))
        text_hashes |= open_tasks | sampled
        counts = range(most_annotated - step + 1, most_annotated + 1)
        return cls(
            text_hashes,
            sampled.keys() - open_tasks.keys(),
            total - len(text_hashes),
            counts,
            last_task,
        )


def _size(texts: Sequence[str], tokens: int) -> int:
    """How many tasks hold these tokens. It is rounded coarsely, so new tasks seldom change it."""
    mean_bytes = sum(len(text.encode()) for text in texts) / max(len(texts), 1)
    per_task = max(mean_bytes / BYTES_PER_TOKEN, 1)
    doublings = ceil(4 * np.log2(tokens / per_task)) / 4  # rounded up to a quarter
    return min(ceil(2**doublings), MOST_TASKS)
