"""Have the model finish the tasks that it is trusted with, and check it by the controls."""

import logging
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import Answer
from labelthrift.evaluation.promise import EVERY_TASK, Promise, promise
from labelthrift.evaluation.records import Measurement
from labelthrift.labels.resolve import Reason
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio, open_studio, unless_gone
from labelthrift.labelstudio.api.predictions import Prediction
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.ordering import JOINED_VERSION, TRUSTED_VERSION
from labelthrift.labelstudio.renames import in_force, renamed
from labelthrift.labelstudio.results import content_of
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.learners.inference import Predictions
from labelthrift.live.encoded import features_of
from labelthrift.live.project_ordering import same_project
from labelthrift.live.reading import read_project
from labelthrift.live.splitting import Documents
from labelthrift.model.trained import ProjectModel
from labelthrift.options import OFF
from labelthrift.settings import Settings
from labelthrift.shipping.documents import whole_documents
from labelthrift.shipping.finished import finished_tasks
from labelthrift.store.label_table import label_table
from labelthrift.store.models import Purpose, load_frozen
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Handover
from labelthrift.store.tables import Project

log = logging.getLogger(__name__)

# After a promise was broken, the annotations must grow by this factor before the next is made.
GROWTH = 1.2
TASKS_AT_ONCE = 500


def follow_options(settings: Settings, store: ProjectStore) -> None:
    """Hand tasks over to the model or take them back, as the project's options now ask.

    It is safe to repeat, and to cut short.
    """
    project = store.get()
    last = project.handover
    if project.link is None or not (last or project.options.hand_over):
        return
    with open_studio(settings) as studio:
        remote = same_project(studio, store, project)
        standing = _follow(studio, remote, store, project, last and _checked(store, project, last))
    store.save(handover=standing)
    if standing != last:
        store.wake()


def take_back(studio: Studio, store: ProjectStore, handover: Handover) -> None:
    """Delete the model's labels, and give their tasks back. The caller saves what is left."""
    store.save(handover=replace(handover, written=None))  # in case this is cut short
    store.handed.replace({}, {})
    store.wake()  # deleting is slow, and the queue need not wait
    predictions.delete_ours(studio, store.id, [TRUSTED_VERSION])
    if documents := store.get().split_from:
        with unless_gone():
            predictions.delete_ours(studio, documents, [JOINED_VERSION])


def _follow(
    studio: Studio,
    remote: RemoteProject,
    store: ProjectStore,
    project: Project,
    last: Handover | None,
) -> Handover | None:
    """Bring the model's labels in line with the options. Returns the hand-over that is left."""
    options = project.options
    figures = store.history.measurement()
    if options.hand_over and not options.corpus_f1 and last and last.refutes(options.accuracy):
        # Its record stays, so that nothing is promised again before the model has learned more.
        annotations = sum(project.report.annotators.values())
        if last.written != 0:
            take_back(studio, store, last)
            return replace(last, annotations=annotations, written=0)
        if figures.annotations < GROWTH * last.annotations:
            return last
    new = _proven(project, figures) if options.hand_over else None
    if new and new.made_from not in (None, store.basis()):
        # The next measurement asks again. With the strategy off there will be none.
        if options.strategy != OFF:
            return last
        new = None
    if new is None:
        if last:
            take_back(studio, store, last)
        return None
    is_same = last and (last.frozen_at, last.accuracy) == (new.frozen_at, new.accuracy)
    purpose: Purpose = "audit" if options.corpus_f1 else "promise"
    if is_same and last and last.written == _count(studio, store):
        if project.report.unfinished == 0:  # People have now done the passages that were theirs.
            _write_documents(studio, store, purpose, last.promise)
        return last
    store.save(handover=new)  # It is saved first, so that one which is cut short is done again.
    _write(studio, remote, store, project, load_frozen(store, purpose).model, new)
    _write_documents(studio, store, purpose, new.promise)
    return _checked(store, project, replace(new, written=_count(studio, store)))


def _proven(project: Project, figures: Measurement) -> Handover | None:
    """Find what may be handed over: all that an audit has passed, or else what is promised."""
    if project.options.corpus_f1:
        audit = project.passed_audit
        return (
            Handover(EVERY_TASK, figures.annotations, frozen_at=audit.frozen_at)
            if audit and audit.by_model
            else None
        )
    promised = promise(figures, project.options.accuracy)
    if promised.confidence is None:
        return None
    return Handover(
        promised, figures.annotations, figures.basis, frozen_at=figures.calibration.frozen_at
    )


def _count(studio: Studio, store: ProjectStore) -> int:
    """Count the predictions in Label Studio that hold the model's handed-over labels."""
    return predictions.count_by_version(studio, store.id).get(TRUSTED_VERSION, 0)


