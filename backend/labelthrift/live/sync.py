"""Bring our copy of a project up to date. Webhooks are never a source of data."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf

from labelthrift.labelstudio.api import tasks
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.predictions import count_by_version
from labelthrift.labelstudio.api.projects import RemoteProject, get_project
from labelthrift.labelstudio.api.tasks import RemoteTask, all_task_ids, changed_tasks, tasks_by_id
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.documents import Document
from labelthrift.labelstudio.renames import in_force, renames_between
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.project_ordering import own_ordering
from labelthrift.live.task_reader import TaskReader
from labelthrift.live.their_predictions import wanted_name
from labelthrift.store import jobs
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Bookmark
from labelthrift.store.revisions import Before
from labelthrift.store.tables import Project, StoredAnnotation

log = logging.getLogger(__name__)

# Each reading overlaps the last by this much, because a change is dated before it is committed.
OVERLAP_SECONDS = 5
# A large project is first ordered from this many tasks, so that nobody waits for the rest.
FIRST_TASKS = 500
# It is ordered again after each this many seconds of reading.
SLICE_SECONDS = 20


class Sync:
    """Reads a project's tasks from Label Studio into our copy."""

    def __init__(
        self,
        studio: Studio,
        remote: RemoteProject,
        store: ProjectStore,
        project: Project,
        schema: Schema,
    ) -> None:
        """Prepare to read the project's tasks by this schema, with the renames seen so far."""
        self.studio = studio
        self.remote = remote
        self.store = store
        self.schema = schema
        self.mirror = store.mirror
        self._project = project
        self.renames = dict(project.renames or {})  # all that were ever seen
        ordering = own_ordering(project, remote.ordering)
        # The given spans of the model that the editor shows come first.
        shown = wanted_name(project.options, ordering, schema.job) or ordering.model_version
        files = TextFiles(studio, remote.id)
        learn_from = project.options.learn_from
        self.tasks = TaskReader(schema, files, shown, in_force(self.renames, schema), learn_from)
        self._dates: dict[int, float] = {}  # of the tasks that have been read

    def catch_up(
        self, last: Bookmark | None, foreign: dict[str, int], searched: str, may_pause: bool
    ) -> Bookmark:
        """Read what has changed, then compare the totals, since deletions show only there.

        With `may_pause`, a long reading is left unfinished for the next call.
        """
        since = self.studio.now - OVERLAP_SECONDS
        renames = dict(self.tasks.renames)
        new = Bookmark(
            since, self.schema, searched=searched, renames=renames, learn_from=self.tasks.learn_from
        )
        if self.schema.given:
            new = replace(new, shown_version=self.tasks.shown_version, foreign_predictions=foreign)
        may_pause = may_pause and self.remote.tasks > tasks.PAGE_SIZE

        # Read everything after a new config or imported predictions, which change no task's date.
        if last is None or _what_is_read(last) != _what_is_read(new):
            if paused := self._read_all(replace(new, unfinished_after=0), 0 if may_pause else inf):
                return paused
            unhinted = self._unhinted(foreign)
        else:
            paused = None
            if last.unfinished_after is not None:
                paused = self._read_all(last, SLICE_SECONDS if may_pause else inf)
            # New work needs the predictions that it started from, so this spares a request.
            for page in changed_tasks(
                self.studio, self.remote.id, last.since, with_predictions=True
            ):
                self.keep(page, self.fetched(page))
            if paused:
                self.store.save_bookmark(paused := replace(paused, since=since))
                return paused
            # Totals that differ mean deletions. If dropping those does not help, read everything.
            if not self._adds_up():
                self.mirror.keep_only(all_task_ids(self.studio, self.remote.id))
            unhinted = last.unhinted
            if (
                self._lacks_hints(foreign, unhinted)
                or self._has_gone_back(last)
                or not self._adds_up()
            ):
                self._read_all(replace(new, unfinished_after=0))
                unhinted = self._unhinted(foreign)
        newest = max(
            self._dates.items(), key=lambda dated: dated[1], default=last.newest if last else None
        )
        new = replace(new, newest=newest if self.remote.tasks else None, unhinted=max(unhinted, 0))
        self.store.save_bookmark(new)
        return new

    def save_renames(self) -> bool:
        """Store the renames that were seen. Returns whether labels must now be read otherwise."""
        if self.renames != (self._project.renames or {}):
            self._project.renames = dict(self.renames)
            self.store.save(renames=self.renames)
        return in_force(self.renames, self.schema) != self.tasks.renames

    def fetched(self, page: Sequence[RemoteTask]) -> dict[str, Document]:
        """Give the documents that we have already read from these tasks' files, by address."""
        return self.mirror.fetched([task.id for task in page]) if self.schema.from_files else {}

    def keep(self, page: Sequence[RemoteTask], fetched: Mapping[str, Document]) -> set[int]:
        """Put these tasks into our copy, and return those whose text or labels have changed."""
        read = [self.tasks.read(task, fetched) for task in page]
        rows = [task.row(self.remote.id) for task in read]
        annotations = [row for task in read for row in task.annotation_rows(self.remote.id)]
        before = self.mirror.replace(rows, annotations)
        self._dates |= {task.id: task.updated_at for task in page}
        self.look_for_renames(before, annotations)
        return before.edited(rows) | before.worked_on(annotations)

    def look_for_renames(self, before: Before, annotations: Sequence[StoredAnnotation]) -> None:
        """Note the labels that were renamed in bulk, by comparing annotations with our copy.

        Only a bulk rename leaves an annotation's date as it was. A person's edit is none.
        """
        results = {(old.id, old.updated_at): old.result for old in before.annotations}
        for new in annotations:
            old_result = results.get((new.id, new.updated_at), new.result)
            if old_result != new.result:
                self.renames |= renames_between(old_result, new.result)

    @property
    def reads_predictions(self) -> bool:
        """Whether tasks must be fetched with their predictions, for given spans or hints."""
        return bool(self.schema.given or self.tasks.learn_from)

    def _read_all(self, bookmark: Bookmark, seconds: float = inf) -> Bookmark | None:
        """Read all tasks after the bookmark into our copy, and drop those that are gone.

        The bookmark is saved with each page, so that a reading can go on from there. It is returned
        if the `seconds` ran out, and otherwise None is. With 0 seconds, only a short first page is
        read.
        """
        after = bookmark.unfinished_after or 0
        total = self.remote.tasks
        log.info("Reading all %d tasks%s", total, f", after task {after}" if after else "")
        deadline = time.monotonic() + seconds
        size = None if seconds else min(FIRST_TASKS, tasks.PAGE_SIZE)
        for page in changed_tasks(
            self.studio, self.remote.id, None, self.reads_predictions, after, size
        ):
            self.keep(page, {})
            self.mirror.keep_only({task.id for task in page}, after, page[-1].id)
            after = page[-1].id
            self.store.save_bookmark(bookmark := replace(bookmark, unfinished_after=after))
            self.store.save(activity=f"Read {self.mirror.tasks_up_to(after):,} of {total:,} tasks.")
            if time.monotonic() >= deadline:
                return bookmark
        self.mirror.keep_only(set(), after)
        self.store.save_bookmark(replace(bookmark, unfinished_after=None))
        # A job that ran during the reading had no whole copy, and did nothing.
        jobs.request_again(self.store.database, self.store.id)
        return None

    def _unhinted(self, versions: Mapping[str, int]) -> int:
        """Count how many more predictions the model to learn from has than we have hints."""
        version = self.tasks.learn_from
        return versions.get(version, 0) - self.mirror.count_hinted() if version else 0

    def _lacks_hints(self, versions: Mapping[str, int], usual: int) -> bool:
        """Whether predictions were imported or deleted. Some may be newer than their count."""
        if (unhinted := self._unhinted(versions)) < 0:
            return self._unhinted(count_by_version(self.studio, self.remote.id)) < 0
        return unhinted > usual

    def _has_gone_back(self, last: Bookmark) -> bool:
        """Whether the latest change that we saw is undone, as by a restore of Label Studio."""
        if last.newest is None:
            return False
        task, changed_at = last.newest
        if task not in self._dates:
            for in_studio in tasks_by_id(self.studio, self.remote.id, [task]):
                self._dates[task] = in_studio.updated_at
        return self._dates.get(task, 0.0) < changed_at

    def _adds_up(self) -> bool:
        """Whether our copy has as many tasks and annotations as Label Studio has."""
        before = self.remote
        count, annotations = self.mirror.counts()
        if (count, annotations) == (before.tasks, before.annotations):
            return True
        after = get_project(self.studio, before.id)  # people went on working while we read
        return before.tasks <= count <= after.tasks and (
            before.annotations <= annotations <= after.annotations
        )


def _what_is_read(bookmark: Bookmark) -> object:
    """Pick the parts of a bookmark whose change means that all tasks must be read again."""
    predictions = bookmark.shown_version, bookmark.foreign_predictions, bookmark.learn_from
    return bookmark.schema, predictions, bookmark.renames
