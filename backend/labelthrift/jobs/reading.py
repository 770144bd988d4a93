"""Bring our copy of a project up to date. Webhooks are never a source of data."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from labelthrift.corpus.values import Task
from labelthrift.formats.given import extents, given_spans, is_foreign
from labelthrift.formats.label_config import Schema
from labelthrift.formats.results import content_of
from labelthrift.formats.task_data import SetAside, shown_text, text_of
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
    schema: Schema,
    versions: Mapping[str, int],
    shown_version: str,
) -> Bookmark:
    """Deletions leave no trace among the changes, so the totals are compared as well."""
    next_bookmark = Bookmark(studio.now - OVERLAP_SECONDS, schema)
    if schema.given_control:
        foreign = {version: count for version, count in versions.items() if is_foreign(version)}
        next_bookmark = Bookmark(next_bookmark.since, schema, shown_version, foreign)

    def read(since: float | None) -> set[int]:
        seen: set[int] = set()
        for page in changed_tasks(studio, remote.id, since, bool(schema.given_control)):
            mirror.replace(
                [_stored(task, remote.id, schema, shown_version) for task in page],
                [
                    StoredAnnotation(project_id=remote.id, task_id=task.id, **vars(annotation))
                    for task in page
                    for annotation in task.annotations
                ],
            )
            seen.update(task.id for task in page)
        return seen

    # Renaming a label or importing predictions dates no task, so then everything is read.
    if bookmark is not None and replace(bookmark, since=next_bookmark.since) == next_bookmark:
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


def _stored(task: RemoteTask, project_id: int, schema: Schema, shown_version: str) -> StoredTask:
    # A task that is set aside is still served in the end, so it needs its spans too.
    shown = shown_text(task.data, schema.text_key)
    given = given_spans(task.data, task.predictions, shown, schema, shown_version)
    found = text_of(task.data, schema.text_key)
    if not isinstance(found, SetAside) and len(given.regions) < schema.job.spans_per_instance:
        found = SetAside.TOO_FEW_SPANS
    text, set_aside = ("", found.name) if isinstance(found, SetAside) else (found, None)
    return StoredTask(
        project_id=project_id,
        id=task.id,
        text=text,
        text_hash=Task(task.id, text, extents(given.regions)).content_hash,
        set_aside=set_aside,
        given=given.regions,
        given_content=content_of(given.regions) if given.regions else None,
        span_problems={kind.name: count for kind, count in given.problems.items()} or None,
    )
