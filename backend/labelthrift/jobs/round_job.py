"""The job that RQ workers and local subprocesses run."""

import logging
import time

from threadpoolctl import threadpool_limits

from labelthrift.errors import LabelthriftError
from labelthrift.jobs.connection import adopt, check_link
from labelthrift.jobs.live_round import LiveRound
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.schedule import TIMER_SECONDS, begin_round
from labelthrift.store.tables import Project
from labelthrift.studio.client import open_studio, preload_sdk
from labelthrift.studio.projects import ProjectMissingError

log = logging.getLogger(__name__)
# Long enough to outlast somebody who only tests the lock.
LOCK_WAIT_SECONDS = 1

# A worker imports this module once and forks for each job, which then has nothing left to import.
preload_sdk()
# A round's matrices are narrow. More threads would only take cores from other rounds.
threadpool_limits(1)


def run(project_id: int) -> None:
    """Does nothing unless a round is due and none is running, so it is always safe to start."""
    settings = Settings.load()
    settings.start_logging()
    store = ProjectStore(Database(settings), project_id)
    with store.database.lock(project_id, LOCK_WAIT_SECONDS) as acquired:
        project = begin_round(store.database, project_id) if acquired else None
        if project is not None:
            _attempt(settings, store, project)
        elif store.find() is None:
            log.warning(
                "Project %d is not in the database %s. Give this worker the server's MODEL_DIR "
                "and DATABASE_URL.",
                *(project_id, store.database.name),
            )


def _attempt(settings: Settings, store: ProjectStore, project: Project) -> None:
    try:
        with open_studio(settings) as studio:
            if project.link is None:
                adopt(studio, store, project)
            else:
                live_round = LiveRound(settings, studio, store, project)
                try:
                    live_round.run()
                finally:
                    # Also after a failure, so that deleting the backend always disconnects.
                    check_link(studio, store, project.link)
    except ProjectMissingError as error:
        log.warning("Project %d: %s", project.id, error)
        store.update(error=str(error), done=project.wanted, wake_at=None)
    except LabelthriftError as error:
        log.warning("Project %d: %s", project.id, error)
        store.update(error=str(error))
    except Exception as error:
        log.exception("Project %d: the round failed", project.id)
        store.update(
            error=f"The round failed with {type(error).__name__}, and will be tried again. The log "
            "of the worker or the server has the details."
        )
    else:
        wake_at = time.time() + TIMER_SECONDS
        store.update(error=None, done=project.wanted, attempts=0, retry_at=0.0, wake_at=wake_at)
    finally:
        if project.adopt:
            store.update(adopt=False)
