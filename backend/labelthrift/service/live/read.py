"""Bring our copy of a project up to date. Webhooks are never a source of data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from labelthrift.core.hashing import fingerprint
from labelthrift.core.language import detect_language, sample_of
from labelthrift.core.values import Task
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject, get_project
from labelthrift.labelstudio.api.tasks import RemoteTask, all_task_ids, changed_tasks
from labelthrift.labelstudio.api.text_files import read_text
from labelthrift.labelstudio.config import Schema, parse_config
from labelthrift.labelstudio.given import extents, given_spans
from labelthrift.labelstudio.results import content_of
from labelthrift.labelstudio.task_data import SetAside, checked_text, shown_text
from labelthrift.service.live.visit import Visit
from labelthrift.service.store import chores
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Bookmark, FoundLanguage
from labelthrift.service.store.tables import StoredAnnotation, StoredTask

log = logging.getLogger(__name__)

# Each reading overlaps the last by this much, because a change is dated before it is committed.
OVERLAP_SECONDS = 5


def read_project(visit: Visit) -> Schema:
    options, remote = visit.options, visit.remote
    schema = parse_config(remote.label_config, remote.id, options.control, options.job)
    if schema.job != visit.project.job:
        visit.project.job = schema.job
        visit.store.note_job(schema.job)
    options.check_fit(schema.job)
    shown = visit.their_name or visit.own_ordering.model_version
    reader = Reader(visit.studio, remote, visit.store, schema, shown)
    reader.catch_up(visit.project.bookmark, visit.publisher.foreign_versions)
    if options.language is None:
        _find_language(visit)
    visit.watch.lap("read")
    return schema


def _find_language(visit: Visit) -> None:
    """Look again only once the project has doubled. Another language means indexing it anew."""
    project, tasks = visit.project, visit.remote.tasks
    if tasks and (project.found_language is None or tasks >= 2 * project.found_language.tasks):
        sample = visit.mirror.tasks(sample_of(list(visit.mirror.text_hashes())))
        if sample:
            project.found_language = FoundLanguage(detect_language(it.text for it in sample), tasks)
            visit.store.note_language(project.found_language)


@dataclass(frozen=True)
class Reader:
    studio: Studio
    remote: RemoteProject
    store: ProjectStore
    schema: Schema
    shown_version: str  # whose given spans come first

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.store.database, self.store.id)

    def catch_up(self, last: Bookmark | None, foreign_versions: dict[str, int]) -> None:
        """Read what has changed, then compare the totals, since deletions show only there."""
        new = Bookmark(self.studio.now - OVERLAP_SECONDS, self.schema)
        if self.schema.given_from_name:
            new = Bookmark(new.since, self.schema, self.shown_version, foreign_versions)
        # Read everything after a new config or imported predictions, which change no task's date.
        if last is None or replace(last, since=new.since, unfinished_after=None) != new:
            self._read_all(replace(new, unfinished_after=0))
        else:
            if last.unfinished_after is not None:
                self._read_all(last)
            for page in changed_tasks(self.studio, self.remote.id, last.since, self._has_given):
                self._keep(page, self.mirror.file_texts([task.id for task in page]))
            if not self._adds_up():
                self.mirror.keep_only(all_task_ids(self.studio, self.remote.id))
                if not self._adds_up():
                    self._read_all(replace(new, unfinished_after=0))
        self.store.save_bookmark(new)

    def stored(self, task: RemoteTask, file_texts: Mapping[str, str]) -> StoredTask:
        """`file_texts` are those that need not be fetched again, by their address."""
        schema, address = self.schema, None
        # A task that is set aside is still served in the end, so it needs its spans too.
        shown = shown_text(task.data, schema.text_key)
        found = checked_text(shown)
        if schema.from_files:
            address, found = shown, file_texts.get(shown) or read_text(self.studio, shown)
            shown = "" if isinstance(found, SetAside) else found
        given = given_spans(task.data, task.predictions, shown, schema, self.shown_version)
        if not isinstance(found, SetAside) and len(given.regions) < schema.job.spans_per_instance:
            found = SetAside.TOO_FEW_SPANS
        text, set_aside = ("", found.name) if isinstance(found, SetAside) else (found, None)
        return StoredTask(
            project_id=self.remote.id,
            id=task.id,
            text=text,
            address=address,
            text_hash=Task(task.id, text, extents(given.regions)).content_hash,
            set_aside=set_aside,
            given=given.regions,
            given_content=content_of(given.regions) if given.regions else None,
            span_problems={kind.name: count for kind, count in given.problems.items()} or None,
        )

    @property
    def _has_given(self) -> bool:
        return bool(self.schema.given_from_name)

    def _read_all(self, bookmark: Bookmark) -> None:
        """The bookmark moves with each page, so that an interrupted reading goes on from there."""
        after, total = bookmark.unfinished_after or 0, self.remote.tasks
        log.info("Reading all %d tasks%s", total, f", after task {after}" if after else "")
        for page in changed_tasks(self.studio, self.remote.id, None, self._has_given, after):
            self._keep(page, {})
            self.mirror.keep_only({task.id for task in page}, after, page[-1].id)
            after = page[-1].id
            self.store.save_bookmark(replace(bookmark, unfinished_after=after))
            self.store.note_activity(f"Read {self.mirror.tasks_up_to(after):,} of {total:,} tasks.")
        self.mirror.keep_only(set(), after)
        self.store.save_bookmark(replace(bookmark, unfinished_after=None))
        # A chore that ran during the reading had no whole copy, and did nothing.
        chores.request_again(self.store.database, self.store.id)

    def _keep(self, page: Sequence[RemoteTask], file_texts: Mapping[str, str]) -> None:
        annotations = [
            StoredAnnotation(
                project_id=self.remote.id, task_id=task.id, digest=fingerprint(each), **vars(each)
            )
            for task in page
            for each in task.annotations
        ]
        self.mirror.replace([self.stored(task, file_texts) for task in page], annotations)

    def _adds_up(self) -> bool:
        before, (tasks, annotations) = self.remote, self.mirror.counts()
        if (tasks, annotations) == (before.tasks, before.annotations):
            return True
        after = get_project(self.studio, before.id)  # people went on working while we read
        return before.tasks <= tasks <= after.tasks and (
            before.annotations <= annotations <= after.annotations
        )
