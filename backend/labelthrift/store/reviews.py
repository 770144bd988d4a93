"""What a manager has decided about tasks: whose answer counts, which are right, which to redo."""

from collections.abc import Mapping
from dataclasses import fields

from sqlalchemy import update

from labelthrift.evaluation.records import Measurement, Suspect
from labelthrift.labels.decisions import NO_REVIEW, Review
from labelthrift.store.rows import ProjectRows
from labelthrift.store.tables import StoredReview


class Reviews(ProjectRows):
    def by_task(self) -> dict[int, Review]:
        columns = (getattr(StoredReview, field.name) for field in fields(Review))
        query = self._select(StoredReview.task_id, *columns).order_by(StoredReview.task_id)
        return {task: Review(*values) for task, *values in self.database.rows(query)}

    def change(
        self, changes: Mapping[int, Mapping[str, float | None]], revises: bool = False
    ) -> None:
        """Set some fields of each task's review. One that `revises` outdates what was learned."""
        rows = [
            {"project_id": self.project_id, "task_id": task, **values}
            for task, values in changes.items()
        ]
        if not rows:
            return
        with self.database.transaction() as session:
            session.execute(self.database.insert_if_absent(StoredReview), rows)
            session.execute(update(StoredReview), rows)
            if revises:
                self._revise(session)


def open_suspects(figures: Measurement, reviews: Reviews) -> list[Suspect]:
    """Return the listed suspects, without those that were confirmed after they were listed."""
    by_task = reviews.by_task()
    return [
        suspect
        for suspect in figures.recheck
        if (by_task.get(suspect.task, NO_REVIEW).confirmed_at or 0) <= suspect.saved_at
    ]
