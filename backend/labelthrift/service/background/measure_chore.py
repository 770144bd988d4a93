"""The chore that measures F1, the saving and the team. It needs only the database."""

import logging
import os
import time
from dataclasses import replace

from labelthrift.engine.measures.measure import measure
from labelthrift.engine.measures.records import Measurement
from labelthrift.service.actions.status import strategy_history
from labelthrift.service.background import chore
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import Lane
from labelthrift.service.store.projects import ProjectStore

log = logging.getLogger(__name__)

# It fits dozens of models, so it rests for this many times as long as it worked.
REST_FACTOR, LEAST_REST = 4, 5
NICENESS = 10


def run(project_id: int) -> None:
    os.nice(NICENESS)
    chore.run_slow(project_id, Lane.MEASURE, _measure)


def measured(settings: Settings, store: ProjectStore) -> Measurement | None:
    project = store.get()
    snapshot = Snapshot.stored(settings, store, project)
    if snapshot is None:
        return None
    switches = [(it.at.timestamp(), it.strategy) for it in strategy_history(store, project.job)]
    pool = snapshot.pool()
    state, since = (
        store.progress().state,
        project.recheck_tab.since if project.recheck_tab else None,
    )
    annotations, beyond = snapshot.usable(pool), snapshot.window.beyond
    figures = measure(pool, annotations, snapshot.settings, state, switches, since, beyond)
    return replace(figures, measured_at=time.time())


def measure_now(settings: Settings, store: ProjectStore) -> Measurement:
    """For a command, which should not wait for a worker."""
    if figures := measured(settings, store):
        store.history.save_measurement(figures)
    return store.history.measurement()


def _measure(settings: Settings, store: ProjectStore) -> float:
    started = time.process_time()
    figures = measured(settings, store)
    if figures is None:  # a round is reading the project, and will ask again afterwards
        return LEAST_REST
    store.history.save_measurement(figures)
    project = store.get()
    if project.options.hand_over:
        chores.request(store.database, store.id, Lane.FINISH)
    if project.recheck_tab:
        schedule.wake(store.database, [store.id])  # a round brings it up to date
    seconds = time.process_time() - started
    log.debug("Measured on %d controls, %.1f s", figures.controls, seconds)
    return max(REST_FACTOR * seconds, LEAST_REST)
