"""Look for changes that raise no event and leave no date, such as bulk edits of labels or data.

Each look compares the next few tasks, and the next few annotated ones, with our copy. A bulk edit
touches many, so one that differs has the whole project read again.
"""

import logging
import random
import time
from dataclasses import replace

from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.api.tasks import tasks_after, tasks_by_id
from labelthrift.live.sync import Sync
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Recount
from labelthrift.store.tables import Project

log = logging.getLogger(__name__)

# A round looks if the last look is this old.
RECOUNT_SECONDS = 25
TASKS_PER_LOOK = 100
# So many files that could not be fetched are tried again in each look.
FILES_PER_LOOK = 20


def recount(studio: Studio, remote: RemoteProject, store: ProjectStore, project: Project) -> None:
    """Compare the next few tasks with our copy, if a look is due, and save how far it came."""
    bookmark = project.bookmark
    last = project.recount or Recount(time.time())
    if bookmark is None or time.time() - last.at < RECOUNT_SECONDS:
        if project.recount is None:
            store.save(recount=last)
        return
    sync = Sync(studio, remote, store, project, bookmark.schema)
    next_tasks = tasks_after(studio, project.id, last.after_task, TASKS_PER_LOOK)
    annotated = []
    if remote.tasks > TASKS_PER_LOOK:
        annotated = tasks_after(
            studio, project.id, last.after_annotated, TASKS_PER_LOOK, annotated=True
        )
    # A file that could not be fetched may be there now.
    unfetched = sync.mirror.unfetched()
    retried = tasks_by_id(
        studio, project.id, random.sample(unfetched, min(len(unfetched), FILES_PER_LOOK))
    )
    page = list({task.id: task for task in (*next_tasks, *annotated, *retried)}.values())
    changed = sync.keep(page, sync.fetched(page))
    sync.save_renames()
    # The round has read whatever is dated, apart from work that came in since it began.
    _, newest_date = bookmark.newest or (0, 0)
    undated = {task.id for task in page if task.updated_at <= newest_date}.difference(unfetched)
    if changed & undated and len(page) < remote.tasks:
        log.info("Tasks or annotations were changed in bulk")
        store.save_bookmark(replace(bookmark, unfinished_after=0))
    if changed:
        store.wake()
    # A short page was the last one, so the next look starts again from the first task.
    next_starts = (
        looked_at[-1].id if len(looked_at) == TASKS_PER_LOOK else 0
        for looked_at in (next_tasks, annotated)
    )
    store.save(recount=Recount(time.time(), *next_starts))
