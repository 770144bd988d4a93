"""Tell a change to work that is already learned from new work, and count such changes.

A model, a measurement and a hand-over each record their *basis*: the project's revision and the
kind of model that they were made from. Each is stale once that differs from the project's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from labelthrift.core.values import precedence
from labelthrift.engine.measures.records import Basis
from labelthrift.labelstudio.results import meaning_of
from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import Project, StoredAnnotation, StoredModel, StoredTask


def revise(session: Session, project_id: int) -> None:
    """Call it in the transaction that makes the change, so that a crash cannot part the two."""
    session.execute(update(Project).filter_by(id=project_id).values(revision=Project.revision + 1))


def current_basis(database: Database, project_id: int) -> Basis:
    with database.transaction() as session:
        revision = session.scalar(select(Project.revision).filter_by(id=project_id))
        fit = session.scalar(select(StoredModel.fit).filter_by(project_id=project_id))
    return Basis(revision or 0, fit.model_kind if fit else "")


@dataclass(frozen=True)
class Before:
    """What our copy held of some tasks before they were read again."""

    tasks: dict[int, tuple[int, bytes | None]]  # the text's hash and the hints, by the task's id
    annotations: list[StoredAnnotation]

    def is_revised_by(
        self, tasks: Sequence[StoredTask], annotations: Sequence[StoredAnnotation]
    ) -> bool:
        for task in tasks:
            text_hash, hints = self.tasks.get(task.id, (task.text_hash, None))
            if text_hash != task.text_hash or hints not in (None, task.hints):
                return True
        old, new = _labels(self.annotations), _labels(annotations)
        return any(new.get(task) != labels for task, labels in old.items())

    def carry_over_to(self, annotations: Iterable[StoredAnnotation]) -> None:
        """Keep what Label Studio forgets: whose seconds they were, and a deleted suggestion."""
        known = {(each.id, each.submitted_at): each for each in self.annotations}
        for new in annotations:
            old = known.get((new.id, new.submitted_at))
            new.author_seconds = _author_seconds(old, new)
            new.assisted = new.assisted or bool(old and old.assisted)


def _author_seconds(old: StoredAnnotation | None, new: StoredAnnotation) -> float | None:
    """Update adds to the lead time whoever presses it. A reviewer's part is left out."""
    if old is None or old.lead_time is None or new.lead_time is None:
        return None if new.edited_by_other else new.lead_time
    if new.lead_time < old.lead_time:  # only a script that corrects it can lower it
        return new.lead_time
    if new.edited_by_other or old.author_seconds is None:
        return old.author_seconds
    return new.lead_time - (old.lead_time - old.author_seconds)


def _labels(annotations: Iterable[StoredAnnotation]) -> dict[int, list[str]]:
    """For each labelled task, what the annotation that counts says, whatever its regions' ids."""
    counting = {it.task_id: it for it in sorted(annotations, key=precedence) if not it.skipped}
    return {task: meaning_of(each.result) for task, each in counting.items()}
