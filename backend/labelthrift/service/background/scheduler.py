"""Turn webhooks, commands and the timer into jobs."""

import logging
import time
from contextlib import suppress
from functools import partial
from threading import Event, Lock, Thread

from labelthrift.core.errors import LabelthriftError
from labelthrift.service.background.runners import make_runner
from labelthrift.service.background.watch import Glance, Repeating
from labelthrift.service.settings import Settings
from labelthrift.service.store import jobs, server
from labelthrift.service.store.database import Database, JobKind

log = logging.getLogger(__name__)
POLL_SECONDS = 0.2
PAUSE_AFTER_FAILURE = 2
# Anybody may send a webhook. For one that names no project, or past this many ids, Label Studio is
# asked what has changed, at most once in so many seconds.
MOST_WOKEN = 1000
LEAST_SECONDS_BETWEEN_GLANCES = 3


class Scheduler(Thread):
    def __init__(self, settings: Settings, database: Database) -> None:
        super().__init__(name="scheduler", daemon=True)
        self._database = database
        self._runner = make_runner(settings, database)
        self._woken: set[int] | None = None  # None is all, which also catches up after a restart
        self._guard = Lock()
        self._nudged = Event()
        self._stopping = False
        self._problem: str | None = None
        self._beats = Repeating(server.HEARTBEAT_SECONDS, self._beat)
        self._glances = Repeating(
            jobs.TIMER_SECONDS, Glance(settings, database), LEAST_SECONDS_BETWEEN_GLANCES
        )
        self._scrubs = Repeating(jobs.TIMER_SECONDS, partial(server.finish_scrub, database))

    def start(self) -> None:
        """The first heartbeat is there before the first page is served."""
        with suppress(LabelthriftError):
            server.beat(self._database, None)
        self._beats.start()
        self._glances.start()
        self._scrubs.start()
        super().start()

    def wake(self, project_id: int | None) -> None:
        """Touches only memory, because Label Studio calls webhooks inside an annotator's Submit."""
        with self._guard:
            if project_id is None or len(self._woken or ()) >= MOST_WOKEN:
                self._glances.hurry()
            elif self._woken is not None:
                self._woken.add(project_id)
        self._nudged.set()

    def stop(self) -> None:
        self._stopping = True
        self._nudged.set()
        for each in (self._glances, self._scrubs, self._beats):
            each.stop()
        self.join()
        self._beats.join()
        self._runner.stop()
        server.fall_silent(self._database)

    def run(self) -> None:
        while not self._stopping:
            self._nudged.clear()
            try:
                self._tick()
            except Exception as error:
                is_known = isinstance(error, LabelthriftError)
                log.error("Rounds could not be started. %s", error, exc_info=not is_known)
                with self._guard:
                    self._woken = None
                time.sleep(PAUSE_AFTER_FAILURE)
            self._nudged.wait(POLL_SECONDS)

    def _beat(self) -> None:
        self._problem = self._runner.problem()
        server.beat(self._database, self._problem)

    def _tick(self) -> None:
        with self._guard:
            woken, self._woken = self._woken, set()
        if woken is None or woken:
            jobs.wake(self._database, woken)
        due = jobs.due(self._database)
        for kind in [JobKind.ROUND] if self._problem else JobKind:
            waiting = [
                job
                for job in due
                if job.kind == kind and not self._database.is_locked(job.project_id, kind)
            ]
            if newly := [job.project_id for job in waiting if job.waiting_since is None]:
                jobs.note_waiting(self._database, kind, newly)
            self._runner.start(kind, [job.project_id for job in waiting])
