"""Our copy of a project's texts and annotations."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row, Select, Text, delete, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Annotation, Answer, Span, Task
from labelthrift.engine.features.hints import Hints
from labelthrift.engine.queues.controls import lots
from labelthrift.labelstudio.api.tasks import RemoteTask
from labelthrift.labelstudio.documents import Document, Result, extents
from labelthrift.labelstudio.quotes import SpanProblem
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.service.store.database import Database
from labelthrift.service.store.reviews import Reviews, reviewed
from labelthrift.service.store.revisions import Before, revise
from labelthrift.service.store.tables import HandedTask, Project, StoredAnnotation, StoredTask

# Databases limit the number of parameters in a statement.
IDS_PER_STATEMENT = 5000
BULKY_COLUMNS = ("result", "digest")

# Results, by the id of their annotation and when it was last saved.
Versions = dict[tuple[int, float], list[object]]


class Mirror:
    def __init__(self, database: Database, project_id: int) -> None:
        self.database, self.project_id = database, project_id
        self._transaction = database.transaction
        self._our_tasks = StoredTask.project_id == project_id
        self._our_annotations = StoredAnnotation.project_id == project_id

    def replace(self, tasks: Sequence[StoredTask], annotations: Sequence[StoredAnnotation]) -> None:
        """These annotations are all that these tasks have."""
        ids = [task.id for task in tasks]
        drawn = lots(np.array(ids, dtype=np.int64), self.project_id).tolist()
        for task, lot in zip(tasks, drawn, strict=True):
            task.lot = lot >> 1  # so that it fits a signed integer
        before = self._before(ids)
        before.carry_over_to(annotations)
        with self._transaction() as session:
            if before.is_revised_by(tasks, annotations):
                revise(session, self.project_id)
            self._delete(session, ids)
            session.add_all([*tasks, *annotations])

    def is_revised_by(
        self, tasks: Sequence[StoredTask], annotations: Sequence[StoredAnnotation]
    ) -> bool:
        """Whether storing these would change what a model may have learned already."""
        return self._before([task.id for task in tasks]).is_revised_by(tasks, annotations)

    def keep_only(self, task_ids: set[int], after: int = 0, up_to: int = 2**62) -> None:
        """Of the tasks whose ids are in this range."""
        known = select(StoredTask.id).where(
            self._our_tasks, StoredTask.id.between(after + 1, up_to)
        )
        with self._transaction() as session:
            gone = set(session.scalars(known)) - task_ids
        is_revised = self._before(gone).is_revised_by([], [])
        with self._transaction() as session:
            if is_revised:
                revise(session, self.project_id)
            self._delete(session, gone)

    def revision(self) -> int:
        with self._transaction() as session:
            return session.scalar(select(Project.revision).filter_by(id=self.project_id)) or 0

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

    def contents(self, tasks: Sequence[RemoteTask]) -> dict[int, tuple[int, Versions]]:
        """For those that we have: the text's hash, and their annotations."""
        found: dict[int, tuple[int, Versions]] = {}
        hashes = select(StoredTask.id, StoredTask.text_hash).where(self._our_tasks)
        results = select(
            StoredAnnotation.task_id,
            StoredAnnotation.id,
            StoredAnnotation.updated_at,
            StoredAnnotation.result,
        )
        with self._transaction() as session:
            for some in in_chunks([task.id for task in tasks]):
                rows = session.execute(hashes.where(StoredTask.id.in_(some)))
                found |= {task: (text_hash, {}) for task, text_hash in rows}
                own = results.where(self._our_annotations, StoredAnnotation.task_id.in_(some))
                for task, annotation, updated_at, result in session.execute(own):
                    found[task][1][annotation, updated_at or 0] = result
        return found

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
        """For each task that is not set aside, by ascending id."""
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
        """As the editor takes them."""
        return {task: it.for_editor(it.given) for task, it in self.documents(task_ids).items()}

    def has_given(self) -> bool:
        """Whether any task that is not set aside comes with spans."""
        query = select(StoredTask.id).where(self._our_tasks, StoredTask.given_content > "")
        with self._transaction() as session:
            return bool(session.scalar(query.where(StoredTask.set_aside.is_(None)).limit(1)))

    def count_with_links(self) -> int:
        has_link = StoredAnnotation.result.cast(Text).contains('"from_id"', autoescape=True)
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
    ) -> list[Annotation]:
        query = self._annotation_rows(StoredAnnotation.result)
        query = query if task_ids is None else query.where(StoredAnnotation.task_id.in_(task_ids))
        with self._transaction() as session:
            found = [
                _annotation(row, spans_of(row.result, schema), answers_of(row.result, schema))
                for row in session.execute(query)
            ]
        return reviewed(found, Reviews(self.database, self.project_id).by_task())

    def outlines(self) -> tuple[list[Annotation], str]:
        """The annotations without their labels, and a fingerprint that covers those too."""
        with self._transaction() as session:
            rows = session.execute(self._annotation_rows(StoredAnnotation.digest)).all()
        reviews = Reviews(self.database, self.project_id).by_task()
        verdicts = [(task, it.chosen, it.confirmed_at) for task, it in reviews.items()]
        version = fingerprint([(row.task_id, row.digest or row.id) for row in rows], *verdicts)
        return reviewed([_annotation(row, (), ()) for row in rows], reviews), version

    def _before(self, task_ids: Collection[int]) -> Before:
        texts = select(StoredTask.id, StoredTask.text_hash, StoredTask.hints).where(self._our_tasks)
        labels = select(StoredAnnotation).where(self._our_annotations)
        before = Before({}, [])
        with self._transaction() as session:
            for some in in_chunks(task_ids):
                rows = session.execute(texts.where(StoredTask.id.in_(some)))
                before.tasks.update({task: (text, hints) for task, text, hints in rows})
                own = labels.where(StoredAnnotation.task_id.in_(some))
                before.annotations.extend(session.scalars(own))
        return before

    def _rows(self, task_ids: Collection[int]) -> list[StoredTask]:
        with self._transaction() as session:
            query = select(StoredTask).where(self._our_tasks)
            parts = (query.where(StoredTask.id.in_(some)) for some in in_chunks(task_ids))
            return [row for each in parts for row in session.scalars(each)]

    def _annotation_rows(self, extra: InstrumentedAttribute[Any]) -> Select[Any]:
        columns = (each for each in StoredAnnotation.__table__.c if each.name not in BULKY_COLUMNS)
        return select(extra, *columns).where(self._our_annotations).order_by(StoredAnnotation.id)

    def _delete(self, session: Session, task_ids: Collection[int]) -> None:
        for some in in_chunks(task_ids):
            session.execute(delete(StoredTask).where(self._our_tasks, StoredTask.id.in_(some)))
            session.execute(
                delete(StoredAnnotation).where(
                    self._our_annotations, StoredAnnotation.task_id.in_(some)
                )
            )


def _annotation(row: Row[Any], spans: tuple[Span, ...], answers: tuple[Answer, ...]) -> Annotation:
    return Annotation(
        *(row.id, row.task_id, row.annotator, spans, row.author_seconds, row.submitted_at),
        *(row.skipped, row.ground_truth, answers, row.updated_at or 0.0, bool(row.assisted)),
    )


def in_chunks(ids: Collection[int]) -> Iterator[list[int]]:
    ordered = sorted(ids)
    for first in range(0, len(ordered), IDS_PER_STATEMENT):
        yield ordered[first : first + IDS_PER_STATEMENT]
