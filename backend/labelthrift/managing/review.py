"""Settle a disagreement, say that an annotation is right, or have tasks labelled again."""

import time
from collections.abc import Collection

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Judgement
from labelthrift.labels.resolve import Resolved
from labelthrift.store.database import JobKind
from labelthrift.store.label_table import label_table
from labelthrift.store.projects import ProjectStore


def choose_annotation(store: ProjectStore, task_id: int, annotation_id: int | None) -> None:
    """Have this annotation count for its task. None takes the choice back."""
    resolved = _resolved(store, task_id)
    usable = {work.id: work for work in resolved.submitted if work.trains}
    if annotation_id is None:
        _decide(store, task_id, {"chosen": None, "confirmed_at": None}, revises=True)
    elif annotation_id in usable:
        _decide(store, task_id, _choice(resolved, usable[annotation_id]), revises=True)
    else:
        raise LabelthriftError(
            f"That annotation of task {task_id} was deleted, or is left out of training. Reload "
            "the page."
        )


def confirm_task(store: ProjectStore, task_id: int) -> None:
    """Say that the labels which count for this task are right."""
    resolved = _resolved(store, task_id)
    # Date it after the annotations and after every added label, whatever our clock says.
    dates = [work.updated_at for work in resolved.submitted]
    dates += store.get().report.labels_added.values()
    decision: dict[str, float | None] = {"confirmed_at": max(time.time(), max(dates) + 1)}
    if any(work.said != resolved.counting.said for work in resolved.submitted):
        decision |= _choice(resolved, resolved.counting)
    _decide(store, task_id, decision, revises=False)


def redo_tasks(store: ProjectStore, task_ids: Collection[int]) -> None:
    """Ask for these labelled tasks to be labelled once more, by somebody else."""
    if store.get().link is None:
        raise store.not_connected()
    table = label_table(store, task_ids)
    asked = {task: {"redo_after": resolved.submitted[-1].id} for task, resolved in table.items()}
    store.reviews.change(asked)
    store.wake()


def stop_redoing(store: ProjectStore) -> None:
    """Take back every request of `redo_tasks`."""
    store.reviews.change({task: {"redo_after": None} for task in store.reviews.by_task()})
    store.wake()


def note_talk(store: ProjectStore, person: int) -> None:
    """Record that the manager has talked to somebody, which ends the concerns about them so far."""
    project = store.get()
    talk = {str(person): project.report.annotators.get(person, 0)}
    store.save(talked=(project.talked or {}) | talk)


def _resolved(store: ProjectStore, task_id: int) -> Resolved:
    """Find the work on a task, and refuse a task that has none."""
    if resolved := label_table(store, [task_id]).get(task_id):
        return resolved
    raise LabelthriftError(f"Task {task_id} has no annotation in this project. Reload the page.")


def _choice(resolved: Resolved, chosen: Judgement) -> dict[str, float | None]:
    """Make the fields of a review which say that this annotation counts, and as of when."""
    return {
        "chosen": chosen.id,
        "chosen_submitted_at": chosen.submitted_at,
        "chosen_after": max(work.updated_at for work in resolved.submitted),
    }


def _decide(
    store: ProjectStore, task_id: int, decision: dict[str, float | None], revises: bool
) -> None:
    """Store a decision about a task, and ask for a round and a measurement that follow it."""
    store.reviews.change({task_id: decision}, revises)
    store.wake()
    store.request(JobKind.MEASURE)
