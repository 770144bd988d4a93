"""Every task of a project with its labels: people's where there are any, or else the model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import PART_BREAK
from labelthrift.engine.measures.promise import Promise
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.tasks import RemoteAnnotation, RemoteTask, changed_tasks
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.labelstudio.quotes import for_editor
from labelthrift.labelstudio.renames import renamed
from labelthrift.labelstudio.schema import Schema
from labelthrift.model.trained import ProjectModel
from labelthrift.service.actions.promise_text import OUTDATED
from labelthrift.service.actions.standing import Standing
from labelthrift.service.live.encoded import suggested
from labelthrift.service.live.project_ordering import same_project
from labelthrift.service.live.sync import Sync
from labelthrift.service.live.task_reader import ReadTask, hints_of
from labelthrift.service.store import jobs
from labelthrift.service.store.handed import HandedTasks
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.reviews import Reviews
from labelthrift.service.store.revisions import current_basis
from labelthrift.service.store.tables import Project

Predicted = tuple[Result, float]  # with the confidence


class LabelledBy(StrEnum):
    HUMAN = "human"
    CONTROL = "control"  # also a person's work
    MODEL = "model"
    NOBODY = "nobody"  # the task was set aside, or there is no model yet


@dataclass(frozen=True)
class Finished:
    task: RemoteTask
    document: Document | None  # None if it is set aside
    labelled_by: LabelledBy
    # With the labels' present names and offsets into the present text. The one that counts is last.
    annotations: list[RemoteAnnotation]
    prediction: Predicted | None
    trusted: bool | None  # None unless an accuracy was asked for and the model labelled it
    by_lead: bool = False
    is_aided: bool = False  # it could have had suggestions, which would flatter a test on it
    may_train: bool = True  # False if the annotation that counts is left out, or was not read
    sureness: float | None = None  # the chance that people's labels are right, if it is known

    @property
    def source(self) -> str | None:
        """Whose labels count."""
        if self.annotations:
            return "lead" if self.by_lead else "team"
        return "model" if self.prediction else None

    @property
    def provenance(self) -> dict[str, object]:
        sureness = self.prediction[1] if self.prediction else self.sureness
        return {"source": self.source, "sureness": sureness}

    @property
    def text(self) -> str:
        return self.document.text.replace(PART_BREAK, "\n") if self.document else ""

    @property
    def result(self) -> Sequence[object]:
        """What counts for the task."""
        if self.annotations:
            return self.annotations[-1].result
        return self.prediction[0] if self.prediction else []


def finished_tasks(
    studio: Studio,
    store: ProjectStore,
    schema: Schema,
    model: ProjectModel | None,
    promised: Promise | None,
) -> list[Finished]:
    project, state = store.get(), store.progress().state
    reviews = Reviews(store.database, store.id).by_task()
    standing = Standing(project, store.history.measurement().sureness)
    remote = same_project(studio, store, project)
    sync = Sync(studio, remote, store, project, schema)
    aided = state.suggestions.aided(sync.mirror.annotations(schema))
    handed, least = _trusted(studio, store, project, promised)
    finished = []
    for page in changed_tasks(studio, store.id, None, sync.reads_predictions):
        fetched = sync.fetched(page)
        read = [sync.tasks.read(task, fetched) for task in page]
        if handed or least < inf:
            _refuse_if_revised(store, sync, read)
        submitted = {
            task.id: standing.in_order(_up_to_date(task, own, sync), reviews.get(task.id))
            for task, own in zip(page, read, strict=True)
        }
        documents = {each.id: each.document for each in read if not each.set_aside}
        rest = {task: each for task, each in documents.items() if not submitted[task]}
        predicted = suggested(store, model, rest, hints_of(read)) if model else {}
        predicted |= {task: handed[task] for task in handed.keys() & rest.keys()}
        for task in page:
            own, prediction = submitted[task.id], predicted.get(task.id)
            by, trusted = LabelledBy.MODEL if prediction else LabelledBy.NOBODY, None
            if own:
                by = LabelledBy.CONTROL if task.id in state.controls else LabelledBy.HUMAN
            if prediction and promised:
                trusted = task.id in handed or prediction[1] >= least
            each = Finished(task, documents.get(task.id), by, own, prediction, trusted)
            if own:
                each = replace(
                    each,
                    by_lead=standing.is_by_lead(own[-1]),
                    is_aided=own[-1].id in aided and not standing.is_by_lead(own[-1]),
                    may_train=standing.trains(own[-1]),
                    sureness=standing.sureness(own[-1]),
                )
            finished.append(each)
    return finished


def _trusted(
    studio: Studio, store: ProjectStore, project: Project, promised: Promise | None
) -> tuple[Mapping[int, Predicted], float]:
    """The labels that are trusted as they stand, and the least confidence that others need."""
    if promised is None:
        return {}, inf
    least, done = inf if promised.confidence is None else promised.confidence, project.handover
    is_current = project.has_current_handover(current_basis(store.database, store.id))
    if not (done and is_current and done.accuracy >= promised.accuracy):
        return {}, least
    ours = HandedTasks(store.database, store.id).text_hashes()
    stored = predictions.read_all(studio, store.id, TRUSTED_VERSION)
    handed = {each.task_id: (each.result, each.score) for each in stored if each.task_id in ours}
    # Under the hand-over's own promise, people are asked for all the other tasks.
    return handed, inf if done.accuracy == promised.accuracy else least


def _refuse_if_revised(store: ProjectStore, sync: Sync, read: Sequence[ReadTask]) -> None:
    """Label Studio may hold a correction that no round has seen yet."""
    annotations = [row for each in read for row in each.annotation_rows(store.id)]
    before = sync.mirror.before([each.id for each in read])
    if before.is_revised_by([each.row(store.id) for each in read], annotations):
        jobs.wake(store.database, [store.id])
        raise LabelthriftError(OUTDATED)


def _up_to_date(task: RemoteTask, read: ReadTask, sync: Sync) -> list[RemoteAnnotation]:
    """Spans keep the editor's own addresses, unless some had to be found again in the text."""
    if read.problems and not read.set_aside:
        sources = sync.schema.span_sources
        return [
            replace(each, result=for_editor(each.result, read.document, sources))
            for each in read.annotations
        ]
    return [replace(each, result=renamed(each.result, sync.renames)) for each in task.annotations]
