"""Look for changes that raise no event and leave no date, such as bulk edits of labels or data.

Each look compares the next few tasks, and the next few annotated ones, with our copy. A bulk edit
touches many, so one that differs has the whole project read again.
"""

import logging
import random
import time
from dataclasses import replace

from labelthrift.labelstudio.api.tasks import tasks_after, tasks_by_id
from labelthrift.service.live.read import keep_renames, sync_of
from labelthrift.service.live.visit import Visit
from labelthrift.service.store import schedule
from labelthrift.service.store.records import Audit

log = logging.getLogger(__name__)

# A round looks if the last look is this old.
AUDIT_SECONDS = 25
TASKS_PER_LOOK, FILES_PER_LOOK = 100, 20


def audit(visit: Visit) -> None:
    project, bookmark = visit.project, visit.project.bookmark
    last = project.audit or Audit(time.time())
    if bookmark is None or time.time() - last.at < AUDIT_SECONDS:
        if project.audit is None:
            visit.store.note_audit(last)
        return
    studio, sync = visit.studio, sync_of(visit, bookmark.schema)
    some = tasks_after(studio, project.id, last.after_task, TASKS_PER_LOOK)
    annotated = []
    if visit.remote.tasks > TASKS_PER_LOOK:
        annotated = tasks_after(studio, project.id, last.after_annotated, TASKS_PER_LOOK, True)
    # A file that could not be fetched may be there now.
    unfetched = visit.mirror.unfetched()
    retried = tasks_by_id(
        studio, project.id, random.sample(unfetched, min(len(unfetched), FILES_PER_LOOK))
    )
    page = list({task.id: task for task in (*some, *annotated, *retried)}.values())
    changed = sync.keep(page, sync.fetched(page))
    keep_renames(visit, sync)
    # The round has read whatever is dated, apart from work that came in since it began.
    undated = {it.id for it in page if it.updated_at <= (bookmark.newest or (0, 0))[1]} - {
        *unfetched
    }
    if changed & undated and len(page) < visit.remote.tasks:
        log.info("Tasks or annotations were changed in bulk")
        visit.store.save_bookmark(replace(bookmark, unfinished_after=0))
    if changed:
        schedule.wake(visit.store.database, [project.id])
    ends = (each[-1].id if len(each) == TASKS_PER_LOOK else 0 for each in (some, annotated))
    visit.store.note_audit(Audit(time.time(), *ends))
