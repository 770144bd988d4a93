"""Our copy of a project's texts and annotations."""

from collections import Counter
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from more_itertools import map_reduce
from sqlalchemy import Row, delete, func, select
from sqlalchemy.orm import Session

from labelthrift.core.hashing import lots
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Judgement, Task
from labelthrift.features.hints import Hints
from labelthrift.labelstudio.documents import Document, Result, extents
from labelthrift.labelstudio.offered import offered_in
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.store.revisions import Before, Changes, Version
from labelthrift.store.rows import ProjectRows, in_chunks
from labelthrift.store.tables import HandedTask, Project, StoredAnnotation, StoredTask

HAS_GIVEN = StoredTask.given_content > ""
IS_HINTED = StoredTask.hints.is_not(None)


class Mirror(ProjectRows):
    def replace(
        self, tasks: Sequence[StoredTask], annotations: Sequence[StoredAnnotation]
    ) -> Before:
        """Store these tasks with all their annotations, and return what we had of them before.

        Label Studio dates a task anew with each prediction, so most that are read are unchanged.
        """
        before = self.before([task.id for task in tasks])
        before.carry_over_to(annotations)
        edited = before.edited(tasks)
        worked_on = before.worked_on(annotations)
        if not (changed := edited | worked_on):
            return before
        new = [task for task in tasks if task.id in changed]
        drawn = lots(np.array([task.id for task in new], dtype=np.int64), self.project_id)
        with self.database.transaction() as session:
            if before.is_revised_by(tasks, annotations):
                self._revise(session)
            if edited:
                self._advance(session, Project.tasks_version)
            version = self._advance(session, Project.work_version)
            for task, lot in zip(new, drawn.tolist(), strict=True):
                task.lot = lot >> 1  # it must fit a signed integer
                task.work_version = version
            self._delete(session, changed)
            session.add_all(new)
            session.add_all(row for row in annotations if row.task_id in changed)
        return before

    def before(self, task_ids: Collection[int]) -> Before:
        """What we hold of these tasks now."""
        tasks = {task.id: task for task in self._rows(StoredTask.id, task_ids)}
        return Before(tasks, self._rows(StoredAnnotation.task_id, task_ids))

    def keep_only(self, task_ids: set[int], after: int = 0, up_to: int = 2**62) -> None:
        """Delete all other tasks whose ids are in this range."""
        in_range = self._values(StoredTask.id, StoredTask.id.between(after + 1, up_to))
        if gone := set(in_range) - task_ids:
            is_revised = gone & self.labelled()
            with self.database.transaction() as session:
                if is_revised:
                    self._revise(session)
                self._advance(session, Project.tasks_version)
                self._delete(session, gone)

    def changes(self, schema: Schema, since: Version | None) -> Changes:
        """What has changed after that version, or everything if the tasks themselves have."""
        columns = select(Project.revision, Project.tasks_version, Project.work_version)
        # The version is read first, so that all the rest is at least as new.
        version = Version(*self.database.rows(columns.filter_by(id=self.project_id))[0])
        worked_on = None
        if since and since.tasks == version.tasks and since.work <= version.work:
            worked_on = self._values(StoredTask.id, StoredTask.work_version > since.work)
        by_task = map_reduce(self.annotations(schema, worked_on), attrgetter("task_id"))
        return Changes(
            version,
            {task: by_task.get(task, []) for task in worked_on or by_task},
            is_everything=worked_on is None,
        )

    def labelled(self) -> set[int]:
        """Find the tasks that have an annotation which is no skip."""
        return set(self._values(StoredAnnotation.task_id, ~StoredAnnotation.skipped))

    def annotators(self) -> set[int]:
        return set(self.database.values(self._select(StoredAnnotation.annotator).distinct()))

    def document_ids(self) -> set[int]:
        """Find the documents that its tasks are passages of."""
        query = self._select(StoredTask.document_id).where(StoredTask.document_id > 0)
        return set(self.database.values(query.distinct()))

    def retired(self) -> set[int]:
        """Find the passages that are no longer in their documents."""
        return set(self._values(StoredTask.id, StoredTask.is_retired.is_(True)))

    def count_unfinished(self, overlap: int) -> int:
        """Count the tasks that neither the model nor this many people have labelled."""
        labelled = self._select(StoredAnnotation.task_id).filter_by(skipped=False)
        by_people = labelled.group_by(StoredAnnotation.task_id).having(func.count() >= overlap)
        by_model = self._select(HandedTask.task_id).where(HandedTask.task_id.not_in(labelled))
        return self._count(StoredTask, ~StoredTask.id.in_(by_people), ~StoredTask.id.in_(by_model))

    def id_range(self) -> range:
        """Give the range from the lowest task id to the highest, which is empty without tasks."""
        ((lowest, highest),) = self.database.rows(
            self._select(func.min(StoredTask.id), func.max(StoredTask.id))
        )
        return range(lowest or 0, (highest or -1) + 1)

    def tasks_up_to(self, task_id: int) -> int:
        """Count the tasks whose id is at most this one."""
        return self._count(StoredTask, StoredTask.id <= task_id)

    def fetched(self, task_ids: Collection[int]) -> dict[str, Document]:
        """The documents that were read from files, by their address."""
        return {
            task.address: task.document
            for task in self._rows(StoredTask.id, task_ids)
            if task.address and task.text
        }

    def documents(self, task_ids: Collection[int]) -> dict[int, Document]:
        return {task.id: task.document for task in self._rows(StoredTask.id, task_ids)}

    def unfetched(self) -> list[int]:
        """The tasks whose file could not be had."""
        reasons = SetAside.NO_FILE.name, SetAside.ELSEWHERE.name
        return self._values(StoredTask.id, StoredTask.set_aside.in_(reasons))

    def counts(self) -> tuple[int, int]:
        """Count the tasks, and the annotations with skips."""
        return self._count(StoredTask), self._count(StoredAnnotation)

    def text_hashes(self) -> dict[int, int]:
        """The hash of each task that is not set aside, by ascending id."""
        usable = self._select(StoredTask.id, StoredTask.text_hash).filter_by(set_aside=None)
        return dict(self.database.rows(usable.order_by(StoredTask.id)))

    def contents(self) -> dict[int, object]:
        """Give the text's hash and any hints of each task that is neither set aside nor retired."""
        columns = StoredTask.id, StoredTask.text_hash, StoredTask.hints
        rows = self.database.rows(self._select(*columns).filter_by(set_aside=None, is_retired=None))
        return {task: (text_hash, hints) for task, text_hash, hints in rows}

    def set_aside(self) -> Counter[SetAside]:
        """Count the tasks that are set aside, by the reason."""
        names = self._values(StoredTask.set_aside, StoredTask.set_aside > "")
        return Counter(SetAside[name] for name in names)

    def first_set_aside(self, count: int) -> list[int]:
        """List the lowest ids of the tasks that are set aside."""
        query = self._select(StoredTask.id).where(StoredTask.set_aside > "")
        return self.database.values(query.order_by(StoredTask.id).limit(count))

    def tasks(self, task_ids: Collection[int]) -> list[Task]:
        """Load these tasks as a model reads them: each with its text and its given spans."""
        query = self._select(
            StoredTask.id, StoredTask.text, StoredTask.given, StoredTask.document_id
        )
        rows = self._in_chunks(query, StoredTask.id, task_ids)
        return [
            Task(task, text, extents(given), document or 0) for task, text, given, document in rows
        ]

    def hints(self, task_ids: Collection[int]) -> Hints:
        """Load what the model to learn from has predicted for these tasks."""
        query = self._select(StoredTask.text_hash, StoredTask.hints).where(IS_HINTED)
        return Hints.of(dict(self._in_chunks(query, StoredTask.id, task_ids)))

    def count_hinted(self) -> int:
        return self._count(StoredTask, IS_HINTED)

    def given_contents(self) -> dict[int, str]:
        """The fingerprint of the given spans of each task that has any, even if it is set aside."""
        query = self._select(StoredTask.id, StoredTask.given_content).where(HAS_GIVEN)
        return dict(self.database.rows(query))

    def given(self, task_ids: Collection[int]) -> dict[int, Result]:
        """The given spans of these tasks, as the editor takes them."""
        return {
            task: document.for_editor(document.given)
            for task, document in self.documents(task_ids).items()
        }

    def has_given(self) -> bool:
        """Whether any task that is not set aside comes with spans."""
        query = self._select(StoredTask.id).filter_by(set_aside=None).where(HAS_GIVEN)
        return bool(self.database.value(query.limit(1)))

    def count_with_links(self) -> int:
        """Count the annotations that link two spans."""
        return self._count(StoredAnnotation, StoredAnnotation.has_link.is_(True))

    def span_problems(self) -> Counter[Repair]:
        """Count the problems with spans in all tasks, by their kind."""
        problems: Counter[Repair] = Counter()
        for counts in self._values(StoredTask.span_problems, StoredTask.span_problems.is_not(None)):
            problems.update({Repair[name]: count for name, count in counts.items()})
        return problems

    def annotations(
        self, schema: Schema, task_ids: Collection[int] | None = None
    ) -> list[Judgement]:
        """The annotations as they are in Label Studio. `label_table` says which of them count."""
        query = self._select(StoredAnnotation.__table__)
        rows = (
            self.database.rows(query)
            if task_ids is None
            else self._in_chunks(query, StoredAnnotation.task_id, task_ids)
        )
        return [judgement_of(row, schema) for row in sorted(rows, key=attrgetter("id"))]

    def _rows(self, column: Any, task_ids: Collection[int]) -> list[Any]:
        """Load these tasks' rows from the table that has their ids in this column."""
        return [row for (row,) in self._in_chunks(self._select(column.class_), column, task_ids)]

    def _delete(self, session: Session, task_ids: Collection[int]) -> None:
        """Delete these tasks and their annotations."""
        for chunk in in_chunks(task_ids):
            for column in (StoredTask.id, StoredAnnotation.task_id):
                ours = delete(column.class_).filter_by(project_id=self.project_id)
                session.execute(ours.where(column.in_(chunk)))


def judgement_of(row: Row[Any] | StoredAnnotation, schema: Schema) -> Judgement:
    """Read an annotation's result by the project's questions."""
    uncorrected = None
    if row.uncorrected is not None:
        uncorrected = spans_of(row.uncorrected, schema), answers_of(row.uncorrected, schema)
    return Judgement(
        id=row.id,
        task_id=row.task_id,
        annotator=row.annotator,
        spans=spans_of(row.result, schema),
        lead_time=row.author_seconds,
        submitted_at=row.submitted_at,
        skipped=row.skipped,
        ground_truth=row.ground_truth,
        answers=answers_of(row.result, schema),
        updated_at=row.updated_at or 0.0,
        offered=offered_in(row.result, row.shown, schema),
        editor=row.editor,
        uncorrected=uncorrected,
    )
