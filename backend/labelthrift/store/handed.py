"""The tasks that the model has finished."""

from collections.abc import Mapping

from sqlalchemy import delete, insert

from labelthrift.store.rows import ProjectRows
from labelthrift.store.tables import HandedTask, Project, StoredAnnotation, StoredTask


class HandedTasks(ProjectRows):
    def marks(self) -> dict[int, str]:
        """Give the fingerprint of the model's labels of each task that it has finished."""
        return dict(self.database.rows(self._select(HandedTask.task_id, HandedTask.marks)))

    def count(self) -> int:
        """Count those that still exist, and that nobody has labelled since."""
        labelled = self._select(StoredAnnotation.task_id).filter_by(skipped=False)
        exists = HandedTask.task_id.in_(self._select(StoredTask.id))
        return self._count(HandedTask, exists, HandedTask.task_id.not_in(labelled))

    def text_hashes(self) -> dict[int, int]:
        """The hash of the text that each task had when the model labelled it."""
        return dict(self.database.rows(self._select(HandedTask.task_id, HandedTask.text_hash)))

    def replace(self, marks: Mapping[int, str], text_hashes: Mapping[int, int]) -> None:
        """Replace all the finished tasks by these. A task that has no text is left out."""
        rows = [
            {"task_id": task, "marks": marks[task], "text_hash": text_hashes[task]}
            for task in marks.keys() & text_hashes.keys()
        ]
        with self.database.transaction() as session:
            self._advance(session, Project.tasks_version)
            session.execute(delete(HandedTask).filter_by(project_id=self.project_id))
            if rows:
                session.execute(insert(HandedTask).values(project_id=self.project_id), rows)