def _write(
    studio: Studio,
    remote: RemoteProject,
    store: ProjectStore,
    project: Project,
    model: ProjectModel,
    new: Handover,
) -> None:
    """Put the model's labels onto the tasks that the promise covers."""
    mirror = store.mirror
    annotated = mirror.labelled()
    hashes = mirror.text_hashes()
    ids = np.fromiter(hashes.keys() - annotated, np.int64)
    ids = np.sort(ids[~TaskRanges.parse(project.options.test_tasks).hold(ids)]).tolist()
    marks = {}
    wanted = {}
    for first in range(0, len(ids), TASKS_AT_ONCE):
        documents = mirror.documents(ids[first : first + TASKS_AT_ONCE])
        predicted = Predictions(
            model.models, features_of(store, model, documents, mirror.hints(documents))
        )
        columns = documents.items(), predicted.answers(), predicted.confidence().tolist()
        for (task, document), answers, confidence in zip(*columns, strict=True):
            if new.promise.covers(task, confidence):
                marks[task] = _fingerprint(answers, document.text)
                wanted[task] = Prediction(
                    task, confidence, result_of(answers, document, model.schema)
                )

    # What the model said of tasks that people have labelled since is the check of its promise. It
    # outlasts a correction, and goes only with the accuracy or the kind of model that it checked.
    last = project.handover
    kinds = {
        handover.made_from and handover.made_from.model_kind for handover in (last, new) if handover
    }
    is_same = last and last.accuracy == new.accuracy and len(kinds) == 1
    kept = annotated if is_same else set()
    _publish(studio, remote, wanted, TRUSTED_VERSION, kept)
    checks = {task: said for task, said in store.handed.marks().items() if task in kept}
    store.handed.replace(marks | checks, hashes)
    log.info("The model has finished %d of %d tasks", len(marks), len(ids))


def _write_documents(
    studio: Studio, store: ProjectStore, purpose: Purpose, promised: Promise
) -> None:
    """If these are passages, put their labels onto each document of which all are trusted."""
    project = store.get()
    if project.split_from is None:
        return
    model = load_frozen(store, purpose).model
    audit = project.passed_audit if purpose == "audit" else None
    passages = finished_tasks(store, read_project(studio, store, project), model, promised, audit)
    documents = Documents(studio, project)
    # A label that was renamed only among the passages gets the name that the documents know.
    names = in_force(project.renames or {}, documents.schema)
    wanted = {
        document.task.id: Prediction(
            document.task.id, document.sureness or 0, renamed(document.result, names)
        )
        for document in whole_documents(documents, passages)
        if document.source and document.trusted is not False
    }
    _publish(studio, documents.remote, wanted, JOINED_VERSION, kept=())


def _publish(
    studio: Studio,
    remote: RemoteProject,
    wanted: Mapping[int, Prediction],
    version: str,
    kept: Container[int],
) -> None:
    """Make the model's predictions in Label Studio the `wanted` ones. The `kept` tasks' stay."""
    missing = dict(wanted)
    for stored in list(predictions.read_all(studio, remote.id, version)):
        if new := missing.pop(stored.task_id, None):
            if content_of(new.result) != content_of(stored.result):
                predictions.update(studio, stored.id, new, version)
        elif stored.task_id not in kept:
            predictions.delete(studio, stored.id)
    # `create_many` is a generator, and writes only as it is read.
    list(predictions.create_many(studio, remote, [*missing.values()], version))


def _checked(store: ProjectStore, project: Project, handover: Handover) -> Handover:
    """Count the controls among its tasks, and those on which people contradict the model."""
    if handover.refutes(handover.accuracy):  # these checks stay, though its labels may be gone
        return handover
    handed = store.handed.marks()
    table = label_table(store, handed.keys() & store.progress().state.controls)
    # With a lead, the promise is about their labels.
    least = Reason.LEAD if project.options.lead else Reason.TO_REDO
    checks = {
        task: resolved.counting for task, resolved in table.items() if resolved.reason >= least
    }
    names = {question.name for question in project.questions}
    wrong = 0
    for task in store.mirror.tasks(checks):
        marks = (mark for mark in checks[task.id].marks if mark.question in names)
        if _fingerprint(marks, task.text) != handed[task.id]:
            wrong += 1
    return replace(handover, checked=len(checks), wrong=wrong)


def _fingerprint(marks: Iterable[Answer], text: str) -> str:
    """Fingerprint a task's labels, so that their order and outer spaces make no difference."""
    return fingerprint(sorted({mark.trimmed(text) for mark in marks}))
