"""Where jobs run: in RQ workers, or in subprocesses of the server."""

import multiprocessing
import os
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from uuid import uuid4

from redis import Redis, RedisError
from rq import Queue

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.machine import MAY_FORK
from labelthrift.jobs.running import JOB_MODULES, NICENESS, preload, run_job
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import Database, JobKind

# RQ's default of 180 s would kill the first round of a large project.
JOB_TIMEOUT_SECONDS = 6 * 3600
FAILED_JOB_SECONDS = 24 * 3600
REDIS_TIMEOUT_SECONDS = 5
# How long a round may go on after a stop. Docker kills a container after ten seconds.
ROUND_GRACE_SECONDS = 6
# Without Redis, rounds and refits get two processes, so that a long one holds up no other project.
LOCAL_PROCESSES = dict.fromkeys(JobKind, 1) | {JobKind.ROUND: 2, JobKind.REFIT: 2}
# Workers renew this key to show that they are alive. RQ's own list of workers keeps a killed one
# for minutes, and loses the live ones when Redis is flushed.
WORKER_ALIVE_KEY = "labelthrift:worker-alive"
WORKER_SHOWS_EVERY = 5
NO_WORKER = "No worker is running. Start one with `labelthrift worker`, on the server's REDIS_URL."


class _Subprocess:
    """A process that runs one slow job, or round after round. A crash takes only it down."""

    def __init__(self, kind: JobKind, project_id: int) -> None:
        """Start the process, and give it the job of its first project."""
        context = multiprocessing.get_context("forkserver" if MAY_FORK else "spawn")
        context.set_forkserver_preload(list(JOB_MODULES.values()))
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(kind, theirs), daemon=True)  # type: ignore[attr-defined]
        self.process.start()
        theirs.close()
        self.give(project_id)

    def give(self, project_id: int) -> None:
        """Have the process run the job of this project."""
        self.project_id = project_id
        self._is_busy = True
        with suppress(OSError):  # if it has just died, the job stays due
            self._pipe.send(project_id)

    def is_busy(self, wait: float = 0) -> bool:
        """Whether the job is still running, after waiting up to `wait` seconds for its end."""
        if self._is_busy and self._pipe.poll(wait):
            # The process sends False when its job is done. If it has died instead, the read fails
            # and the job still counts as running, until the process is found dead and replaced.
            with suppress(EOFError, OSError):
                self._is_busy = self._pipe.recv()
        return self._is_busy


def _serve(kind: JobKind, pipe: Connection) -> None:
    """Run the job of each project whose id comes through the pipe.

    A process for rounds goes on waiting for the next id. Any other ends after one job.
    """
    from labelthrift.jobs.warm_states import forget_idle

    os.nice(NICENESS[kind])
    preload()
    with suppress(EOFError, OSError, KeyboardInterrupt):  # the server has gone
        while True:
            while not pipe.poll(WORKER_SHOWS_EVERY):
                forget_idle()
            run_job(kind, pipe.recv())
            if kind is not JobKind.ROUND:  # its memory goes back to the machine
                return
            pipe.send(False)  # It is no longer busy.


class LocalRunner:
    """Runs jobs in subprocesses of the server, where there is no Redis."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._children: dict[JobKind, list[_Subprocess]] = {kind: [] for kind in JobKind}

    def start(self, kind: JobKind, project_ids: list[int]) -> None:
        """Start a job for each project that has none, in this order, while there is room."""
        children = [child for child in self._children[kind] if child.process.is_alive()]
        self._children[kind] = children
        for project_id in project_ids:
            idle = [child for child in children if not child.is_busy()]
            if any(child.project_id == project_id and child not in idle for child in children):
                continue
            if idle:  # the one that ran the project last still has its state
                max(idle, key=lambda child: child.project_id == project_id).give(project_id)
            elif len(children) < LOCAL_PROCESSES[kind]:
                children.append(_Subprocess(kind, project_id))

    def problem(self) -> None:
        """Report nothing, since no Redis or worker can hold these jobs up."""

    def stop(self) -> None:
        """End the processes.

        Rounds get a moment to finish. Any job that is cut short is tried again later.
        """
        deadline = time.monotonic() + ROUND_GRACE_SECONDS
        for kind, children in self._children.items():
            for child in (child for child in children if child.process.is_alive()):
                grace = max(deadline - time.monotonic(), 0) if kind is JobKind.ROUND else 0
                is_cut_short = child.is_busy(grace)
                child.process.terminate()
                child.process.join()
                if is_cut_short:
                    jobs.note_stopped(self._database, child.project_id, kind)


class RqRunner:
    """Puts jobs into RQ's queues, for workers to run."""

    def __init__(self, settings: Settings) -> None:
        self._redis = open_redis(settings, REDIS_TIMEOUT_SECONDS)
        self._queues = {kind: Queue(queue_name(kind), connection=self._redis) for kind in JobKind}

    def start(self, kind: JobKind, project_ids: list[int]) -> None:
        """Queue a job for each project that has none waiting, in this order."""
        if not project_ids:
            return
        queue = self._queues[kind]
        with suppress(RedisError):  # `problem` reports it, and the project stays due
            waiting = queue.get_job_ids()
            for project_id in project_ids:
                # Never a fixed id: RQ would mix the new job up with the record of the last one.
                prefix = f"project-{project_id}-"
                if not any(job_id.startswith(prefix) for job_id in waiting):
                    queue.enqueue(
                        run_job,
                        kind.value,
                        project_id,
                        job_id=prefix + uuid4().hex,
                        job_timeout=JOB_TIMEOUT_SECONDS,
                        result_ttl=0,
                        failure_ttl=FAILED_JOB_SECONDS,
                    )

    def problem(self) -> str | None:
        """What holds jobs up, if anything does."""
        try:
            return None if self._redis.exists(WORKER_ALIVE_KEY) else NO_WORKER
        except RedisError as error:
            return redis_advice(error)

    def stop(self) -> None:
        self._redis.close()


def make_runner(settings: Settings, database: Database) -> RqRunner | LocalRunner:
    """Choose where jobs run: in RQ workers if there is a Redis, and else in subprocesses."""
    return RqRunner(settings) if settings.redis_url else LocalRunner(database)


def queue_name(kind: JobKind) -> str:
    return f"labelthrift-{kind}"


def open_redis(settings: Settings, timeout: float | None = None) -> Redis:
    """Make a client for REDIS_URL, which must be set. It connects only when it is first used."""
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


def check_redis(settings: Settings) -> None:
    """Raise an error with advice unless Redis answers."""
    try:
        open_redis(settings, REDIS_TIMEOUT_SECONDS).ping()
    except RedisError as error:
        raise LabelthriftError(redis_advice(error)) from None


def redis_advice(error: RedisError) -> str:
    return f"Redis does not answer ({error}). Check that it is running, and check REDIS_URL."
