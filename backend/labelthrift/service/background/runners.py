"""Where jobs run: in RQ workers, or in subprocesses of the server."""

import multiprocessing
import time
from contextlib import suppress
from importlib import import_module
from multiprocessing.process import BaseProcess
from typing import Protocol
from uuid import uuid4

from joblib import cpu_count
from redis import Redis, RedisError
from rq import Queue

from labelthrift.core.errors import LabelthriftError
from labelthrift.service.machine import MAY_FORK
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import JobKind

# The module whose `run` does each kind of job. They are named and not imported, because only
# the processes that run jobs should pay for loading them.
CHORE_MODULES = {lane: f"{__package__}.{lane}_chore" for lane in JobKind}
# RQ's default of 180 s would kill the first round of a large project.
JOB_TIMEOUT_SECONDS = 6 * 3600
FAILED_JOB_SECONDS = 24 * 3600
REDIS_TIMEOUT_SECONDS = 5
# How long a round may go on after a stop. Docker kills a container after ten seconds.
ROUND_GRACE_SECONDS = 6
# Workers renew this key to show that they are alive. RQ's own list of workers keeps a killed one
# for minutes, and loses the live ones when Redis is flushed.
WORKER_ALIVE_KEY = "labelthrift:worker-alive"
WORKER_SHOWS_EVERY = 5
NO_WORKER = "No worker is running. Start one with `labelthrift worker`, on the server's REDIS_URL."


class Runner(Protocol):
    def start(self, lane: JobKind, project_ids: list[int]) -> None:
        """Start a job for each project that has none waiting."""

    def problem(self) -> str | None:
        """What holds jobs up."""

    def stop(self) -> None: ...


class LocalRunner:
    """A crash in a job takes only its own process down."""

    def __init__(self) -> None:
        self._context = (
            multiprocessing.get_context("forkserver")
            if MAY_FORK
            else multiprocessing.get_context("spawn")
        )
        self._context.set_forkserver_preload(list(CHORE_MODULES.values()))
        self._running: dict[JobKind, dict[int, BaseProcess]] = {lane: {} for lane in JobKind}

    def start(self, lane: JobKind, project_ids: list[int]) -> None:
        running = {key: child for key, child in self._running[lane].items() if child.is_alive()}
        self._running[lane] = running
        # At least two, so that one long job does not hold up every other project.
        most = (
            1 if lane in (JobKind.MEASURE, JobKind.ENCODE, JobKind.FINISH) else max(2, cpu_count())
        )
        for project_id in project_ids:
            if project_id not in running and len(running) < most:
                child = self._context.Process(
                    target=run_chore, args=(lane, project_id), daemon=True
                )
                child.start()
                running[project_id] = child

    def problem(self) -> None:
        return None

    def stop(self) -> None:
        """Rounds get a moment to finish. Any job that is cut short is tried again later."""
        deadline = time.monotonic() + ROUND_GRACE_SECONDS
        for child in self._running[JobKind.ROUND].values():
            child.join(max(deadline - time.monotonic(), 0))
        for running in self._running.values():
            for child in running.values():
                child.terminate()
                child.join()


class RqRunner:
    def __init__(self, settings: Settings) -> None:
        self._redis = open_redis(settings, REDIS_TIMEOUT_SECONDS)
        self._queues = {lane: Queue(queue_name(lane), connection=self._redis) for lane in JobKind}

    def start(self, lane: JobKind, project_ids: list[int]) -> None:
        if not project_ids:
            return
        queue = self._queues[lane]
        with suppress(RedisError):  # `problem` reports it, and the project stays due
            waiting = queue.get_job_ids()
            for project_id in project_ids:
                # Never a fixed id: RQ would mix the new job up with the record of the last one.
                prefix = f"project-{project_id}-"
                if not any(job_id.startswith(prefix) for job_id in waiting):
                    queue.enqueue(
                        f"{CHORE_MODULES[lane]}.run",
                        project_id,
                        job_id=prefix + uuid4().hex,
                        job_timeout=JOB_TIMEOUT_SECONDS,
                        result_ttl=0,
                        failure_ttl=FAILED_JOB_SECONDS,
                    )

    def problem(self) -> str | None:
        try:
            return None if self._redis.exists(WORKER_ALIVE_KEY) else NO_WORKER
        except RedisError as error:
            return redis_advice(error)

    def stop(self) -> None:
        self._redis.close()


def make_runner(settings: Settings) -> Runner:
    return RqRunner(settings) if settings.redis_url else LocalRunner()


def queue_name(lane: JobKind) -> str:
    return "labelthrift" if lane is JobKind.ROUND else f"labelthrift-{lane}"


def open_redis(settings: Settings, timeout: float | None = None) -> Redis:
    if settings.redis_url is None:
        raise LabelthriftError(
            "REDIS_URL is not set. Set it to the same Redis as for `labelthrift serve`. Without "
            "Redis the server runs the rounds itself, and needs no worker."
        )
    try:
        return Redis.from_url(
            settings.redis_url.get_secret_value(),
            socket_connect_timeout=REDIS_TIMEOUT_SECONDS,
            socket_timeout=timeout,
        )
    except ValueError:
        raise LabelthriftError(
            "REDIS_URL is not understood. Write it as redis://HOST:6379/0."
        ) from None


def redis_advice(error: RedisError) -> str:
    return f"Redis does not answer ({error}). Check that it is running, and check REDIS_URL."


def run_chore(lane: JobKind, project_id: int) -> None:
    import_module(CHORE_MODULES[lane]).run(project_id)
