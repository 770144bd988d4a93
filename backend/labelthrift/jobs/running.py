"""Run one job of any kind: take its lock, note that it began, and report its failure."""

import errno
import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from labelthrift.core import logs
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.machine import disk_advice
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import Database, JobKind
from labelthrift.store.projects import ProjectStore

log = logging.getLogger(__name__)

# The module whose `run` does each kind of job. They are named and not imported, because only the
# processes that run jobs should pay for loading them.
JOB_MODULES = {kind: f"{__package__}.{kind}_job" for kind in JobKind}
# Rounds come first on a busy machine, because annotators wait for them.
NICENESS = dict.fromkeys(JobKind, 10) | {JobKind.ROUND: 0, JobKind.REFIT: 5}
# How long to wait for the lock. `status` takes it for a moment, to see whether a job is running.
LOCK_WAIT_SECONDS = 1


def preload() -> None:
    """Import every kind of job ahead of time. Our matrices are too narrow to gain by threads."""
    for module in JOB_MODULES.values():
        import_module(module)
    threadpool_limits(1)


def run_job(kind_name: str, project_id: int) -> None:
    """Run the job if it is due and is not running. So it is always safe to call."""
    kind = JobKind(kind_name)
    settings = Settings.load()
    settings.start_logging()
    logs.about(project_id, f"{kind} job")
    store = ProjectStore(_database(settings), project_id)
    try:
        # Any number of workers may encode at once, because they claim their texts in the database.
        if kind is JobKind.ENCODE:
            _run_if_due(settings, store, kind)
            return
        with store.database.lock(project_id, LOCK_WAIT_SECONDS, kind) as acquired:
            if acquired:
                _run_if_due(settings, store, kind)
    finally:
        store.database.engine.dispose()  # a backup may be put in its place before the next job


def _run_if_due(settings: Settings, store: ProjectStore, kind: JobKind) -> None:
    """Run the job if it is due, and record its failure if it raises."""
    if begun := jobs.begin(store.database, store.id, kind):
        try:
            with (
                nullcontext()
                if kind is JobKind.ENCODE
                else _scratch_folder(settings.scratch(store.id) / kind)
            ):
                import_module(JOB_MODULES[kind]).run(settings, store, begun)
        except Exception as error:
            message = note_failure(store, kind, error)
            if kind is JobKind.ROUND:
                store.save(error=message)
    elif store.find() is None:
        log.warning(
            "Project %d is not in the database %s. Give this worker the server's MODEL_DIR "
            "and DATABASE_URL.",
            store.id,
            store.database.name,
        )


def note_failure(store: ProjectStore, kind: JobKind, error: Exception) -> str:
    """Log a job's failure, list it for the manager, and return the message that they get."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = LabelthriftError(disk_advice(store.database.folder))
    if isinstance(error, LabelthriftError):
        message = str(error)
        log.warning("%s", message)
    else:
        log.error("It failed", exc_info=error)
        message = (
            f"The {kind} job failed with {type(error).__name__}, and will be tried again. The log "
            "of the worker or the server has the details."
        )
    store.history.note_failure(kind, message)
    return message


@contextmanager
def _scratch_folder(scratch: Path) -> Iterator[None]:
    """Give the job a temporary folder. Its name is fixed, so the next job clears a killed one's."""
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
    scratch.mkdir(parents=True)
    tempfile.tempdir = str(scratch)
    try:
        yield
    finally:
        tempfile.tempdir = None
        shutil.rmtree(scratch, ignore_errors=True)


# A process keeps its engine, which keeps the statements that it has compiled.
_database = cache(partial(Database, pooled=True))
