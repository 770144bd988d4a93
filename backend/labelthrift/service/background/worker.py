"""A worker has a process for each kind of job, so that a slow job never holds up a round.

Rounds run one after another in their process, which keeps the projects' states. Each slow job runs
in a fork, which gives its memory back. The first process only starts the others again if they die.
"""

import logging
import multiprocessing
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from threading import Thread
from types import FrameType
from typing import Any

from redis import RedisError
from redis.client import Pipeline
from rq import Queue, SimpleWorker, Worker
from rq.exceptions import StopRequested
from rq.job import Job
from rq.worker import BaseWorker, WorkerStatus

from labelthrift.core.errors import LabelthriftError
from labelthrift.service.background.runners import (
    REDIS_TIMEOUT_SECONDS,
    ROUND_GRACE_SECONDS,
    WORKER_ALIVE_KEY,
    WORKER_SHOWS_EVERY,
    open_redis,
    queue_name,
    redis_advice,
)
from labelthrift.service.background.running import NICENESS, preload
from labelthrift.service.background.warm_states import forget_idle
from labelthrift.service.machine import MAY_FORK
from labelthrift.service.settings import Settings
from labelthrift.service.store import jobs
from labelthrift.service.store.database import Database, JobKind

log = logging.getLogger(__name__)

PAUSE_BEFORE_RESTART = 2
LONGEST_REDIS_PAUSE = 5.0
# An idle worker looks up 15 s more often than this. RQ's default is seven minutes.
WORKER_TTL = WORKER_SHOWS_EVERY + 15


def run_worker(settings: Settings) -> None:
    redis = open_redis(settings, REDIS_TIMEOUT_SECONDS)
    try:
        redis.ping()
    except RedisError as error:
        raise LabelthriftError(redis_advice(error)) from None
    preload()
    context: Any = multiprocessing.get_context("fork" if MAY_FORK else "spawn")
    children: dict[JobKind, BaseProcess] = {}
    # The project whose job of each kind is running, or else 0.
    running = {kind: context.RawValue("q", 0) for kind in JobKind}
    _stop_at_once_on_signals()
    log.info("The worker is waiting for rounds.")
    try:
        while True:
            for kind in (it for it in JobKind if it not in children or not children[it].is_alive()):
                running[kind].value = 0
                children[kind] = context.Process(target=_work, args=(settings, kind, running[kind]))
                children[kind].start()
            with suppress(RedisError):
                redis.set(WORKER_ALIVE_KEY, os.getpid(), ex=3 * WORKER_SHOWS_EVERY)
            if wait([each.sentinel for each in children.values()], WORKER_SHOWS_EVERY):
                time.sleep(PAUSE_BEFORE_RESTART)
    finally:
        _stop(settings, children, running)


def _stop(
    settings: Settings, children: dict[JobKind, BaseProcess], running: dict[JobKind, Any]
) -> None:
    """A round gets a moment to finish. A job that is cut short goes to the next worker."""
    cut_short = {kind: running[kind].value for kind in children}
    deadline = time.monotonic() + ROUND_GRACE_SECONDS
    for child in children.values():
        child.terminate()
    for kind, child in children.items():
        child.join(max(deadline - time.monotonic(), 0) if kind is JobKind.ROUND or MAY_FORK else 0)
        child.kill()
    cut_short[JobKind.ROUND] = running[JobKind.ROUND].value
    for kind, project_id in cut_short.items():
        if project_id:
            jobs.note_stopped(Database(settings), project_id, kind)


class _Watched(BaseWorker):
    max_connection_wait_time = LONGEST_REDIS_PAUSE
    running: Any
    told_to_stop = False

    def execute_job(self, job: Job, queue: Queue) -> None:
        self.running.value = int(job.id.split("-")[1])
        super().execute_job(job, queue)
        self.running.value = 0

    def heartbeat(self, timeout: int | None = None, pipeline: Pipeline | None = None) -> None:
        # Ask again to stop. RQ raises this in a signal handler, where it can get lost.
        if self.told_to_stop and self.get_state() == WorkerStatus.IDLE:
            raise StopRequested
        super().heartbeat(timeout, pipeline)
        forget_idle()

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        self.told_to_stop = True
        if horse := getattr(self, "horse_pid", 0):
            with suppress(ProcessLookupError):
                os.kill(horse, signal.SIGKILL)
        super().request_stop(signum, frame)  # type: ignore[no-untyped-call]

    def request_force_stop(self, signum: int, frame: FrameType | None) -> None:
        """Ctrl-C reaches this process twice, and the first process sets the deadline."""


class _Forking(_Watched, Worker):
    pass


class _Warm(_Watched, SimpleWorker):
    pass


def _work(settings: Settings, kind: JobKind, running: Any) -> None:
    """RQ gives up when Redis is flushed or goes away during a job, so it is started again."""
    settings.start_logging()
    os.nice(NICENESS[kind])
    preload()
    Thread(target=_end_with_parent, daemon=True).start()
    while True:
        _stop_at_once_on_signals()
        worker = None
        with suppress(RedisError):
            worker = (_Forking if MAY_FORK and kind is not JobKind.ROUND else _Warm)(
                [queue_name(kind)],
                connection=open_redis(settings),
                worker_ttl=WORKER_TTL,
                job_monitoring_interval=WORKER_SHOWS_EVERY,
            )
            worker.running = running
            worker.work(logging_level="INFO" if settings.log_level == "DEBUG" else "WARNING")
        if worker and worker.told_to_stop:
            return
        log.warning("The worker for %s jobs lost Redis, and is starting again.", kind)
        _stop_at_once_on_signals()
        time.sleep(PAUSE_BEFORE_RESTART)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        while os.getppid() == parent.pid:
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)


def _stop_at_once_on_signals() -> None:
    def leave(*_: object) -> None:
        raise SystemExit

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, leave)
