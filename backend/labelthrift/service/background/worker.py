"""An RQ worker for each lane, so that a slow job never holds up a round."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.process import BaseProcess
from threading import Thread
from types import FrameType

from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SpawnWorker, Worker
from rq.exceptions import StopRequested
from rq.job import Job
from rq.worker import WorkerStatus

from labelthrift.core.errors import LabelthriftError
from labelthrift.service.background.runners import (
    CHORE_MODULES,
    WORKER_ALIVE_KEY,
    WORKER_SHOWS_EVERY,
    open_redis,
    queue_name,
    redis_advice,
    run_chore,
)
from labelthrift.service.machine import MAY_FORK
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import JobKind

log = logging.getLogger(__name__)

PAUSE_BEFORE_RESTART = 2
CHILD_GRACE_SECONDS = 3
LONGEST_REDIS_PAUSE = 5.0
# An idle worker shows itself 15 s more often than this. RQ's default is seven minutes.
WORKER_TTL = WORKER_SHOWS_EVERY + 15


def run_worker(settings: Settings) -> None:
    """Rounds are taken in this process, and each other lane in a child."""
    try:
        open_redis(settings).ping()
    except RedisError as error:
        raise LabelthriftError(redis_advice(error)) from None
    for module in CHORE_MODULES.values() if MAY_FORK else ():
        import_module(module)  # once here, and not in the fork of every job
    children: dict[JobKind, BaseProcess] = {}

    def keep_children() -> None:
        for lane in set(JobKind) - {JobKind.ROUND}:
            if lane not in children or not children[lane].is_alive():
                way = (
                    multiprocessing.get_context("fork")
                    if MAY_FORK
                    else multiprocessing.get_context("spawn")
                )
                children[lane] = way.Process(target=_work_as_child, args=(settings, lane))
                children[lane].start()

    try:
        keep_children()
        log.info("The worker is waiting for rounds.")
        _work(settings, JobKind.ROUND, keep_children)
    finally:
        for child in children.values():
            child.terminate()
        for child in children.values():
            child.join(CHILD_GRACE_SECONDS)
            child.kill()


class _QueuedChore(Job):
    """Runs the job of the queue that it waited in, whatever function it names.

    It may have been queued before an upgrade, by a release whose modules had other paths.
    """

    @property
    def func(self) -> Callable[[int], None]:
        return partial(run_chore, next(lane for lane in JobKind if queue_name(lane) == self.origin))


class _LaneWorker(Worker):
    job_class = _QueuedChore
    max_connection_wait_time = LONGEST_REDIS_PAUSE
    lane = JobKind.ROUND
    before_job: Callable[[], None]
    told_to_stop = False

    def execute_job(self, job: Job, queue: Queue) -> None:
        self.before_job()
        super().execute_job(job, queue)

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        # Ask again to stop. RQ raises this in a signal handler, where it can get lost.
        if self.told_to_stop and self.get_state() == WorkerStatus.IDLE:
            raise StopRequested
        super().heartbeat(timeout, pipeline)
        if self.lane is JobKind.ROUND:
            self.connection.set(WORKER_ALIVE_KEY, self.name, ex=3 * WORKER_SHOWS_EVERY)

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """Let a round finish, but kill a slow job, which the next worker starts again."""
        self.told_to_stop = True
        if self.lane is not JobKind.ROUND and self.horse_pid:
            with suppress(ProcessLookupError):
                os.kill(self.horse_pid, signal.SIGKILL)
        super().request_stop(signum, frame)  # type: ignore[no-untyped-call]


class _SpawningLaneWorker(_LaneWorker, SpawnWorker):
    """Starts a new Python for each job, which costs seconds."""


def _work(settings: Settings, lane: JobKind, before_job: Callable[[], None] = lambda: None) -> None:
    """RQ gives up when Redis is flushed or goes away during a job, so it is started again."""
    level = "INFO" if settings.log_level == "DEBUG" else "WARNING"
    while True:
        worker = None
        with suppress(RedisError):
            connection = open_redis(settings)
            worker = (_LaneWorker if MAY_FORK else _SpawningLaneWorker)(
                [queue_name(lane)],
                connection=connection,
                worker_ttl=WORKER_TTL,
                job_monitoring_interval=WORKER_SHOWS_EVERY,
            )
            worker.lane, worker.before_job = lane, before_job
            worker.work(logging_level=level)
        if worker and worker.told_to_stop:
            return
        log.warning("The worker for %s jobs lost Redis, and is starting again.", lane)
        _stop_at_once_on_signals()
        time.sleep(PAUSE_BEFORE_RESTART)


def _work_as_child(settings: Settings, lane: JobKind) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            while os.getppid() == parent.pid:
                time.sleep(1)
            os.kill(os.getpid(), signal.SIGTERM)

    settings.start_logging()
    _stop_at_once_on_signals()
    Thread(target=end_with_parent, daemon=True).start()
    _work(settings, lane)


def _stop_at_once_on_signals() -> None:
    def leave(*_: object) -> None:
        raise SystemExit

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, leave)
