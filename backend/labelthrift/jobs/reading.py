"""Bring our copy of a project up to date. Webhooks are never a source of data."""

import logging

from labelthrift.formats.label_config import SpanSchema
from labelthrift.formats.task_data import SetAside, text_of
from labelthrift.hashing import text_hash
from labelthrift.store.mirror import Mirror
from labelthrift.store.records import Bookmark
from labelthrift.store.tables import StoredAnnotation, StoredTask
from labelthrift.studio.client import Studio
from labelthrift.studio.projects import RemoteProject, get_project
from labelthrift.studio.tasks import RemoteTask, all_task_ids, changed_tasks

log = logging.getLogger(__name__)
# A change is dated before it is committed, so each reading overlaps the last.
OVERLAP_SECONDS = 5


def read_changes(
    studio: Studio,
    remote: RemoteProject,
    mirror: Mirror,
    bookmark: Bookmark | None,
    schema: SpanSchema,
) -> Bookmark:
    """Deletions leave no trace among the changes, so the totals are compared as well."""
    next_bookmark = Bookmark(studio.now - OVERLAP_SECONDS, schema)

    def read(since: float | None) -> set[int]:
        seen: set[int] = set()
        for page in changed_tasks(studio, remote.id, since):
            mirror.replace(
                [_stored(task, remote.id, schema.text_key) for task in page],
                [
                    StoredAnnotation(project_id=remote.id, task_id=task.id, **vars(annotation))
                    for task in page
                    for annotation in task.annotations
                ],
            )
            seen.update(task.id for task in page)
        return seen

    # Renaming a label rewrites annotations without dating them, so a new schema reads it all.
    if bookmark is not None and bookmark.schema == schema:
        read(bookmark.since)
        if _adds_up(studio, remote, mirror):
            return next_bookmark
        mirror.keep_only(all_task_ids(studio, remote.id))
        if _adds_up(studio, remote, mirror):
            return next_bookmark
    log.info("Project %d: reading all %d tasks", remote.id, remote.tasks)
    mirror.keep_only(read(None))
    return next_bookmark


def _adds_up(studio: Studio, before: RemoteProject, mirror: Mirror) -> bool:
    tasks, annotations = mirror.counts()
    if (tasks, annotations) == (before.tasks, before.annotations):
        return True
    after = get_project(studio, before.id)  # people went on working while we read
    return before.tasks <= tasks <= after.tasks and (
        before.annotations <= annotations <= after.annotations
    )


def _stored(task: RemoteTask, project_id: int, text_key: str) -> StoredTask:
    found = text_of(task.data, text_key)
    text, set_aside = ("", found.name) if isinstance(found, SetAside) else (found, None)
    return StoredTask(
        project_id=project_id, id=task.id, text=text, text_hash=text_hash(text), set_aside=set_aside
    )
