"""Turn webhooks, commands and the timer into jobs."""

import time
from contextlib import suppress
from functools import partial
from threading import Lock

from labelthrift.core.errors import LabelthriftError
from labelthrift.jobs.runners import make_runner
from labelthrift.jobs.watch import Glance, Repeating
from labelthrift.settings import Settings
from labelthrift.store import jobs, server
from labelthrift.store.database import Database, JobKind
from labelthrift.store.tables import Job

POLL_SECONDS = 0.2
PAUSE_AFTER_FAILURE = 2
# Anybody may send a webhook. For one that names no project, or past this many ids, Label Studio is
# asked what has changed, at most once in so many seconds.
MOST_WOKEN = 1000
LEAST_SECONDS_BETWEEN_GLANCES = 3


class Scheduler:
    """Threads that start the due jobs, beat, look for changes and finish purges."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._runner = make_runner(settings, database)
        self._to_wake: set[int] | None = None  # None is all, which also catches up after a restart
        self._guard = Lock()
        self._problem: str | None = None
        self._ticks = Repeating(POLL_SECONDS, self._tick)
        self._beats = Repeating(server.HEARTBEAT_SECONDS, self._beat)
        self._glances = Repeating(
            jobs.TIMER_SECONDS, Glance(settings, database), LEAST_SECONDS_BETWEEN_GLANCES
        )
        scrubs = Repeating(jobs.TIMER_SECONDS, partial(server.finish_scrub, database))
        self._threads = self._ticks, self._beats, self._glances, scrubs

    def start(self) -> None:
        """Start the threads, after a first heartbeat that the first page can count on."""
        with suppress(LabelthriftError):
            server.beat(self._database, None)
        for thread in self._threads:
            thread.start()

    def wake(self, project_id: int | None) -> None:
        """Ask for a round of this project. With None, ask Label Studio which have changed.

        It touches only memory, because Label Studio calls webhooks inside an annotator's Submit.
        """
        with self._guard:
            # `_to_wake` is None while the next tick is to wake every project anyway.
            is_full = len(self._to_wake or ()) >= MOST_WOKEN
            if project_id is None or is_full:
                self._glances.hurry()
            elif self._to_wake is not None:
                self._to_wake.add(project_id)
        self._ticks.hurry()

    def stop(self) -> None:
        """Stop the threads and the runner, and record that no server is running."""
        for thread in self._threads:
            thread.stop()
        self._ticks.join()
        self._beats.join()
        self._runner.stop()
        server.fall_silent(self._database)

    def _beat(self) -> None:
        """Record that the server is alive, and whether anything holds its jobs up."""
        self._problem = self._runner.problem()
        server.beat(self._database, self._problem)

    def _tick(self) -> None:
        """Ask for the rounds that webhooks have called for, and start all jobs that are due."""
        with self._guard:
            to_wake = self._to_wake
            self._to_wake = set()
        try:
            # None stands for every project, and an empty set for none.
            if to_wake is None or to_wake:
                jobs.wake(self._database, to_wake)
            due = jobs.due(self._database)
            # While Redis or the workers are missing, only rounds are queued.
            for kind in [JobKind.ROUND] if self._problem else JobKind:
                self._start(kind, [job for job in due if job.kind == kind])
        except Exception:
            with self._guard:  # the webhooks that were just taken must not get lost
                self._to_wake = None
            time.sleep(PAUSE_AFTER_FAILURE)
            raise

    def _start(self, kind: JobKind, due: list[Job]) -> None:
        """Hand the due jobs that are not running to the runner, and note since when they wait."""
        waiting = [job for job in due if not self._database.is_locked(job.project_id, kind)]
        if newly := [job.project_id for job in waiting if job.waiting_since is None]:
            jobs.note_waiting(self._database, kind, newly)
        self._runner.start(kind, [job.project_id for job in waiting])
