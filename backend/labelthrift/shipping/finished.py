"""Every task of a project with its labels: people's where there are any, or else the model's."""

import time
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import cast

import numpy as np

from labelthrift.core.progress import OnProgress, unwatched
from labelthrift.core.values import PART_BREAK, Judgement, Source
from labelthrift.evaluation.audit import Audit, updated
from labelthrift.evaluation.promise import Promise
from labelthrift.evaluation.records import Measurement
from labelthrift.labels.resolve import Resolved, resolve
from labelthrift.labelstudio.api.tasks import RemoteTask
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.passages import PASSAGE_START
from labelthrift.labelstudio.renames import renamed
from labelthrift.live.auditing import snapshot_of
from labelthrift.live.encoded import suggested
from labelthrift.live.reading import Reading
from labelthrift.live.task_reader import hints_of
from labelthrift.model.trained import ProjectModel
from labelthrift.store.label_table import decisions_of
from labelthrift.store.projects import ProjectStore
from labelthrift.training.late_labels import following_config, offered_to
from labelthrift.training.task_labels import Label

TASKS_AT_ONCE = 2000


class LabelledBy(StrEnum):
    HUMAN = "human"
    CONTROL = "control"  # also a person's work
    MODEL = "model"
    BOTH = "both"  # a document, of which people have labelled some passages and the model the rest
    NOBODY = "nobody"  # the task was set aside, or there is no model yet


@dataclass(frozen=True)
class Finished:
    task: RemoteTask
    document: Document | None  # None if it is set aside
    labelled_by: LabelledBy = LabelledBy.NOBODY
    # What counts for the task, with the labels' present names and offsets into the present text.
    result: Result = field(default_factory=list)
    unjudged: Set[Label] = frozenset()  # the labels that people were not offered yet
    sureness: float | None = None  # the chance that the result is right, if that is known
    resolved: Resolved | None = None  # None unless people have labelled it
    is_aided: bool = False  # it could have had suggestions, which would flatter a test on it
    trusted: bool | None = None  # None unless an accuracy was asked for and the model labelled it
    passages: Sequence["Finished"] = ()  # that it was joined from

    @property
    def parts(self) -> Sequence["Finished"]:
        """The tasks that were labelled for it: its passages, or else itself."""
        return self.passages or [self]

    @property
    def start(self) -> int:
        """Where a passage begins in its document."""
        return cast(int, self.task.data[PASSAGE_START])

    @property
    def source(self) -> Source | None:
        """Where its labels come from, or None if it has none."""
        if self.resolved:
            return self.resolved.counting.source
        return None if self.labelled_by is LabelledBy.NOBODY else Source.MODEL

    @property
    def provenance(self) -> dict[str, object]:
        """Where its labels come from and how sure they are, as the keys of a download."""
        return {"source": self.source and self.source.value, "sureness": self.sureness}

    @property
    def is_usable(self) -> bool:
        """Whether it has a text, and labels that a model may learn."""
        if self.passages:
            return all(passage.is_usable for passage in self.passages)
        if self.resolved:
            return self.document is not None and self.resolved.is_usable
        return self.source is Source.MODEL and self.trusted is not False

    @property
    def text(self) -> str:
        return self.document.text.replace(PART_BREAK, "\n") if self.document else ""


def finished_tasks(
    store: ProjectStore,
    reading: Reading,
    model: ProjectModel | None,
    promised: Promise | None,
    audit: Audit | None,
    progress: OnProgress = unwatched,
) -> list[Finished]:
    """Give each task the labels that count, which after an audit are those that it is about."""
    finished = _by_people(store, reading, audit)
    rest = [read for task, read in reading.read.items() if not (task in finished or read.set_aside)]
    for first in range(0, len(rest), TASKS_AT_ONCE):
        progress(first, len(rest))
        part = rest[first : first + TASKS_AT_ONCE]
        documents = {read.id: read.document for read in part}
        predicted = suggested(store, model, documents, hints_of(part)) if model else {}
        for task, (result, confidence) in predicted.items():
            finished[task] = Finished(
                reading.tasks[task],
                documents[task],
                LabelledBy.MODEL,
                renamed(result, reading.renames),
                sureness=confidence,
                trusted=promised.covers(task, confidence) if promised else None,
            )
    return [
        finished.get(task.id) or Finished(task, reading.document(task.id))
        for task in reading.tasks.values()
    ]


def refresh_audit(store: ProjectStore, reading: Reading) -> Audit | None:
    """Give the audit as it stands by Label Studio's labels, and record it if it has gone stale."""
    project = store.get()
    if project.audit is None:
        return None
    rows = [read.row(store.id) for read in reading.read.values() if not read.set_aside]
    contents = {row.id: (row.text_hash, row.hints) for row in rows if not row.is_retired}
    snapshot = snapshot_of(project, _judgements(store, reading), contents)
    audit = updated(
        project.audit,
        replace(snapshot, questions=reading.schema.questions),
        lambda tasks: [reading.read[task].document.task(task) for task in tasks],
    )
    if audit.stale and not project.audit.stale:
        # Label Studio announces only some changes, so the pages may not know of this one yet.
        with store.database.lock(store.id, wait=None):
            if store.get().audit == project.audit:
                store.save(audit=audit)
        store.wake()
    return audit


def _judgements(store: ProjectStore, reading: Reading) -> list[Judgement]:
    """Give the work that was just read, with the manager's decisions applied to it."""
    return decisions_of(store, store.get(), store.history.measurement()).applied_to(
        reading.judgements
    )


def _by_people(store: ProjectStore, reading: Reading, audit: Audit | None) -> dict[int, Finished]:
    """Finish the tasks that people have labelled. After an audit, only its labels count."""
    state = store.progress().state
    figures = store.history.measurement()
    judgements = _judgements(store, reading)
    table = resolve(filter(audit.is_delivered, judgements) if audit else judgements)
    aided = state.suggestions.aided(judgements)
    counting = [resolved.counting for resolved in table.values()]
    unjudged = defaultdict(set)
    for question in reading.schema.questions:
        classes = following_config(
            state.classes.get(question.key), question, judgements, time.time()
        )
        for place, label in np.argwhere(~offered_to(counting, question.labels, classes)).tolist():
            unjudged[counting[place].task_id].add((question.name, question.labels[label]))
    return {
        task: Finished(
            reading.tasks[task],
            reading.document(task),
            LabelledBy.CONTROL if task in state.controls else LabelledBy.HUMAN,
            reading.result_of(resolved.counting),
            unjudged[task],
            1.0 if resolved.is_certain else _sureness(resolved, figures),
            resolved,
            resolved.counting.id in aided,
        )
        for task, resolved in table.items()
    }


def _sureness(resolved: Resolved, figures: Measurement) -> float | None:
    """The chance that people's labels are right. It is unknown where only the model has a say."""
    errs = any(person.errs and person.id == resolved.counting.owner for person in figures.people)
    is_compared = len({work.owner for work in resolved.submitted}) > 1
    return figures.sureness.get(resolved.counting.id) if errs or is_compared else None
