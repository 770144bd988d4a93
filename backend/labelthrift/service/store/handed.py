"""The tasks that the model has finished."""

from collections.abc import Mapping

from sqlalchemy import delete, func, insert, select

from labelthrift.service.store.database import Database
from labelthrift.service.store.revisions import advance
from labelthrift.service.store.tables import HandedTask, Project, StoredAnnotation, StoredTask


class HandedTasks:
    def __init__(self, database: Database, project_id: int) -> None:
        self._transaction, self._project_id = database.transaction, project_id
        self._ours = HandedTask.project_id == project_id

    def marks(self) -> dict[int, str]:
        query = select(HandedTask.task_id, HandedTask.marks).where(self._ours)
        with self._transaction() as session:
            return dict(session.connection().execute(query).all())

    def count(self) -> int:
        """Count those that still exist, and that nobody has labelled since."""
        labelled = select(StoredAnnotation.task_id).filter_by(
            project_id=self._project_id, skipped=False
        )
        tasks = select(StoredTask.id).filter_by(project_id=self._project_id)
        is_the_models = HandedTask.task_id.in_(tasks) & HandedTask.task_id.not_in(labelled)
        with self._transaction() as session:
            return session.execute(
                select(func.count()).where(self._ours, is_the_models)
            ).scalar_one()

    def text_hashes(self) -> dict[int, int]:
        """The hash of the text that each task had when the model labelled it."""
        query = select(HandedTask.task_id, HandedTask.text_hash).where(self._ours)
        with self._transaction() as session:
            return dict(session.connection().execute(query).all())

    def replace(self, marks: Mapping[int, str], text_hashes: Mapping[int, int]) -> None:
        """Both are by the task's id. A task that has no text is left out."""
        project = {"project_id": self._project_id}
        rows = [
            project | {"task_id": task, "marks": marks[task], "text_hash": text_hashes[task]}
            for task in marks.keys() & text_hashes.keys()
        ]
        with self._transaction() as session:
            advance(session, self._project_id, Project.tasks_version)
            session.execute(delete(HandedTask).where(self._ours))
            if rows:
                session.execute(insert(HandedTask), rows)
