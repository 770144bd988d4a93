"""Have the model finish the tasks that it is trusted with, and check it by the controls."""

import logging
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import Answer, trimmed
from labelthrift.evaluation.promise import promise
from labelthrift.labels.resolve import Reason
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.predictions import Prediction
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.labelstudio.results import content_of
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.learners.inference import Predictions
from labelthrift.live.encoded import features_of
from labelthrift.live.project_ordering import same_project
from labelthrift.model.trained import ProjectModel
from labelthrift.options import OFF
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.label_table import label_table
from labelthrift.store.models import load_stored
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Handover
from labelthrift.store.tables import Project

log = logging.getLogger(__name__)

# A newer model looks at the tasks again once the annotations have grown by this factor.
GROWTH = 1.2
TASKS_AT_ONCE = 500


def follow_options(settings: Settings, store: ProjectStore) -> None:
    """Safe to repeat, and to cut short."""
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
    stored = load_stored(store.database, store.id)
    basis = store.basis()
    if options.hand_over and last and last.refutes(options.accuracy):
        # Its record stays, so that nothing is promised again before the model has learned more.
        annotations = sum(project.report.annotators.values())
        if last.written != 0:
            take_back(studio, store, last)
            return replace(last, annotations=annotations, written=0)
        if figures.annotations < GROWTH * last.annotations:
            return last
    # With the strategy off, no model will ever learn a correction.
    is_left_behind = options.strategy == OFF and not project.has_current_handover(basis)
    if options.hand_over and stored and not is_left_behind:
        refit = jobs.of_project(store.database, store.id)[JobKind.REFIT]
        if not stored.is_measured_by(figures) or refit.is_pending:
            return last  # the next round or measurement asks again
        promised = promise(figures, options.accuracy)
        if (
            last
            and last.written == _count(studio, store)
            and project.has_current_handover(figures.basis)
            and figures.annotations < GROWTH * last.annotations
            and (promised.last_task or 0) <= (last.promise.last_task or 0)
        ):
            return last
        if promised.confidence is not None:
            new = Handover(promised, figures.annotations, figures.basis)
            store.save(handover=new)  # first, so that one which is cut short is done again
            _write(studio, remote, store, project, stored.model, new)
            return _checked(store, project, replace(new, written=_count(studio, store)))
    if last:
        take_back(studio, store, last)
    return None


def _count(studio: Studio, store: ProjectStore) -> int:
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
        found = documents.items(), predicted.answers(), predicted.confidence().tolist()
        for (task, document), answers, confidence in zip(*found, strict=True):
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
    _publish(studio, remote, wanted, kept)
    checks = {task: said for task, said in store.handed.marks().items() if task in kept}
    store.handed.replace(marks | checks, hashes)
    log.info("The model has finished %d of %d tasks", len(marks), len(ids))


def _publish(
    studio: Studio, remote: RemoteProject, wanted: Mapping[int, Prediction], kept: Container[int]
) -> None:
    missing = dict(wanted)
    for stored in list(predictions.read_all(studio, remote.id, TRUSTED_VERSION)):
        if new := missing.pop(stored.task_id, None):
            if content_of(new.result) != content_of(stored.result):
                predictions.update(studio, stored.id, new, TRUSTED_VERSION)
        elif stored.task_id not in kept:
            predictions.delete(studio, stored.id)
    list(predictions.create_many(studio, remote, [*missing.values()], TRUSTED_VERSION))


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
    own = {
        replace(mark, about=tuple(trimmed(extent, text) for extent in mark.about)) for mark in marks
    }
    return fingerprint(sorted(own))
