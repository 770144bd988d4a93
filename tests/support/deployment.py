"""labelthrift as real processes, driven through its commands."""

import json
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import cached_property
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest
import redis
from sqlalchemy import select

from labelthrift.cli.main import main
from labelthrift.demo.processes import free_port, running
from labelthrift.jobs.worker import KIND_OF_PROCESS
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.store.database import Database, JobKind
from labelthrift.store.mirror import Mirror
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project
from tests.support.rows import job_of, set_columns, set_job

BIN = Path(sys.executable).parent
PATIENCE_SECONDS = 120
# For tests that are not about the encoder, whose arrival would change the order under them.
PAPERS_METHODS = "--encoder", "none", "--strategy", "papers"


def wait_for(condition, what, seconds=PATIENCE_SECONDS, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, (
            f"Gave up waiting for {what() if callable(what) else what}"
        )
        time.sleep(pause)
    return found


class RedisServer(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.log, self.port = folder / "redis.log", free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.enter_context(running(command, os.environ, self.log))
        wait_for(lambda: _pings(redis.Redis("127.0.0.1", self.port)), "Redis")

    def stop(self):
        self.close()


def children(pid):
    with suppress(OSError):
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return []


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def _is_running(pid):
    with suppress(OSError):
        return "(zombie)" not in Path(f"/proc/{pid}/status").read_text()


def _is_stopped(pid):
    return "(stopped)" in Path(f"/proc/{pid}/status").read_text()


def _pings(client):
    try:
        return client.ping()
    except redis.ConnectionError:
        return False


def _run_here(command, env):
    """A process of its own would spend two seconds on imports."""
    with (
        patch.dict(os.environ, env),
        patch.object(sys, "argv", command),
        patch.object(logging.root, "handlers", []),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(command, ended.value.code, out.getvalue(), err.getvalue())


class Deployment(ExitStack):
    def __init__(self, studio, folder, program=BIN / "labelthrift", **variables):
        super().__init__()
        self.folder = folder
        self.program = program
        self.port = free_port()
        self.variables = {
            "LABEL_STUDIO_URL": studio.url,
            "LABEL_STUDIO_API_KEY": studio.token,
            "MODEL_DIR": str(folder / "models"),
            **variables,
        }
        self.env = dict(os.environ) | dict.fromkeys(map(str.upper, Settings.model_fields), "")
        self.env |= self.variables
        self.log = folder / "labelthrift.log"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def serve(self, *flags):
        command = [self.program, "serve", "--port", str(self.port), *flags]
        self.server = self.enter_context(running(command, self.env, self.log, f"{self.url}/health"))
        return self

    def start_worker(self, **variables):
        started = running([self.program, "worker"], self.env | variables, self.log)
        self.worker = self.enter_context(started)
        return self

    def kill_worker(self):
        """With its children, as when its machine goes down. RQ gives each job its own group."""
        for pid in [self.worker.pid, *descendants(self.worker.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.worker.wait()

    def round_pid(self):
        """Of the worker's children, only the one that runs rounds keeps its priority."""

        def once_all_have_started():
            usual, slow = self._children_by_priority()
            is_ready = len(usual) == 1 and len(slow) == len(KIND_OF_PROCESS) - 1
            return usual[0] if is_ready else None

        return wait_for(once_all_have_started, "the process of rounds")

    def _children_by_priority(self):
        """Give the worker's children that have its priority, and those that have lowered theirs."""
        own = os.getpriority(os.PRIO_PROCESS, self.worker.pid)
        usual, slow = [], []
        for pid in children(self.worker.pid):
            with suppress(ProcessLookupError):
                (usual if os.getpriority(os.PRIO_PROCESS, pid) == own else slow).append(pid)
        return usual, slow

    @contextmanager
    def round_frozen(self, project, cause):
        """Inside a round that `cause` has started."""
        store = self.store(project)
        with store.database.lock(project.id, wait=None):
            cause()
            store.request(JobKind.ROUND, at_once=True)
        with self.current_round_frozen(project):
            yield

    @contextmanager
    def current_round_frozen(self, project):
        store = self.store(project)
        wait_for(lambda: job_of(store).attempts, "the round to begin", pause=0.005)
        os.kill(pid := self.round_pid(), signal.SIGSTOP)
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def timer_rings(self, project):
        """As if its 30 seconds were up."""
        store = self.store(project)
        with store.database.lock(project.id, wait=None):
            if link := store.get().link:
                recount = store.get().recount and replace(store.get().recount, at=0.0)
                set_columns(store, link=replace(link, checked_at=0.0), recount=recount)
                set_job(store, timer_at=0.0)

    def wait_for_sweep(self, project):
        """As if the day for open editors were up. A round sets its timer last, hence the lock."""
        store = self.store(project)
        with store.database.lock(project.id, wait=None):
            store.sweep_later(0.1)
        wait_for(
            lambda: store.find().sweep_at is None,
            lambda: f"the sweep\n{self.log.read_text()[-3000:]}",
        )

    @contextmanager
    def worker_held(self):
        """Between two rounds. A slow job that has begun goes on."""

        stopped = [self.worker.pid, self.round_pid()]
        stopped += [pid for pid in self.slow_workers() if not _is_stopped(pid)]

        def send(number):
            for pid in stopped:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        def is_held():
            send(signal.SIGSTOP)
            with self.database.transaction() as session:
                projects = list(session.scalars(select(Project.id)))
            if is_in_round := any(map(self.database.is_locked, projects)):
                send(signal.SIGCONT)
            return not is_in_round

        wait_for(is_held, "a pause between rounds", pause=0.05)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    def slow_workers(self):
        """Give those that run now. Waiting for more would hang while the worker is held."""
        _, slow = self._children_by_priority()
        return slow

    def let_slow_jobs_end(self):
        """While the worker is held, before something is taken from under their feet."""
        running = [pid for kind in self.slow_workers() for pid in children(kind)]
        wait_for(lambda: not any(map(_is_running, running)), "the slow jobs to end")

    @contextmanager
    def slow_jobs_held(self):
        """Rounds go on, and nothing is encoded, refitted or measured."""
        self.round_pid()  # This waits until every process has started, so that none is missed.
        workers = self.slow_workers()
        for pid in workers:
            os.kill(pid, signal.SIGSTOP)
        try:
            # A process of low priority can take a while to stop.
            wait_for(lambda: all(map(_is_stopped, workers)), "the slow workers to stop")
            yield
        finally:
            for pid in workers:
                os.kill(pid, signal.SIGCONT)

    def forget(self, project):
        """So that its timer and its jobs do not slow later tests."""
        with self.database.lock(project.id, wait=None):
            set_columns(store := self.store(project), link=None, created_at=None)
            for kind in JobKind:
                set_job(store, kind, wanted=0, done=0, timer_at=None)

    def run(self, *arguments, exit_code=0, **variables):
        command, env = [str(self.program), *map(str, arguments)], self.env | variables
        with chdir(self.folder):
            if self.program.parent == BIN:
                done = _run_here(command, env)
            else:
                done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def connect(self, project, *flags):
        """Naming the language spares each test the second that it takes to load the detector."""
        return self.connect_by_default(project, *PAPERS_METHODS, "--language", "en", *flags)

    def connect_by_default(self, project, *flags):
        self.run("connect", "--project", project.id, "--backend-url", self.url, *flags)
        return self.settled(project)

    def configure(self, project, *flags):
        self.run("configure", "--project", project.id, *flags)
        return self.settled(project)

    def disconnect(self, project):
        return self.run("disconnect", "--project", project.id)

    def live_spans(self, project, texts):
        body = {"project": str(project.id), "tasks": [{"data": {"text": text}} for text in texts]}
        auth = self.settings().basic_auth
        answers = httpx.post(f"{self.url}/predict", json=body, auth=auth, timeout=60).json()
        values = ([region["value"] for region in each["result"]] for each in answers["results"])
        return [[[it["start"], it["end"], *it["labels"]] for it in each] for each in values]

    @cached_property
    def database(self):
        return Database(self.settings())

    def store(self, project):
        return ProjectStore(self.database, project.id)

    def annotations(self, project):
        """As our copy has them."""
        schema = self.store(project).get().bookmark.schema
        return Mirror(self.database, project.id).annotations(schema)

    def settings(self, **changes):
        variables = self.variables | changes
        unset = dict.fromkeys(["redis_url", "database_url"])
        given = {name.lower(): value for name, value in variables.items()}
        return Settings(**unset | {it: given[it] for it in given.keys() & Settings.model_fields})

    def status(self, project):
        """As `status --json`, without starting a process for each look."""
        return json.loads(project_status(self.settings(), self.store(project)).model_dump_json())

    def settled(self, project, seconds=PATIENCE_SECONDS, **expected):
        """The status once no round is due and these keys have these values."""

        def look():
            status = self.status(project)
            finished = status["up_to_date"] or expected.get("state") == "error"
            return finished and expected.items() <= status.items() and status

        def missed():
            return f"{expected} in {self.status(project)}\n{self.log.read_text()[-3000:]}"

        return wait_for(look, missed, seconds, pause=seconds / 1200)
