"""The tasks that the model has finished."""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select

from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import HandedTask, StoredTask


class HandedTasks:
    def __init__(self, database: Database, project_id: int) -> None:
        self._transaction, self._project_id = database.transaction, project_id
        self._ours = HandedTask.project_id == project_id

    def marks(self) -> dict[int, str]:
        query = select(HandedTask.task_id, HandedTask.marks).where(self._ours)
        with self._transaction() as session:
            return dict(session.connection().execute(query).all())

    def text_hashes(self) -> set[int]:
        ids = select(HandedTask.task_id).where(self._ours)
        query = select(StoredTask.text_hash).filter_by(project_id=self._project_id)
        with self._transaction() as session:
            return set(session.scalars(query.where(StoredTask.id.in_(ids))))

    def replace(self, marks: Mapping[int, str]) -> None:
        rows = [{"project_id": self._project_id, "task_id": it, "marks": marks[it]} for it in marks]
        with self._transaction() as session:
            session.execute(delete(HandedTask).where(self._ours))
            if rows:
                session.execute(insert(HandedTask), rows)
