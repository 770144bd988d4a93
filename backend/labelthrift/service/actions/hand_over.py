"""Have the model finish the tasks that it is trusted with, and check it by the controls."""

import logging
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import Answer, precedence, trimmed
from labelthrift.engine.measures.promise import promise
from labelthrift.engine.reading import Reading
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.predictions import Prediction
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.labelstudio.results import content_of
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live.encoded import features_of
from labelthrift.service.live.takeover import same_project
from labelthrift.service.settings import Settings
from labelthrift.service.store import schedule
from labelthrift.service.store.handed import HandedTasks
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.models import load_stored
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Handover
from labelthrift.service.store.tables import Project

log = logging.getLogger(__name__)

# A newer model looks at the tasks again once the annotations have grown by this factor.
GROWTH = 1.2
TASKS_AT_ONCE = 500


def follow_options(settings: Settings, store: ProjectStore) -> None:
    """Safe to repeat, and to cut short."""
    project, figures = store.get(), store.history.measurement()
    options, last = project.options, project.handover
    if project.link is None:
        return
    stored = load_stored(store.database, store.id)
    if options.hand_over and stored and not stored.is_measured_by(figures):
        return  # the next measurement asks again
    least = promise(figures, options.accuracy).confidence
    standing = last if last and _stands(last, project) else None
    is_due = not standing or figures.annotations >= GROWTH * standing.annotations
    if options.hand_over and is_due and least is not None and stored:
        new = Handover(options.accuracy, least, figures.annotations, project.handover_basis)
        standing = _hand_over(settings, store, project, stored.model, new)
    elif last and not standing:
        _take_back(settings, store, project)
    checked = standing and _checked(store, project, standing)
    if checked != last or is_due:
        store.save_handover(checked)
    if checked != last:
        schedule.wake(store.database, [store.id])


def _stands(handover: Handover, project: Project) -> bool:
    """It was written in full, is still asked for, and is about the project as it is now."""
    options = project.options
    is_asked = options.hand_over and handover.accuracy == options.accuracy
    return is_asked and handover.written is not None and handover.basis == project.handover_basis


def _hand_over(
    settings: Settings, store: ProjectStore, project: Project, model: ProjectModel, new: Handover
) -> Handover:
    store.save_handover(new)  # first, so that one which is cut short is repeated or taken back
    is_same_promise = project.handover is not None and project.handover.accuracy == new.accuracy
    with open_studio(settings) as studio:
        same_project(studio, store, project)
        tasks = _write(studio, store, project, model, new.confidence, keep_checks=is_same_promise)
        written = predictions.count_by_version(studio, store.id).get(TRUSTED_VERSION, 0)
    return replace(new, written=written, tasks=tasks)


def _take_back(settings: Settings, store: ProjectStore, project: Project) -> None:
    HandedTasks(store.database, store.id).replace({}, {})
    schedule.wake(store.database, [store.id])  # deleting is slow, and the queue need not wait
    with open_studio(settings) as studio:
        same_project(studio, store, project)
        predictions.delete_ours(studio, store.id, [TRUSTED_VERSION])


def _write(
    studio: Studio,
    store: ProjectStore,
    project: Project,
    model: ProjectModel,
    least: float,
    keep_checks: bool,
) -> int:
    """Returns how many tasks the model has finished."""
    mirror, handed = Mirror(store.database, store.id), HandedTasks(store.database, store.id)
    annotated = {each.task_id for each in mirror.outlines()[0] if not each.skipped}
    hashes = mirror.text_hashes()
    ids = np.fromiter(hashes.keys() - annotated, np.int64)
    ids = np.sort(ids[~TaskRanges.parse(project.options.test_tasks).hold(ids)]).tolist()
    marks, wanted = {}, {}
    for first in range(0, len(ids), TASKS_AT_ONCE):
        documents = mirror.documents(ids[first : first + TASKS_AT_ONCE])
        reading = Reading(
            model.models, features_of(store, model, documents, mirror.hints(documents))
        )
        found = documents.items(), reading.answers(), reading.confidence().tolist()
        for (task, document), answers, confidence in zip(*found, strict=True):
            if confidence >= least:
                marks[task] = _fingerprint(answers, document.text)
                wanted[task] = Prediction(
                    task, confidence, result_of(answers, document, model.schema)
                )

    _publish(studio, store.id, wanted, kept=annotated)
    checks = {task: it for task, it in handed.marks().items() if keep_checks and task in annotated}
    handed.replace(marks | checks, hashes)
    log.info("The model has finished %d of %d tasks", len(marks), len(ids))
    return len(marks)


def _publish(
    studio: Studio, project_id: int, wanted: Mapping[int, Prediction], kept: Container[int]
) -> None:
    missing = dict(wanted)
    for stored in list(predictions.read_all(studio, project_id, TRUSTED_VERSION)):
        if new := missing.pop(stored.task_id, None):
            if content_of(new.result) != content_of(stored.result):
                predictions.update(studio, stored.id, new)
        elif stored.task_id not in kept:
            predictions.delete(studio, stored.id)
    for stored in predictions.create_in_bulk(
        studio, project_id, [*missing.values()], TRUSTED_VERSION
    ):
        missing.pop(stored.task_id, None)
    for each in missing.values():
        predictions.create(studio, each, TRUSTED_VERSION)


def _checked(store: ProjectStore, project: Project, handover: Handover) -> Handover:
    if project.bookmark is None:
        return handover
    schema, mirror = project.bookmark.schema, Mirror(store.database, store.id)
    handed = HandedTasks(store.database, store.id).marks()
    checks = mirror.annotations(schema, handed.keys() & store.progress().state.controls)
    counting = {it.task_id: it for it in sorted(checks, key=precedence) if not it.skipped}
    names, wrong = {each.name for each in schema.questions}, 0
    for task in mirror.tasks(counting):
        marks = (each for each in counting[task.id].marks if each.question in names)
        wrong += _fingerprint(marks, task.text) != handed[task.id]
    return replace(handover, checked=len(counting), wrong=wrong)


def _fingerprint(marks: Iterable[Answer], text: str) -> str:
    own = {replace(each, about=tuple(trimmed(it, text) for it in each.about)) for each in marks}
    return fingerprint(sorted(own))
