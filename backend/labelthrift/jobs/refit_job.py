"""The job that makes a large project's full fits, while rounds go on with the last one."""

import logging
import time

from labelthrift.engine.round import Round
from labelthrift.live.learn import learn_in_job, needs_full_fit
from labelthrift.live.state import ProjectState
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Job

log = logging.getLogger(__name__)


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Make the full fit that rounds have put off, and ask for a round that ranks with it."""
    started = time.time()
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    if state and needs_full_fit(state):
        pool = state.pool()
        this_round = Round(
            pool, state.usable(pool), state.settings, store.progress().state, started
        )
        learned = learn_in_job(state, this_round)
        log.info("Fitted on %d annotations, %.1f s", learned.annotations, time.time() - started)
    store.wake()
    jobs.finish(store.database, begun)
