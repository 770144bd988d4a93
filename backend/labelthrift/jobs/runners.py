"""Where rounds run: in RQ workers, or in subprocesses of the server."""

import multiprocessing
import os
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Protocol
from uuid import uuid4

from redis import Redis, RedisError
from rq import Queue, Worker

from labelthrift.errors import LabelthriftError
from labelthrift.settings import Settings

QUEUE_NAME = "labelthrift"
# Named, not imported: the server itself should not load the learners.
JOB_MODULE = "labelthrift.jobs.round_job"
JOB = f"{JOB_MODULE}.run"
# RQ's default of 180 s would kill the first round of a large project.
JOB_TIMEOUT_SECONDS = 6 * 3600
FAILED_JOB_SECONDS = 24 * 3600
REDIS_TIMEOUT_SECONDS = 5


class Runner(Protocol):
    def start(self, project_ids: list[int]) -> str | None:
        """Start a job for each project that has none waiting. Returns what holds jobs up."""

    def stop(self) -> None: ...


class LocalRunner:
    """A crash in a round takes only its own process down."""

    def __init__(self) -> None:
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload([JOB_MODULE])
        self._running: dict[int, BaseProcess] = {}
        # At least two, so that one long first round does not hold up every other project.
        self._most_at_once = max(2, os.cpu_count() or 1)

    def start(self, project_ids: list[int]) -> str | None:
        self._running = {key: job for key, job in self._running.items() if job.is_alive()}
        for project_id in project_ids:
            if project_id not in self._running and len(self._running) < self._most_at_once:
                job = self._context.Process(target=_run_job, args=(project_id,), daemon=True)
                job.start()
                self._running[project_id] = job
        return None

    def stop(self) -> None:
        for job in self._running.values():
            job.terminate()
            job.join()


class RqRunner:
    def __init__(self, settings: Settings) -> None:
        self._queue = Queue(QUEUE_NAME, connection=open_redis(settings, REDIS_TIMEOUT_SECONDS))

    def start(self, project_ids: list[int]) -> str | None:
        if not project_ids:
            return None
        try:
            waiting = self._queue.get_job_ids()
            for project_id in project_ids:
                # Never a fixed id: RQ would mix the new job up with the record of the last one.
                prefix = f"project-{project_id}-"
                if not any(job_id.startswith(prefix) for job_id in waiting):
                    self._queue.enqueue(
                        JOB,
                        project_id,
                        job_id=prefix + uuid4().hex,
                        job_timeout=JOB_TIMEOUT_SECONDS,
                        result_ttl=0,
                        failure_ttl=FAILED_JOB_SECONDS,
                    )
            if not Worker.count(queue=self._queue):
                return "No worker is running. Start one with `labelthrift worker`."
        except RedisError as error:
            return redis_advice(error)
        return None

    def stop(self) -> None:
        self._queue.connection.close()


def make_runner(settings: Settings) -> Runner:
    return RqRunner(settings) if settings.redis_url else LocalRunner()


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


def _run_job(project_id: int) -> None:
    resolve_name(JOB)(project_id)
