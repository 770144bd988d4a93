"""Remove everything that labelthrift holds of a project."""

import logging
import shutil
from contextlib import ExitStack

from labelthrift.settings import Settings
from labelthrift.store import server
from labelthrift.store.database import JobKind
from labelthrift.store.pool_cache import delete_pool
from labelthrift.store.projects import ProjectStore

log = logging.getLogger(__name__)


def has_cache(settings: Settings, project_id: int) -> bool:
    """Whether any file of the project's pool is on this disk."""
    cache = settings.pool_cache(project_id)
    return any(cache.parent.glob(f"{cache.stem}.*"))


def purge(settings: Settings, store: ProjectStore) -> list[str]:
    """Delete the project's rows and files, and clear its texts from the database's files.

    Returns warnings. A job that is running is waited for, since it would write again.
    """
    database = store.database
    with ExitStack() as locks:
        for kind in JobKind:
            if database.is_locked(store.id, kind):
                log.info("Waiting for the %s job to end", kind)
            locks.enter_context(database.lock(store.id, wait=None, kind=kind))
        project = store.find()
        store.erase()
        if (
            project and project.sweep_at
        ):  # only its number stays, until our last predictions are gone
            store.ensure()
            store.sweep_later(project.sweep_at)
        delete_pool(settings.pool_cache(store.id))
        shutil.rmtree(settings.scratch(store.id), ignore_errors=True)
    if server.scrub(database):
        return []
    return [
        "Another program is reading the database, so deleted text is still in its files. "
        "`labelthrift serve` clears them within a minute of that program's end."
    ]
