"""Our copy of a project's texts and annotations."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row, delete, func, select
from sqlalchemy.orm import Session

from labelthrift.core.values import Judgement, Task
from labelthrift.engine.features.hints import Hints
from labelthrift.engine.queues.controls import lots
from labelthrift.labelstudio.documents import Document, Result, extents
from labelthrift.labelstudio.offered import offered_in
from labelthrift.labelstudio.quotes import SpanProblem
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.service.store.database import Database
from labelthrift.service.store.revisions import Before, Changes, Version, advance, revise
from labelthrift.service.store.tables import HandedTask, Project, StoredAnnotation, StoredTask

# Databases limit the number of parameters in a statement.
IDS_PER_STATEMENT = 5000


class Mirror:
    def __init__(self, database: Database, project_id: int) -> None:
        self.database, self.project_id = database, project_id
        self._transaction = database.transaction
        self._our_tasks = StoredTask.project_id == project_id
        self._our_annotations = StoredAnnotation.project_id == project_id

    def replace(
        self, tasks: Sequence[StoredTask], annotations: Sequence[StoredAnnotation]
    ) -> Before:
        """These annotations are all that these tasks have. Returns what we had of them.

        Label Studio dates a task anew with each prediction, so most that are read are unchanged.
        """
        before = self.before([task.id for task in tasks])
        before.carry_over_to(annotations)
        edited, worked_on = before.edited(tasks), before.worked_on(annotations)
        if not (changed := edited | worked_on):
            return before
        new = [task for task in tasks if task.id in changed]
        drawn = lots(np.array([task.id for task in new], dtype=np.int64), self.project_id)
        with self._transaction() as session:
            if before.is_revised_by(tasks, annotations):
                revise(session, self.project_id)
            if edited:
                advance(session, self.project_id, Project.tasks_version)
            version = advance(session, self.project_id, Project.work_version)
            for task, lot in zip(new, drawn.tolist(), strict=True):
                task.lot, task.work_version = lot >> 1, version  # the lot must fit a signed integer
            self._delete(session, changed)
            session.add_all([*new, *(each for each in annotations if each.task_id in changed)])
        return before

    def before(self, task_ids: Collection[int]) -> Before:
        query = select(StoredAnnotation).where(self._our_annotations)
        parts = (query.where(StoredAnnotation.task_id.in_(some)) for some in in_chunks(task_ids))
        with self._transaction() as session:
            annotations = [row for each in parts for row in session.scalars(each)]
        return Before({each.id: each for each in self._rows(task_ids)}, annotations)

    def keep_only(self, task_ids: set[int], after: int = 0, up_to: int = 2**62) -> None:
        """Delete all other tasks whose ids are in this range."""
        known = select(StoredTask.id).where(
            self._our_tasks, StoredTask.id.between(after + 1, up_to)
        )
        with self._transaction() as session:
            gone = set(session.scalars(known)) - task_ids
        if gone:
            is_revised = bool(gone & self.labelled())
            with self._transaction() as session:
                if is_revised:
                    revise(session, self.project_id)
                advance(session, self.project_id, Project.tasks_version)
                self._delete(session, gone)

    def changes(self, schema: Schema, since: Version | None) -> Changes:
        """What has changed after that version, or everything if the tasks themselves have."""
        columns = select(Project.revision, Project.tasks_version, Project.work_version)
        with self._transaction() as session:
            # The version is read first, so that all the rest is at least as new.
            now = Version(*session.execute(columns.filter_by(id=self.project_id)).one())
            worked_on = None
            if since and since.tasks == now.tasks and since.work <= now.work:
                newer = select(StoredTask.id).where(StoredTask.work_version > since.work)
                worked_on = list(session.scalars(newer.where(self._our_tasks)))
        by_task: dict[int, list[Judgement]] = {task: [] for task in worked_on or ()}
        for each in self.annotations(schema, worked_on):
            by_task.setdefault(each.task_id, []).append(each)
        return Changes(now, by_task, is_everything=worked_on is None)

    def labelled(self) -> set[int]:
        query = select(StoredAnnotation.task_id).where(
            self._our_annotations, ~StoredAnnotation.skipped
        )
        with self._transaction() as session:
            return set(session.scalars(query))

    def annotators(self) -> set[int]:
        query = select(StoredAnnotation.annotator).where(self._our_annotations).distinct()
        with self._transaction() as session:
            return set(session.scalars(query))

    def count_unfinished(self, overlap: int) -> int:
        """The tasks that neither the model nor this many people have labelled."""
        labelled = (
            select(StoredAnnotation.task_id)
            .where(self._our_annotations, ~StoredAnnotation.skipped)
            .group_by(StoredAnnotation.task_id)
        )
        by_people = labelled.having(func.count() >= overlap)
        handed = select(HandedTask.task_id).filter_by(project_id=self.project_id)
        by_model = handed.where(HandedTask.task_id.not_in(labelled))
        finished = StoredTask.id.in_(by_people) | StoredTask.id.in_(by_model)
        with self._transaction() as session:
            query = select(func.count()).where(self._our_tasks, ~finished)
            return session.execute(query).scalar_one()

    def id_range(self) -> range:
        query = select(func.min(StoredTask.id), func.max(StoredTask.id)).where(self._our_tasks)
        with self._transaction() as session:
            lowest, highest = session.execute(query).one()
        return range(lowest or 0, (highest or -1) + 1)

    def tasks_up_to(self, task_id: int) -> int:
        query = select(func.count()).where(self._our_tasks, StoredTask.id <= task_id)
        with self._transaction() as session:
            return session.execute(query).scalar_one()

    def fetched(self, task_ids: Collection[int]) -> dict[str, Document]:
        """The documents that were read from files, by their address."""
        return {it.address: it.document for it in self._rows(task_ids) if it.address and it.text}

    def documents(self, task_ids: Collection[int]) -> dict[int, Document]:
        return {each.id: each.document for each in self._rows(task_ids)}

    def unfetched(self) -> list[int]:
        """The tasks whose file could not be had."""
        reasons = StoredTask.set_aside.in_([SetAside.NO_FILE.name, SetAside.ELSEWHERE.name])
        with self._transaction() as session:
            return list(session.scalars(select(StoredTask.id).where(self._our_tasks, reasons)))

    def counts(self) -> tuple[int, int]:
        """Tasks, and annotations with skips."""
        with self._transaction() as session:
            return (
                session.execute(select(func.count()).where(self._our_tasks)).scalar_one(),
                session.execute(select(func.count()).where(self._our_annotations)).scalar_one(),
            )

    def text_hashes(self) -> dict[int, int]:
        """The hash of each task that is not set aside, by ascending id."""
        query = select(StoredTask.id, StoredTask.text_hash).order_by(StoredTask.id)
        with self._transaction() as session:
            usable = query.where(self._our_tasks, StoredTask.set_aside.is_(None))
            return dict(session.connection().execute(usable).all())

    def set_aside(self) -> Counter[SetAside]:
        query = select(StoredTask.set_aside).where(self._our_tasks, StoredTask.set_aside > "")
        with self._transaction() as session:
            return Counter(SetAside[name] for name in session.scalars(query) if name)

    def first_set_aside(self, count: int) -> list[int]:
        query = select(StoredTask.id).where(self._our_tasks, StoredTask.set_aside > "")
        with self._transaction() as session:
            return list(session.scalars(query.order_by(StoredTask.id).limit(count)))

    def tasks(self, task_ids: Collection[int]) -> list[Task]:
        query = select(StoredTask.id, StoredTask.text, StoredTask.given).where(self._our_tasks)
        with self._transaction() as session:
            return [
                Task(task, text, extents(given))
                for some in in_chunks(task_ids)
                for task, text, given in session.execute(query.where(StoredTask.id.in_(some)))
            ]

    def hints(self, task_ids: Collection[int]) -> Hints:
        query = select(StoredTask.text_hash, StoredTask.hints).where(self._our_tasks)
        with self._transaction() as session:
            run = session.connection().execute
            rows = [
                it
                for some in in_chunks(task_ids)
                for it in run(query.where(StoredTask.id.in_(some)))
            ]
        return Hints.of({text_hash: hints for text_hash, hints in rows if hints is not None})

    def count_hinted(self) -> int:
        query = select(func.count()).where(self._our_tasks, StoredTask.hints.is_not(None))
        with self._transaction() as session:
            return session.execute(query).scalar_one()

    def given_contents(self) -> dict[int, str]:
        """For each task that comes with spans, set aside or not, their fingerprint."""
        query = select(StoredTask.id, StoredTask.given_content).where(self._our_tasks)
        with self._transaction() as session:
            rows = session.execute(query.where(StoredTask.given_content > ""))
            return {task: content for task, content in rows if content}

    def given(self, task_ids: Collection[int]) -> dict[int, Result]:
        """The given spans of these tasks, as the editor takes them."""
        return {task: it.for_editor(it.given) for task, it in self.documents(task_ids).items()}

    def has_given(self) -> bool:
        """Whether any task that is not set aside comes with spans."""
        query = select(StoredTask.id).where(self._our_tasks, StoredTask.given_content > "")
        with self._transaction() as session:
            return bool(session.scalar(query.where(StoredTask.set_aside.is_(None)).limit(1)))

    def count_with_links(self) -> int:
        has_link = StoredAnnotation.has_link.is_(True)
        with self._transaction() as session:
            return session.execute(
                select(func.count()).where(self._our_annotations, has_link)
            ).scalar_one()

    def span_problems(self) -> Counter[SpanProblem]:
        column = StoredTask.span_problems
        problems: Counter[SpanProblem] = Counter()
        with self._transaction() as session:
            for counts in session.scalars(
                select(column).where(self._our_tasks, column.is_not(None))
            ):
                problems.update(
                    {SpanProblem[name]: count for name, count in (counts or {}).items()}
                )
        return problems

    def annotations(
        self, schema: Schema, task_ids: Collection[int] | None = None
    ) -> list[Judgement]:
        """The annotations as they are in Label Studio. `label_table` says which of them count."""
        query = select(StoredAnnotation.__table__).where(self._our_annotations)
        parts = [query.where(StoredAnnotation.task_id.in_(it)) for it in in_chunks(task_ids or ())]
        with self._transaction() as session:
            rows = [
                row
                for each in ([query] if task_ids is None else parts)
                for row in session.execute(each)
            ]
        return [judgement_of(row, schema) for row in sorted(rows, key=lambda row: row.id)]

    def _rows(self, task_ids: Collection[int]) -> list[StoredTask]:
        with self._transaction() as session:
            query = select(StoredTask).where(self._our_tasks)
            parts = (query.where(StoredTask.id.in_(some)) for some in in_chunks(task_ids))
            return [row for each in parts for row in session.scalars(each)]

    def _delete(self, session: Session, task_ids: Collection[int]) -> None:
        for some in in_chunks(task_ids):
            session.execute(delete(StoredTask).where(self._our_tasks, StoredTask.id.in_(some)))
            session.execute(
                delete(StoredAnnotation).where(
                    self._our_annotations, StoredAnnotation.task_id.in_(some)
                )
            )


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


def in_chunks(ids: Collection[int]) -> Iterator[list[int]]:
    ordered = sorted(ids)
    for first in range(0, len(ordered), IDS_PER_STATEMENT):
        yield ordered[first : first + IDS_PER_STATEMENT]
