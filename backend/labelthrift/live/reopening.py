"""Have Label Studio serve a finished task again, and undo that afterwards.

A tab serves any task whose `is_labeled` is false. "Label All Tasks" does so only while the task's
`overlap` is more than the annotations that its locks count. So a task that anybody may redo gets an
overlap of one more than those, and a lead's task gets exactly as many, which keeps the team out.
"""

from collections.abc import Mapping
from dataclasses import replace

from labelthrift.labelstudio.api import tasks
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject, spread_overlap
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Reopened
from labelthrift.store.tables import Project
from labelthrift.training.state import CheckReason


def reopen_only(
    studio: Studio,
    remote: RemoteProject,
    store: ProjectStore,
    project: Project,
    wanted: Mapping[int, CheckReason],
    seen: int | None = None,
) -> None:
    """Open the `wanted` tasks, and close all others that we have opened.

    `seen` is the last annotation that was known when they were chosen. This is safe to repeat and
    to cut short: each task is read afresh, and its own overlap is on record before it is changed.
    """
    reopened = project.reopened or {}
    in_studio = tasks.tasks_by_id(studio, store.id, sorted({*wanted, *reopened}))
    records = {task.id: Reopened(task.overlap, remote.overlap) for task in in_studio} | reopened
    _save(store, project, records)
    for task in in_studio:
        is_wanted = task.id in wanted
        if is_wanted and task.has_work_after(seen):
            continue  # This may be the check itself. The round that it has started will tell.
        overlap = records[task.id].own
        finishers = {
            annotation.annotator
            for annotation in task.annotations
            if not annotation.skipped or remote.skip_queue == "IGNORE_SKIPPED"
        }
        is_finished = len(finishers) >= overlap
        if is_wanted:
            free_places = 0 if wanted[task.id] is CheckReason.LEAD else 1
            places = _counted_by_locks(task, remote) + free_places
            overlap = places if is_finished else max(places, overlap)
        needed = (overlap, is_finished and not is_wanted)
        if needed != (task.overlap, task.is_labelled):
            tasks.set_overlap(studio, task.id, *needed)
    _save(store, project, {task: records[task] for task in records.keys() & wanted})


def follow_overlap(
    studio: Studio, remote: RemoteProject, store: ProjectStore, project: Project
) -> RemoteProject:
    """Close our reopened tasks if the manager has changed the project's overlap.

    Returns the project with the manager's overlap, which an earlier call may have left at 1.
    """
    reopened = project.reopened or {}
    cut_short = [record.of_project for record in reopened.values() if record.is_spreading]
    if cut_short and remote.overlap == 1:
        remote = replace(remote, overlap=cut_short[0])
    if cut_short or any(record.of_project != remote.overlap for record in reopened.values()):
        # A change from 1 may have reached only the tasks whose overlap we had raised.
        is_spreading = bool(cut_short) or all(
            record.own == record.of_project == 1 for record in reopened.values()
        )
        records = {
            task: Reopened(
                remote.overlap if record.own == record.of_project else record.own,
                remote.overlap,
                is_spreading,
            )
            for task, record in reopened.items()
        }
        _save(store, project, records)
        if is_spreading:
            spread_overlap(studio, remote)
        reopen_only(studio, remote, store, project, {})
    return remote


def _counted_by_locks(task: tasks.RemoteTask, remote: RemoteProject) -> int:
    """Count the annotations that take up a task's overlap for somebody who has not seen it."""
    return sum(
        not annotation.ground_truth
        and not (annotation.skipped and remote.skip_queue == "REQUEUE_FOR_OTHERS")
        for annotation in task.annotations
    )


def _save(store: ProjectStore, project: Project, records: dict[int, Reopened]) -> None:
    """Save the records of the reopened tasks if they have changed, and set them on `project`."""
    if records != (project.reopened or {}):
        store.save(reopened=records)
        project.reopened = records
