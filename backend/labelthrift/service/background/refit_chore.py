"""The job that makes a large project's full fits, while rounds go on with the last one."""

import logging
import os
import time

from labelthrift.engine.learners.protocol import Refit
from labelthrift.service.background import chore
from labelthrift.service.live.learn import Modelling
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.settings import Settings
from labelthrift.service.store import schedule
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.models import load_stored
from labelthrift.service.store.projects import ProjectStore

log = logging.getLogger(__name__)

NICENESS = 5


def run(project_id: int) -> None:
    os.nice(NICENESS)
    chore.run_slow(project_id, JobKind.REFIT, _refit)


def _refit(settings: Settings, store: ProjectStore) -> float:
    started = time.time()
    # Load the model first. The snapshot is then at least as new as what that model has seen.
    stored = load_stored(store.database, store.id)
    snapshot = Snapshot.stored(settings, store, store.get())
    if snapshot and (modelling := Modelling(store, stored, snapshot)).needs_full_fit:
        pool = snapshot.pool()
        annotations, state = snapshot.usable(pool), store.progress().state
        learned = modelling.refit(pool, annotations, state, started, Refit.FULL)
        log.info("Fitted on %d annotations, %.1f s", learned.annotations, time.time() - started)
    schedule.wake(store.database, [store.id])
    return 0
