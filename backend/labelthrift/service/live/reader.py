"""Bring our copy of a project up to date. Webhooks are never a source of data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject, get_project
from labelthrift.labelstudio.api.tasks import RemoteTask, all_task_ids, changed_tasks
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.documents import Document
from labelthrift.labelstudio.schema import Schema
from labelthrift.service.live.task_reader import TaskReader
from labelthrift.service.store import chores
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Bookmark

log = logging.getLogger(__name__)

# Each reading overlaps the last by this much, because a change is dated before it is committed.
OVERLAP_SECONDS = 5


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

    @cached_property
    def tasks(self) -> TaskReader:
        return TaskReader(self.schema, TextFiles(self.studio, self.remote.id), self.shown_version)

    def catch_up(self, last: Bookmark | None, foreign: dict[str, int], searched: str) -> Bookmark:
        """Read what has changed, then compare the totals, since deletions show only there."""
        new = Bookmark(self.studio.now - OVERLAP_SECONDS, self.schema, searched=searched)
        if self.schema.given:
            new = replace(new, shown_version=self.shown_version, foreign_predictions=foreign)
        # Read everything after a new config or imported predictions, which change no task's date.
        if not (last and last.searched) or _what_is_read(last) != _what_is_read(new):
            self._read_all(replace(new, unfinished_after=0))
        else:
            if last.unfinished_after is not None:
                self._read_all(last)
            for page in changed_tasks(self.studio, self.remote.id, last.since, self._has_given):
                self._keep(page, self.fetched(page))
            if not self._adds_up():
                self.mirror.keep_only(all_task_ids(self.studio, self.remote.id))
                if not self._adds_up():
                    self._read_all(replace(new, unfinished_after=0))
        self.store.save_bookmark(new)
        return new

    def fetched(self, page: Sequence[RemoteTask]) -> dict[str, Document]:
        return self.mirror.fetched([task.id for task in page]) if self.schema.from_files else {}

    @property
    def _has_given(self) -> bool:
        return self.schema.given is not None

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

    def _keep(self, page: Sequence[RemoteTask], fetched: Mapping[str, Document]) -> None:
        read = [self.tasks.read(task, fetched) for task in page]
        self.mirror.replace(
            [each.row(self.remote.id) for each in read],
            [row for each in read for row in each.annotation_rows(self.remote.id)],
        )

    def _adds_up(self) -> bool:
        before, (tasks, annotations) = self.remote, self.mirror.counts()
        if (tasks, annotations) == (before.tasks, before.annotations):
            return True
        after = get_project(self.studio, before.id)  # people went on working while we read
        return before.tasks <= tasks <= after.tasks and (
            before.annotations <= annotations <= after.annotations
        )


def _what_is_read(bookmark: Bookmark) -> object:
    return bookmark.schema, bookmark.shown_version, bookmark.foreign_predictions
