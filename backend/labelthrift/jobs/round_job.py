"""The job that keeps a project's queues in order."""

import gc
import time

from labelthrift.core import logs
from labelthrift.core.language import ENGLISH
from labelthrift.core.questions import TaskType
from labelthrift.features.recipe import Recipe
from labelthrift.jobs.running import note_failure
from labelthrift.jobs.warm_states import warm_state
from labelthrift.labelstudio.api.client import open_studio, preload_sdk
from labelthrift.labelstudio.api.connection import AskedToWaitError
from labelthrift.labelstudio.api.projects import ProjectMissingError
from labelthrift.live.round import run_live_round
from labelthrift.managing.connection import adopt, check_link
from labelthrift.managing.disconnection import sweep_leftovers
from labelthrift.options import OFF
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Job, Project

# Load the slow libraries now, so that no annotator waits for them.
preload_sdk()
Recipe.installed(TaskType.SPANS, ENGLISH).tokenizer().preload()
gc.freeze()  # or the garbage collector would go through all of them again and again


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Run one round of the project, record how it ended, and set the timer for the next."""
    if (project := store.find()) is None:
        jobs.finish(store.database, begun)
        return
    logs.about(project.id, f"round {project.report.round + 1}")
    if begun.attempts > 1 and project.error is None:
        store.history.note_failure(JobKind.ROUND, "A round was killed before it finished.")
    try:
        _round(settings, store, project)
    except ProjectMissingError as error:  # no timer is set, so its rounds stop
        store.note_round_ended(project, note_failure(store, JobKind.ROUND, error))
        jobs.finish(store.database, begun)
    except AskedToWaitError as error:
        jobs.set_columns(
            store.database, store.id, JobKind.ROUND, not_before=time.time() + error.seconds
        )
        raise
    else:
        store.note_round_ended(project)
        after = store.find() or project
        if after.link and after.options.llm and after.options.strategy != OFF:
            store.request(JobKind.LLM)
        if after.link and after.split_from:  # The documents' project has no webhook of ours.
            store.request(JobKind.SPLIT)
        timer_at = jobs.next_timer(store.database, after.report.finished_at)
        jobs.finish(store.database, begun, timer_at=timer_at if after.link else after.sweep_at)
    finally:
        store.save(activity=None)


def _round(settings: Settings, store: ProjectStore, project: Project) -> None:
    """Order a connected project. For any other, delete what we left there or adopt it, if due."""
    with open_studio(settings) as studio:
        if project.link is None:
            if project.sweep_at and project.sweep_at <= time.time():
                sweep_leftovers(studio, store)
            if project.adopt:
                adopt(studio, store, project)
            return
        try:
            with warm_state(store, settings.pool_cache(store.id)) as state:
                run_live_round(studio, project, state)
        except ProjectMissingError:
            raise
        except Exception:  # deleting the backend must disconnect a project whose rounds fail, too
            check_link(settings, studio, store, project.link)
            raise
        check_link(settings, studio, store, project.link)
