"""The job that fits a large project's CRF, while rounds go on with the last one."""

import logging
import os
import time

from labelthrift.jobs import running
from labelthrift.live.modelling import Modelling
from labelthrift.live.snapshot import Snapshot
from labelthrift.settings import Settings
from labelthrift.store import schedule
from labelthrift.store.database import Lane
from labelthrift.store.projects import ProjectStore

log = logging.getLogger(__name__)

NICENESS = 5


def run(project_id: int) -> None:
    os.nice(NICENESS)
    running.run_chore(project_id, Lane.REFIT, _refit)


def _refit(settings: Settings, store: ProjectStore) -> float:
    started = time.time()
    snapshot = Snapshot.stored(settings, store, store.get())
    if snapshot and (modelling := Modelling(store, snapshot)).version != snapshot.version:
        pool = snapshot.pool()
        learned = modelling.refit(pool, snapshot.usable(pool), store.progress().state, started)
        log.info("Fitted on %d annotations, %.1f s", learned.annotations, time.time() - started)
    schedule.wake(store.database, [store.id])
    return 0
