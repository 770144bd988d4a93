"""labelthrift on PostgreSQL and RQ, watched from outside."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import psycopg
from redis import Redis

import labelthrift
from benchmarks import pools
from benchmarks.kept import OTHER_CHECKOUT, ROOT
from benchmarks.pools import Sentence
from tests.support.deployment import Deployment, RedisServer, children, descendants, wait_for
from tests.support.studio_api import Project, StudioApi, region

IMPORTED_LETTERS = 2_000_000
LONGEST_WAIT = 3600
# This lets the measure job run at once. Between two runs it rests for up to a quarter of an hour.
HURRY_MEASURE_JOB = "UPDATE jobs SET not_before = 0 WHERE kind = 'measure'"


class Imported(Project):
    """A sentence with spans to learn from comes with its annotation."""

    annotated = False

    def task(self, sentence: Sentence) -> dict[str, object]:
        result = [region(sentence.text, it.start, it.end, it.label) for it in sentence.spans]
        annotation = {"result": result, "lead_time": sentence.seconds}
        return {"data": {"text": sentence.text}, "annotations": [annotation] * self.annotated}

    def fill(self, sentences: list[Sentence], annotated: bool) -> list[int]:
        self.annotated = annotated
        size = IMPORTED_LETTERS // int(np.mean([len(each.text) for each in sentences]))
        parts = (sentences[first : first + size] for first in range(0, len(sentences), size))
        return [task for part in parts for task in self.add(part)]


@dataclass(frozen=True)
class Submits:
    """In seconds."""

    waits: list[float]  # from each Submit to an order that has seen it
    own: list[float]  # the same, less the CPU that Label Studio and its database took meanwhile
    cpu: float  # for one Submit: the server, the worker, Redis and our database


class Trial:
    def __init__(
        self, backend: Deployment, database: psycopg.Connection, studio_pids: list[int]
    ) -> None:
        self.backend = backend
        self.database = database
        self.studio_pids = studio_pids

    def connect(self, project: Project, encoder: str) -> float:
        """Seconds until the first order."""
        started = time.monotonic()
        flags = "--backend-url", self.backend.url, "--language", pools.LANGUAGE
        output(self.backend, project, "connect", *flags, "--encoder", encoder)
        wait_for(lambda: self.report(project)["phase"] == "ordering", "an order", LONGEST_WAIT)
        return time.monotonic() - started

    def report(self, project: Project) -> dict:
        query = "SELECT report::json FROM projects WHERE id = %s"
        return self.database.execute(query, [project.id]).fetchone()[0]

    def settle(self, project: Project, **expected: object) -> None:
        """Wait until all that Label Studio has is encoded and learned."""
        count = project.settings()["total_annotations_number"]
        expected |= {"up_to_date": True, "encoding": False, "annotations_seen": count}

        def is_settled() -> bool:
            is_learned = self.report(project)["annotations_seen"] == count
            return is_learned and expected.items() <= status(self.backend, project).items()

        measuring = expected.pop("measuring", None)
        wait_for(is_settled, expected, LONGEST_WAIT, pause=10)
        if measuring is not None:
            self.database.execute(HURRY_MEASURE_JOB)
            wait_for(
                lambda: not status(self.backend, project)["measuring"],
                "figures",
                LONGEST_WAIT,
                pause=5,
            )

    def submit(self, project: Project) -> tuple[float, float]:
        """Seconds from a Submit's answer until our queue follows it, and our share of those."""
        count = self.report(project)["annotations_seen"] + 1
        project.submit(project.next_task())
        started = time.monotonic()
        in_studio = _cpu_of(self.studio_pids)
        wait_for(lambda: self.report(project)["annotations_seen"] == count, "it", pause=0.02)
        seconds = time.monotonic() - started
        return seconds, seconds - (_cpu_of(self.studio_pids) - in_studio)

    def submits(self, project: Project, count: int, pause: float) -> Submits:
        cpu = self._cpu_seconds()
        waits = []
        for _ in range(count):
            waits.append(self.submit(project))
            time.sleep(pause)
        return Submits(*map(list, zip(*waits, strict=True)), (self._cpu_seconds() - cpu) / count)

    def worker_gib(self) -> float:
        """Of all its processes. A page that several of them share counts once."""
        total = 0
        for pid in (self.backend.worker.pid, *descendants(self.backend.worker.pid)):
            with suppress(OSError, TypeError):
                total += int(re.search(r"Pss: +(\d+)", _proc(pid, "smaps_rollup"))[1])
        return total / 2**20

    def _cpu_seconds(self) -> float:
        """It leaves out our own connection, which polls the database."""
        own = self.database.info.backend_pid
        roots = [self.backend.server.pid, self.backend.worker.pid, postmaster_of(self.database)]
        return _cpu_of(roots) - _cpu_of([own]) + self._redis_seconds()

    def _redis_seconds(self) -> float:
        used = Redis.from_url(self.backend.variables["REDIS_URL"]).info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]


@contextmanager
def running_trial(
    studio: StudioApi, studio_pids: list[int], folder: Path, url: str, **variables: str
) -> Iterator[Trial]:
    """A server and one worker. `studio_pids` are those of Label Studio and of its database."""
    own = Path(mkdtemp(dir=folder))
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(own))
        backend = Deployment(studio, own, REDIS_URL=redis.url, DATABASE_URL=url, **variables)
        stack.enter_context(backend).serve().start_worker()
        wait_for(lambda: "waiting for rounds" in backend.log.read_text(), "the worker")
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        yield Trial(backend, database, studio_pids)


def output(backend: Deployment, project: Project, *arguments: str, timeout: float = 300) -> bytes:
    """Run a command in a process of its own, as a user does. It may be another checkout's."""
    command = [backend.program, *arguments, "--project", str(project.id)]
    return subprocess.check_output(command, env=backend.env, cwd=backend.folder, timeout=timeout)


def status(backend: Deployment, project: Project) -> dict:
    return json.loads(output(backend, project, "status", "--json"))


def sources() -> dict[str, dict[str, str]]:
    """Give the variables that run this source, and the checkout that BENCHMARK_AGAINST names."""
    folders = {"This source": Path(labelthrift.__file__).parents[1]}
    if OTHER_CHECKOUT:
        folders["The other checkout"] = (ROOT / OTHER_CHECKOUT).resolve()
    # An installed package has its bytecode, so a checkout must be allowed to write its own.
    return {
        name: {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
        for name, folder in folders.items()
    }


def postmaster_of(database: psycopg.Connection) -> int:
    return int(_stat(database.info.backend_pid)[1])


def studio_pid() -> int:
    """Find the Label Studio that this process has started."""
    (pid,) = (pid for pid in children(os.getpid()) if "bin/label-studio" in _proc(pid, "cmdline"))
    return pid


def _cpu_of(roots: list[int]) -> float:
    """Add up the CPU seconds of these processes, and of all that they have started."""
    ticks = 0
    for pid in {pid for root in roots for pid in (root, *descendants(root))}:
        with suppress(OSError):
            ticks += sum(map(int, _stat(pid)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _stat(pid: int) -> list[str]:
    """The fields after the process's name."""
    return _proc(pid, "stat").rpartition(")")[2].split()


def _proc(pid: int, name: str) -> str:
    return Path(f"/proc/{pid}/{name}").read_text()
