"""The job that measures F1, the saving and the team. It needs only the database."""

import logging
import os
import time

from labelthrift.service.actions.measuring import measured
from labelthrift.service.background import chore
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.projects import ProjectStore

log = logging.getLogger(__name__)

# It fits dozens of models, so it rests for this many times as long as it worked.
REST_FACTOR, LEAST_REST = 4, 5
NICENESS = 10


def run(project_id: int) -> None:
    os.nice(NICENESS)
    chore.run_slow(project_id, JobKind.MEASURE, _measure)


def _measure(settings: Settings, store: ProjectStore) -> float:
    started = time.process_time()
    figures = measured(settings, store)
    if figures is None:  # it is being read or encoded, and a round will ask again afterwards
        return LEAST_REST
    store.history.save_measurement(figures)
    project = store.get()
    if project.options.hand_over:
        chores.request(store.database, store.id, JobKind.FINISH)
    if project.recheck_tab:
        schedule.wake(store.database, [store.id])  # a round brings it up to date
    seconds = time.process_time() - started
    log.debug("Measured on %d controls, %.1f s", figures.controls, seconds)
    return max(REST_FACTOR * seconds, LEAST_REST)
