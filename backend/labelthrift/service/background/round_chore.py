"""The job that keeps a project's queues in order."""

import gc
import logging
import time

from labelthrift.core import logs
from labelthrift.core.language import ENGLISH
from labelthrift.core.questions import TaskType
from labelthrift.engine.features.recipe import Recipe
from labelthrift.labelstudio.api.client import open_studio, preload_sdk
from labelthrift.labelstudio.api.connection import AskedToWaitError
from labelthrift.labelstudio.api.projects import ProjectMissingError
from labelthrift.service.actions.connection import adopt, check_link
from labelthrift.service.actions.disconnection import sweep_leftovers
from labelthrift.service.background import chore
from labelthrift.service.live.round import run_live_round
from labelthrift.service.live.visit import Visit
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.schedule import begin_round, next_timer
from labelthrift.service.store.tables import Project

log = logging.getLogger(__name__)

# Load the slow libraries now. A worker imports this once, and then forks for each job.
preload_sdk()
Recipe.installed(TaskType.SPANS, ENGLISH).tokenizer().preload()
chore.limit_threads()
gc.freeze()  # or each round's garbage collector would go through all of them, and copy their pages


def run(project_id: int) -> None:
    """Does nothing unless a round is due and none is running, so it is always safe to start."""
    settings, store = chore.open_store(project_id)
    with chore.alone(store, JobKind.ROUND) as acquired:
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
    logs.about(project.id, f"round {project.report.round + 1}")
    if project.attempts > 1 and project.error is None:
        store.history.note_failure(JobKind.ROUND, "A round was killed before it finished.")
    try:
        with chore.scratch_folder(settings, store, JobKind.ROUND), open_studio(settings) as studio:
            if project.link is None:
                if project.sweep_at and project.sweep_at <= time.time():
                    sweep_leftovers(studio, store)
                if project.adopt:
                    adopt(studio, store, project)
            else:
                visit = Visit(settings, studio, store, project)
                try:
                    run_live_round(visit)
                finally:
                    # Check after a failure too, so that deleting the backend always disconnects.
                    check_link(settings, studio, store, project.link)
    except Exception as error:
        message = chore.note_failure(store, JobKind.ROUND, error)
        store.fail_round(project, message, try_again=not isinstance(error, ProjectMissingError))
        if isinstance(error, AskedToWaitError):
            store.wait(error.seconds)
    else:
        store.finish_round(project, wake_at=next_timer(store.database, store.id))
    finally:
        store.note_activity(None)
