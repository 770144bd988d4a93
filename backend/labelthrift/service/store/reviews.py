"""What a manager has decided about tasks: whose answer counts, which are right, which to redo."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from labelthrift.core.values import Judgement
from labelthrift.engine.measures.records import Measurement, Suspect
from labelthrift.service.store.database import Database
from labelthrift.service.store.revisions import revise
from labelthrift.service.store.tables import Review


class Reviews:
    def __init__(self, database: Database, project_id: int) -> None:
        self._database, self._project_id = database, project_id

    def by_task(self) -> dict[int, Review]:
        query = select(Review).filter_by(project_id=self._project_id).order_by(Review.task_id)
        with self._database.transaction() as session:
            return {each.task_id: each for each in session.scalars(query)}

    def choose(self, task_id: int, annotation: Judgement | None) -> None:
        """None takes the choice back."""
        dated = {"chosen_submitted_at": annotation.submitted_at} if annotation else {}
        with self._database.transaction() as session:
            self._set(session, task_id, chosen=annotation and annotation.id, **dated)
            revise(session, self._project_id)

    def confirm(self, task_id: int, at: float) -> None:
        with self._database.transaction() as session:
            self._set(session, task_id, confirmed_at=at)

    def redo(self, last_annotations: Mapping[int, int]) -> None:
        """Ask for these tasks to be labelled again, each after the annotation with that id."""
        with self._database.transaction() as session:
            for task_id, annotation_id in last_annotations.items():
                self._set(session, task_id, redo_after=annotation_id)

    def doubt(self, task_id: int, annotation_id: int) -> None:
        with self._database.transaction() as session:
            self._set(session, task_id, doubted=annotation_id)

    def stop_redoing(self) -> None:
        with self._database.transaction() as session:
            ours = update(Review).filter_by(project_id=self._project_id)
            session.execute(ours.values(redo_after=None))

    def _set(self, session: Session, task_id: int, **columns: object) -> None:
        key = {"project_id": self._project_id, "task_id": task_id}
        session.execute(self._database.insert_if_absent(Review), key)
        session.execute(update(Review).filter_by(**key).values(**columns))


def is_chosen(review: Review | None, annotation_id: int, submitted_at: float) -> bool:
    """Whether the manager chose it. The date counts, since a restore gives ids out again."""
    chosen = review and (review.chosen, review.chosen_submitted_at)
    return chosen == (annotation_id, submitted_at)


def reviewed(annotations: list[Judgement], reviews: Mapping[int, Review]) -> list[Judgement]:
    """A chosen annotation is its task's only ground truth. A confirmed one is as if saved again."""
    if not reviews:
        return annotations
    chosen = {
        each.task_id: each.id
        for each in annotations
        if is_chosen(reviews.get(each.task_id), each.id, each.submitted_at)
    }
    found, latest = [], {each.task_id: each.id for each in annotations}
    for each in annotations:
        review = reviews.get(each.task_id)
        if each.task_id in chosen:
            each = replace(each, ground_truth=each.id == chosen[each.task_id])
        elif review and review.doubted == each.id and each.id < latest[each.task_id]:
            each = replace(each, ground_truth=False)
        if review and review.confirmed_at and review.confirmed_at >= each.updated_at:
            each = replace(each, updated_at=review.confirmed_at, confirmed=True)
        found.append(each)
    return found


def open_suspects(figures: Measurement, reviews: Reviews) -> list[Suspect]:
    """Without those that were confirmed after they were listed."""
    by_task = reviews.by_task()
    return [
        each
        for each in figures.recheck
        if each.task not in by_task or (by_task[each.task].confirmed_at or 0) <= each.saved_at
    ]
