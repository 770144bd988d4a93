"""Threads beside the scheduler, so that nothing slow in one holds up another."""

import logging
from collections.abc import Callable
from threading import Event, Thread

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.hashing import fingerprint
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.people import members
from labelthrift.labelstudio.api.projects import project_fingerprints
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import Database

log = logging.getLogger(__name__)


class Repeating(Thread):
    """A thread that does one thing again and again, until it is stopped."""

    def __init__(
        self, seconds: float, action: Callable[[], object], least_pause: float = 0
    ) -> None:
        """Run the action every so many seconds.

        `hurry` cuts the pause short, but never below `least_pause`.
        """
        super().__init__(daemon=True)
        self._seconds = seconds
        self._action = action
        self._least_pause = least_pause
        self._stopped = Event()
        self._hurried = Event()

    def hurry(self) -> None:
        """Cut the present pause short, so that the action runs soon."""
        self._hurried.set()

    def stop(self) -> None:
        self._stopped.set()
        self._hurried.set()

    def run(self) -> None:
        """Pause and act in turn until stopped. A failure is logged, and the thread goes on."""
        while not self._stopped.wait(self._least_pause):
            self._hurried.wait(self._seconds - self._least_pause)
            self._hurried.clear()
            try:
                if not self._stopped.is_set():
                    self._action()
            except LabelthriftError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("A regular job of the scheduler failed")


class Glance:
    """Finds the projects that changed without a webhook, with one request for a hundred."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._last: dict[int, str] | None = {}  # None while Label Studio fails

    def __call__(self) -> None:
        """Ask for a round of each project whose fingerprint differs from the last look."""
        try:
            with open_studio(self._settings) as studio:
                projects = project_fingerprints(studio)
                team = fingerprint(sorted(members(studio).items()))  # a newcomer may need a tab
                fingerprints = {
                    project: of_project + team for project, of_project in projects.items()
                }
        except LabelthriftError:
            # Each project's round then reports the cause, and tries again.
            if self._last is not None:
                jobs.wake(self._database, project_ids=None)
            self._last = None
            return
        differing = (self._last or {}).items() ^ fingerprints.items()
        self._last = fingerprints
        jobs.wake(self._database, {project for project, _ in differing})
        jobs.note_unchanged(self._database)
