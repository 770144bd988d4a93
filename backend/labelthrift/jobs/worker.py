"""A worker has a process for each kind of job, so that a slow job never holds up a round.

Rounds run one after another in their process, which keeps the projects' states. It waits for Label
Studio half of the time, so a *relief* process joins in when rounds pile up. Each slow job runs in a
fork, which gives its memory back. RQ's pool starts any of these processes again if it ends.
"""

import logging
import multiprocessing
import os
import signal
import time
from contextlib import suppress
from types import FrameType
from typing import Any

from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker, Worker
from rq.exceptions import StopRequested
from rq.job import Job
from rq.worker import BaseWorker, WorkerStatus
from rq.worker_pool import WorkerPool

from labelthrift.core.machine import MAY_FORK
from labelthrift.jobs.runners import (
    REDIS_TIMEOUT_SECONDS,
    ROUND_GRACE_SECONDS,
    WORKER_ALIVE_KEY,
    WORKER_SHOWS_EVERY,
    check_redis,
    open_redis,
    queue_name,
)
from labelthrift.jobs.running import NICENESS, preload
from labelthrift.jobs.warm_states import forget_idle
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import Database, JobKind

log = logging.getLogger(__name__)

PAUSE_BEFORE_RESTART = 2
LONGEST_REDIS_PAUSE = 5.0
# An idle worker looks up 15 s more often than this. RQ's default is seven minutes.
WORKER_TTL = WORKER_SHOWS_EVERY + 15
RELIEF = "relief"
KIND_OF_PROCESS = {kind.value: kind for kind in JobKind} | {RELIEF: JobKind.ROUND}
# The relief takes a round only while at least this many are waiting. In a quiet worker it would
# only hold a second copy of each project.
BACKLOG = 2
# It counts the waiting rounds this often.
RELIEF_POLL_SECONDS = 0.25
PROCESSES: Any = multiprocessing.get_context("fork" if MAY_FORK else "spawn")


def run_worker(settings: Settings) -> None:
    """Run a process for each kind of job, until the worker is told to stop."""
    check_redis(settings)
    preload()
    log.info("The worker is waiting for rounds.")
    _Pool(settings).start(logging_level="WARNING")


class _Pool(WorkerPool):
    """RQ's pool, with one kind of job for each process, and a deadline for stopping."""

    def __init__(self, settings: Settings) -> None:
        super().__init__([], open_redis(settings, REDIS_TIMEOUT_SECONDS), len(KIND_OF_PROCESS))
        self.settings = settings
        # For each process, the project whose job is running, or else 0.
        self.running: dict[str, Any] = {}

    def get_worker_process(self, *_: Any, **__: Any) -> Any:
        """Make one of the processes that are missing. RQ calls this to fill the pool."""
        served = {worker.process.name for worker in self.worker_dict.values()}
        name = next(name for name in KIND_OF_PROCESS if name not in served)
        running = self.running[name] = PROCESSES.RawValue("q", 0)
        return PROCESSES.Process(target=_work, name=name, args=(self.settings, name, running))

    def check_workers(self, respawn: bool = True) -> None:
        """Restart the processes that have ended, and show in Redis that a worker is alive."""
        super().check_workers(respawn)
        with suppress(RedisError):
            self.connection.set(WORKER_ALIVE_KEY, os.getpid(), ex=3 * WORKER_SHOWS_EVERY)

    def stop_workers(self) -> None:
        """Give a round a moment to finish. A job that is cut short goes to the next worker."""
        begun = {name: project.value for name, project in self.running.items()}
        deadline = time.monotonic() + ROUND_GRACE_SECONDS
        super().stop_workers()  # type: ignore[no-untyped-call]
        for worker in self.worker_dict.values():
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.process.kill()
        for name, project_id in begun.items():
            if project_id:
                jobs.note_stopped(Database(self.settings), project_id, KIND_OF_PROCESS[name])


class _Watched(BaseWorker):
    """An RQ worker that tells the pool which project it works on, and ends with the pool."""

    max_connection_wait_time = LONGEST_REDIS_PAUSE
    running: Any

    def execute_job(self, job: Job, queue: Queue) -> None:
        """Run a job, and meanwhile let the pool see which project it is for."""
        # The job's arguments are those of `run_job`: the kind, and the project's id.
        self.running.value = job.args[1]
        super().execute_job(job, queue)
        self.running.value = 0

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        """Between jobs, stop if the pool's process has been killed."""
        pool = PROCESSES.parent_process()
        if os.getppid() != pool.pid and self.get_state() == WorkerStatus.IDLE:
            raise StopRequested
        super().heartbeat(timeout, pipeline)
        forget_idle()

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """Stop, and first kill the fork that is running a slow job. RQ calls that a horse."""
        if horse := getattr(self, "horse_pid", 0):
            with suppress(ProcessLookupError):
                os.kill(horse, signal.SIGKILL)
        super().request_stop(signum, frame)  # type: ignore[no-untyped-call]

    def request_force_stop(self, signum: int, frame: FrameType | None) -> None:
        """Ignore a second signal, since Ctrl-C reaches this process twice."""


class _Forking(_Watched, Worker):
    """A worker that runs each job in a fork, which gives its memory back."""


class _Warm(_Watched, SimpleWorker):
    """A worker that runs the jobs in its own process, which keeps the projects' states."""


class _Relief(_Warm):
    """A worker that asks for a round only while several are waiting."""

    def dequeue_job_and_maintain_ttl(self, *args: Any, **keywords: Any) -> Any:
        with suppress(RedisError):  # RQ's own loop waits for Redis to come back.
            self.set_state(WorkerStatus.IDLE)
            while self.queues[0].count < BACKLOG:
                self.heartbeat()
                time.sleep(RELIEF_POLL_SECONDS)
        return super().dequeue_job_and_maintain_ttl(*args, **keywords)


def _work(settings: Settings, name: str, running: Any) -> None:
    """Run the jobs of one process, until told to stop or until Redis fails."""
    kind = KIND_OF_PROCESS[name]
    for stop in (signal.SIGINT, signal.SIGTERM):  # a fork has inherited the pool's handlers
        signal.signal(stop, signal.SIG_DFL)
    settings.start_logging()
    # The relief's priority is one step lower, so that the usual process of rounds comes first.
    os.nice(NICENESS[kind] + (name == RELIEF))
    preload()
    try:
        usual = _Forking if MAY_FORK and kind is not JobKind.ROUND else _Warm
        worker = (_Relief if name == RELIEF else usual)(
            [queue_name(kind)],
            connection=open_redis(settings),
            worker_ttl=WORKER_TTL,
            job_monitoring_interval=WORKER_SHOWS_EVERY,
        )
        worker.running = running
        worker.work(logging_level="INFO" if settings.log_level == "DEBUG" else "WARNING")
    except RedisError:
        log.warning("The worker for %s jobs lost Redis, and is starting again.", kind)
        time.sleep(PAUSE_BEFORE_RESTART)
