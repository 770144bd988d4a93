"""Have the model finish the tasks that it is trusted with, and check it by the controls."""

import logging
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.core.values import Answer, precedence, trimmed
from labelthrift.engine.inference import Predictions
from labelthrift.engine.measures.promise import promise
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.predictions import Prediction
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.labelstudio.results import content_of
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live.encoded import features_of
from labelthrift.service.live.project_ordering import same_project
from labelthrift.service.options import OFF
from labelthrift.service.settings import Settings
from labelthrift.service.store import jobs
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.handed import HandedTasks
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.models import load_stored
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Handover
from labelthrift.service.store.revisions import current_basis
from labelthrift.service.store.tables import Project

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
        standing = _follow(studio, same_project(studio, store, project), store, project)
    checked = standing and _checked(store, project, standing)
    store.save_handover(checked)
    if checked != last:
        jobs.wake(store.database, [store.id])


def take_back(studio: Studio, store: ProjectStore, handover: Handover) -> None:
    store.save_handover(replace(handover, written=None))  # in case this is cut short
    HandedTasks(store.database, store.id).replace({}, {})
    jobs.wake(store.database, [store.id])  # deleting is slow, and the queue need not wait
    predictions.delete_ours(studio, store.id, [TRUSTED_VERSION])
    store.save_handover(None)


def _follow(
    studio: Studio, remote: RemoteProject, store: ProjectStore, project: Project
) -> Handover | None:
    """Returns the hand-over that Label Studio has afterwards."""
    options, last = project.options, project.handover
    figures, stored = store.history.measurement(), load_stored(store.database, store.id)
    # With the strategy off, no model will ever learn a correction.
    is_left_behind = options.strategy == OFF and not project.has_current_handover(
        current_basis(store.database, store.id)
    )
    if options.hand_over and stored and not is_left_behind:
        refit = jobs.of_project(store.database, store.id)[JobKind.REFIT]
        if not stored.is_measured_by(figures) or refit.is_pending:
            return last  # the next round or measurement asks again
        is_whole = last and last.written == _count(studio, store)
        standing = last if is_whole and project.has_current_handover(figures.basis) else None
        is_due = (
            standing is None
            or standing.project_tasks != project.report.tasks
            or figures.annotations >= GROWTH * standing.annotations
        )
        least = promise(figures, options.accuracy).confidence
        if is_due and least is not None:
            new = Handover(
                accuracy=options.accuracy,
                confidence=least,
                annotations=figures.annotations,
                made_from=figures.basis,
                project_tasks=project.report.tasks,
            )
            store.save_handover(new)  # first, so that one which is cut short is done again
            tasks = _write(studio, remote, store, project, stored.model, new)
            return replace(new, written=_count(studio, store), tasks=tasks)
        if standing:
            return standing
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
) -> int:
    """Returns how many tasks the model has finished."""
    mirror, handed = Mirror(store.database, store.id), HandedTasks(store.database, store.id)
    annotated = mirror.labelled()
    hashes = mirror.text_hashes()
    ids = np.fromiter(hashes.keys() - annotated, np.int64)
    ids = np.sort(ids[~TaskRanges.parse(project.options.test_tasks).hold(ids)]).tolist()
    marks, wanted = {}, {}
    for first in range(0, len(ids), TASKS_AT_ONCE):
        documents = mirror.documents(ids[first : first + TASKS_AT_ONCE])
        predicted = Predictions(
            model.models, features_of(store, model, documents, mirror.hints(documents))
        )
        found = documents.items(), predicted.answers(), predicted.confidence().tolist()
        for (task, document), answers, confidence in zip(*found, strict=True):
            if confidence >= new.confidence:
                marks[task] = _fingerprint(answers, document.text)
                wanted[task] = Prediction(
                    task, confidence, result_of(answers, document, model.schema)
                )

    # What the model said of tasks that people have labelled since is the check of its promise. It
    # goes when the promise or the labels behind it have changed.
    last = project.handover
    is_same = last and (last.accuracy, last.made_from) == (new.accuracy, new.made_from)
    kept = annotated if is_same else set()
    _publish(studio, remote, wanted, kept)
    checks = {task: it for task, it in handed.marks().items() if task in kept}
    handed.replace(marks | checks, hashes)
    log.info("The model has finished %d of %d tasks", len(marks), len(ids))
    return len(marks)


def _publish(
    studio: Studio, remote: RemoteProject, wanted: Mapping[int, Prediction], kept: Container[int]
) -> None:
    missing = dict(wanted)
    for stored in list(predictions.read_all(studio, remote.id, TRUSTED_VERSION)):
        if new := missing.pop(stored.task_id, None):
            if content_of(new.result) != content_of(stored.result):
                predictions.update(studio, stored.id, new)
        elif stored.task_id not in kept:
            predictions.delete(studio, stored.id)
    list(predictions.create_many(studio, remote, [*missing.values()], TRUSTED_VERSION))


def _checked(store: ProjectStore, project: Project, handover: Handover) -> Handover:
    if project.bookmark is None:
        return handover
    schema, mirror = project.bookmark.schema, Mirror(store.database, store.id)
    handed = HandedTasks(store.database, store.id).marks()
    checks = mirror.annotations(schema, handed.keys() & store.progress().state.controls)
    untrained = WorkFilter.parse(project.options.no_training_from)
    checks = [each for each in checks if not (each.skipped or each in untrained)]
    if project.options.lead:  # the promise is about a lead's labels
        leads = WorkFilter.parse(project.options.lead)
        checks = [each for each in checks if each in leads]
    unread = project.report.unread_ids
    checks = [each for each in checks if each.id not in unread]
    counting = {each.task_id: each for each in sorted(checks, key=precedence)}
    names, wrong = {each.name for each in schema.questions}, 0
    for task in mirror.tasks(counting):
        marks = (each for each in counting[task.id].marks if each.question in names)
        wrong += _fingerprint(marks, task.text) != handed[task.id]
    return replace(handover, checked=len(counting), wrong=wrong)


def _fingerprint(marks: Iterable[Answer], text: str) -> str:
    own = {replace(each, about=tuple(trimmed(it, text) for it in each.about)) for each in marks}
    return fingerprint(sorted(own))
