"""The tasks that a round looks at. Their number, and so a round's cost, is bounded.

They are the annotated tasks and the start of the project's random order. The window moves on as
people work, so every task gets its turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from sqlalchemy import Select, func, select

from labelthrift.engine.measures.work_log import SAMPLED_REST
from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import HandedTask, StoredAnnotation, StoredTask

SAMPLED_TEXTS, BYTES_PER_TOKEN = 200, 5
MOST_TASKS = 200_000
# It moves on once this share of it has been labelled, since each move builds the pool again.
REFILL = 0.05


@dataclass(frozen=True)
class Window:
    text_hashes: dict[int, int]  # by the task's id
    handed_over: set[int]  # they are in it only because controls are drawn from all tasks
    beyond: int  # how many tasks with a text it leaves out

    @classmethod
    def of(cls, database: Database, project_id: int, tokens: int) -> "Window":
        """Its open tasks have about this many tokens."""
        is_usable = StoredTask.project_id == project_id, StoredTask.set_aside.is_(None)
        usable = select(StoredTask.id, StoredTask.text_hash).where(*is_usable)
        by_lot = usable.order_by(StoredTask.lot)
        texts = select(StoredTask.text).where(*is_usable).order_by(StoredTask.lot)
        handed = select(HandedTask.task_id).where(HandedTask.project_id == project_id)
        worked_on = select(StoredAnnotation.task_id).where(
            StoredAnnotation.project_id == project_id
        )
        with database.transaction() as session:

            def hashes(query: "Select[int, int]") -> dict[int, int]:
                return dict(session.connection().execute(query).all())

            # Without the condition on `set_aside`, the database looks these few up by their ids.
            columns = StoredTask.id, StoredTask.text_hash, StoredTask.set_aside
            annotated = (
                session.connection()
                .execute(select(*columns).where(is_usable[0], StoredTask.id.in_(worked_on)))
                .all()
            )
            found = {task: text_hash for task, text_hash, aside in annotated if aside is None}
            size = _size(session.scalars(texts.limit(SAMPLED_TEXTS)).all(), tokens)
            done = ceil(len(found) / (step := ceil(size * REFILL))) * step
            others = {}
            if session.scalar(handed.limit(1)) is None:
                own = hashes(by_lot.limit(size + done))
            else:
                own = hashes(by_lot.where(StoredTask.id.not_in(handed)).limit(size + done))
                others = hashes(by_lot.limit(min(size, SAMPLED_REST) + done))
            total = session.execute(select(func.count()).where(*is_usable)).scalar_one()
        found |= own | others
        return cls(found, others.keys() - own.keys(), total - len(found))


def _size(texts: Sequence[str], tokens: int) -> int:
    """In tasks. It is rounded coarsely, so that it seldom changes when tasks are added."""
    each = max(sum(len(text.encode()) for text in texts) / max(len(texts), 1) / BYTES_PER_TOKEN, 1)
    return min(ceil(2 ** (ceil(4 * np.log2(tokens / each)) / 4)), MOST_TASKS)
