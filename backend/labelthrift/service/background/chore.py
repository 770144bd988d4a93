"""What every kind of job does before and after its work."""

import errno
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from threadpoolctl import threadpool_limits

from labelthrift.core import logs
from labelthrift.core.errors import LabelthriftError
from labelthrift.service.machine import disk_advice
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores
from labelthrift.service.store.database import Database, JobKind
from labelthrift.service.store.projects import ProjectStore

log = logging.getLogger(__name__)

# How long to wait for the lock. `status` takes it for a moment, to see whether a job is running.
LOCK_WAIT_SECONDS = 1


def limit_threads() -> None:
    """Use one thread for matrices. Ours are narrow, so more would only slow other jobs."""
    threadpool_limits(1)


def open_store(project_id: int) -> tuple[Settings, ProjectStore]:
    settings = Settings.load()
    settings.start_logging()
    return settings, ProjectStore(Database(settings), project_id)


def alone(store: ProjectStore, lane: JobKind) -> AbstractContextManager[bool]:
    """Yields whether this is the project's only job of its kind."""
    return store.database.lock(store.id, LOCK_WAIT_SECONDS, lane)


@contextmanager
def scratch_folder(settings: Settings, store: ProjectStore, lane: JobKind) -> Iterator[None]:
    """It has a fixed name, so that the next job clears a killed one's files."""
    scratch = settings.scratch(store.id) / lane
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch.mkdir(parents=True)
    tempfile.tempdir = str(scratch)
    try:
        yield
    finally:
        tempfile.tempdir = None
        shutil.rmtree(scratch, ignore_errors=True)


def run_slow(
    project_id: int, lane: JobKind, work: Callable[[Settings, ProjectStore], float]
) -> None:
    """`work` returns how many seconds to leave before the next job of its kind."""
    settings, store = open_store(project_id)
    logs.about(project_id, f"{lane} job")
    with alone(store, lane) as acquired:
        if acquired and (chore := chores.begin(store.database, project_id, lane)):
            try:
                with scratch_folder(settings, store, lane):
                    chores.finish(store.database, chore, rest=work(settings, store))
            except Exception as error:
                note_failure(store, lane, error)


def note_failure(store: ProjectStore, lane: JobKind, error: Exception) -> str:
    """Log it, list it for the manager, and return their message."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = LabelthriftError(disk_advice(store.database.folder))
    if isinstance(error, LabelthriftError):
        message = str(error)
        log.warning("%s", message)
    else:
        log.error("It failed", exc_info=error)
        message = (
            f"The {lane} job failed with {type(error).__name__}, and will be tried again. The log "
            "of the worker or the server has the details."
        )
    store.history.note_failure(lane, message)
    return message
