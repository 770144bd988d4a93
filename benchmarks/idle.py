"""What connected projects cost while nobody works."""

import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import Corpora
from labelthrift.demo.sentences import generate
from labelthrift.store.jobs import IDLE_AFTER_SECONDS, next_timer
from tests.support.deployment import Deployment, RedisServer, descendants
from tests.support.rows import set_columns, set_job
from tests.support.studio_api import Project, StudioApi
from tests.support.studio_server import StudioServer

PROJECTS, TASKS, SECONDS = 100, 20, 180


def measure(_: Corpora) -> str:
    with (
        TemporaryDirectory() as folder,
        StudioServer(Path(folder)) as server,
        RedisServer(Path(folder)) as redis,
        Deployment(server, Path(folder), REDIS_URL=redis.url) as backend,
    ):
        studio = StudioApi(server)
        backend.start_worker().serve()
        projects = [studio.new_project(generate(TASKS)) for _ in range(PROJECTS)]
        for project in projects:
            backend.connect(project)
            _make_idle(backend, project, 1)
        for place, project in enumerate(projects):
            backend.settled(project, measuring=False)
            _make_idle(backend, project, (place + 0.5) / PROJECTS)
        time.sleep(SECONDS / 4)
        before = _cpu_seconds(backend)
        time.sleep(SECONDS)
        share = (_cpu_seconds(backend) - before) / SECONDS
        assert all(backend.status(each)["state"] != "error" for each in projects)
    return f"The server and a worker took {share:.1%} of one core, for {PROJECTS} projects."


def _make_idle(backend: Deployment, project: Project, part_left: float) -> None:
    """As if it had long been idle, with this part of the wait for its next round still to go."""
    store, now = backend.store(project), time.time()
    with store.database.lock(project.id, wait=None):
        set_columns(store, report=replace(store.get().report, finished_at=now - IDLE_AFTER_SECONDS))
        set_job(store, timer_at=now + part_left * (next_timer(store.database, None) - now))


def _cpu_seconds(backend: Deployment) -> float:
    """With those of the children that have ended."""
    roots, ticks = (backend.server.pid, backend.worker.pid), 0
    for pid in (each for root in roots for each in (root, *descendants(root))):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
