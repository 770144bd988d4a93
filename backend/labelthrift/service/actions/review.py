"""Settle a disagreement, say that an annotation is right, or have tasks labelled again."""

import time
from collections.abc import Collection

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Judgement
from labelthrift.service.store import jobs
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.reviews import Reviews


def choose_annotation(store: ProjectStore, task_id: int, annotation_id: int | None) -> None:
    """None takes the choice back."""
    found = {each.id: each for each in _annotations(store, task_id)}
    if annotation_id is not None and annotation_id not in found:
        raise LabelthriftError(f"Task {task_id} no longer has that annotation. Reload the page.")
    Reviews(store.database, store.id).choose(task_id, found.get(annotation_id or 0))
    _learn_again(store)


def confirm_task(store: ProjectStore, task_id: int) -> None:
    """It is dated after its annotations and after every added label, whatever our clock says."""
    dates = [each.updated_at for each in _annotations(store, task_id)]
    dates += store.get().report.labels_added.values()
    Reviews(store.database, store.id).confirm(task_id, max(time.time(), max(dates) + 1))
    _learn_again(store)


def redo_tasks(store: ProjectStore, task_ids: Collection[int]) -> None:
    if store.get().link is None:
        raise store.not_connected()
    found = Mirror(store.database, store.id).before(task_ids).annotations
    last = {each.task_id: each.id for each in sorted(found, key=lambda each: each.id)}
    Reviews(store.database, store.id).redo(last)
    jobs.wake(store.database, [store.id])


def stop_redoing(store: ProjectStore) -> None:
    Reviews(store.database, store.id).stop_redoing()
    jobs.wake(store.database, [store.id])


def _annotations(store: ProjectStore, task_id: int) -> list[Judgement]:
    bookmark, mirror = store.get().bookmark, Mirror(store.database, store.id)
    found = mirror.annotations(bookmark.schema, [task_id]) if bookmark else []
    if not (submitted := [each for each in found if not each.skipped]):
        raise LabelthriftError(
            f"Task {task_id} has no annotation in this project. Reload the page."
        )
    return submitted


def _learn_again(store: ProjectStore) -> None:
    jobs.wake(store.database, [store.id])
    jobs.request(store.database, store.id, JobKind.MEASURE)
