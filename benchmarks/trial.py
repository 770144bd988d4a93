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

from benchmarks import pools
from benchmarks.pools import Sentence
from tests.support.deployment import Deployment, RedisServer, descendants, wait_for
from tests.support.studio_api import Project, StudioApi, region

IMPORTED_LETTERS = 2_000_000
LONGEST_WAIT = 3600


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

    waits: list[float]  # from each Submit to an order that has learned it
    cpu: float  # for one Submit: the server, the worker, Redis and our database


class Trial:
    def __init__(self, backend: Deployment, database: psycopg.Connection) -> None:
        self.backend, self.database = backend, database

    def connect(self, project: Project, encoder: str) -> float:
        """Seconds until the first order."""
        started = time.monotonic()
        flags = "--backend-url", self.backend.url, "--language", pools.LANGUAGE
        self.backend.run("connect", "--project", project.id, *flags, "--encoder", encoder)
        wait_for(lambda: self.report(project)["phase"] == "ordering", "an order", LONGEST_WAIT)
        return time.monotonic() - started

    def report(self, project: Project) -> dict:
        query = "SELECT report::json FROM projects WHERE id = %s"
        return self.database.execute(query, [project.id]).fetchone()[0]

    def status(self, project: Project) -> dict:
        command = [self.backend.program, "status", "--project", str(project.id), "--json"]
        return json.loads(subprocess.check_output(command, env=self.backend.env))

    def settle(self, project: Project, **expected: object) -> None:
        """Wait until all that Label Studio has is encoded and learned."""
        count = project.settings()["total_annotations_number"]
        expected |= {"up_to_date": True, "encoding": False, "annotations_seen": count}

        def is_settled() -> bool:
            is_learned = self.report(project)["annotations_seen"] == count
            return is_learned and expected.items() <= self.status(project).items()

        wait_for(is_settled, expected, LONGEST_WAIT, pause=10)

    def submit(self, project: Project) -> float:
        """Seconds from Label Studio's answer until our queue comes from a model that knows it."""
        count = self.report(project)["annotations_seen"] + 1
        project.submit(project.next_task())
        started = time.monotonic()
        wait_for(lambda: self.report(project)["annotations_seen"] == count, "it", pause=0.02)
        return time.monotonic() - started

    def submits(self, project: Project, count: int, pause: float) -> Submits:
        cpu = self._cpu_seconds()
        waits = []
        for _ in range(count):
            waits.append(self.submit(project))
            time.sleep(pause)
        return Submits(waits, (self._cpu_seconds() - cpu) / count)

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
        roots = self.backend.server.pid, self.backend.worker.pid, int(_stat(own)[1])
        ticks = 0
        for pid in {each for root in roots for each in (root, *descendants(root))} - {own}:
            with suppress(OSError):
                ticks += sum(map(int, _stat(pid)[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK") + self._redis_seconds()

    def _redis_seconds(self) -> float:
        used = Redis.from_url(self.backend.variables["REDIS_URL"]).info("cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]


@contextmanager
def running_trial(studio: StudioApi, folder: Path, url: str, **variables: str) -> Iterator[Trial]:
    """A server and one worker."""
    own = Path(mkdtemp(dir=folder))
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(own))
        backend = Deployment(studio, own, REDIS_URL=redis.url, DATABASE_URL=url, **variables)
        stack.enter_context(backend).serve().start_worker()
        wait_for(lambda: "waiting for rounds" in backend.log.read_text(), "the worker")
        yield Trial(backend, stack.enter_context(psycopg.connect(url, autocommit=True)))


def _stat(pid: int) -> list[str]:
    """The fields after the process's name."""
    return _proc(pid, "stat").rpartition(")")[2].split()


def _proc(pid: int, name: str) -> str:
    return Path(f"/proc/{pid}/{name}").read_text()
