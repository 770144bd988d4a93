"""Large projects in a real Label Studio on PostgreSQL, all on one machine."""

import json
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from math import inf
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import psycopg

from benchmarks import pools
from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN
from benchmarks.kept import kept
from benchmarks.speed import LABELLED, MANY_LABELLED, SMALL
from benchmarks.tables import markdown
from benchmarks.trial import (
    Imported,
    Submits,
    Trial,
    postmaster_of,
    running_trial,
    sources,
    studio_pid,
)
from labelthrift.core.selections import AUTO
from tests.support.deployment import wait_for
from tests.support.llm_servers import FakeLlm
from tests.support.postgres import running_postgres, studio_variables
from tests.support.studio_api import StudioApi, spans_config
from tests.support.studio_server import StudioServer

SUBMITS = 20
PAUSE_SECONDS = 1
SPLIT_DOCUMENTS = 10_000
SENTENCES_EACH = 20
# Memory is watched until the model uses the encoder, and for so long after that.
WATCHED_SECONDS = 120
# Each of so many projects has so many tasks, and somebody who submits one about this often.
PROJECTS = 10
TASKS_EACH = 3000
LABELLED_EACH = 300
SECONDS_PER_TASK = 10
SUBMITS_EACH = 10


@contextmanager
def _running(**variables: str) -> Iterator[tuple[StudioApi, Trial]]:
    with (
        TemporaryDirectory() as folder,
        running_postgres() as theirs,
        running_postgres() as ours,
        StudioServer(Path(folder), **studio_variables(theirs)) as server,
        psycopg.connect(theirs) as their_database,
    ):
        studio = StudioApi(server)
        pids = [studio_pid(), postmaster_of(their_database)]
        with running_trial(studio, pids, Path(folder), ours, **variables) as trial:
            yield studio, trial


def submit_to_order(corpora: Corpora) -> str:
    columns = "Seconds", "Our share", "Our CPU seconds"
    return _for_each_source("live", ("Submit to a new order", *columns), partial(_orders, corpora))


def _for_each_source(name: str, columns: tuple[str, ...], rows_of: Callable[..., list]) -> str:
    """Make one table of this source's rows, and those of any other checkout."""
    rows = [
        ("" if place else source, *row)
        for source, variables in sources().items()
        for place, row in enumerate(kept(f"{name} {source}", partial(rows_of, variables)))
    ]
    return markdown(("", *columns), rows)


def _orders(corpora: Corpora, source: dict[str, str]) -> list:
    mixed, labelled = pools.mixed(corpora, LABELLED), pools.labelled(corpora, MANY_LABELLED)
    labels, rows = sorted({span.label for each in mixed for span in each.spans}), []
    with _running(**source) as (studio, trial):
        project = studio.new_project([], spans_config(labels), kind=Imported)
        mixed_ids = project.fill(mixed, annotated=True)
        project.fill(pools.pool(corpora, SMALL), annotated=False)
        trial.connect(project, PLAIN)

        def time_submits(name: str, **expected: object) -> None:
            submits = _timed_submits(trial, project, expected)
            waits = "{:.2f} ({:.2f})".format(*np.percentile(submits.waits, [50, 95]))
            rows.append((name, waits, f"{median(submits.own):.2f}", f"{submits.cpu:.2f}"))

        time_submits(f"{LABELLED:,} labelled, {len(labels)} labels")
        chosen = {"selectedItems": {"all": False, "included": mixed_ids}}
        project.call("POST", "/api/dm/actions/", chosen, id="delete_tasks", project=project.id)
        project.change(label_config=spans_config(pools.LABELS))
        project.fill(labelled[:LABELLED], annotated=True)
        time_submits(f"the same with {len(pools.LABELS)} labels", measuring=False)
        project.fill(labelled[LABELLED:], annotated=True)
        time_submits(f"the same with {MANY_LABELLED:,} labelled")
    return rows


def _timed_submits(trial: Trial, project: Imported, expected: dict) -> Submits:
    """A first Submit, which loads the project, is not timed."""
    trial.settle(project, encoder=PLAIN, **expected)
    trial.submit(project)
    submits = trial.submits(project, SUBMITS, PAUSE_SECONDS)
    print(f"The worker holds {trial.worker_gib():.2f} GiB", flush=True)
    return submits


def many_projects(corpora: Corpora) -> str:
    columns = "Active projects", "Median seconds", "p95", "The worker's GiB"
    return _for_each_source("projects", columns, partial(_many, corpora))


def _many(corpora: Corpora, source: dict[str, str]) -> list:
    labelled, others = pools.labelled(corpora, LABELLED_EACH), pools.pool(corpora, TASKS_EACH)
    with _running(**source) as (studio, trial):
        projects, rows = [], []
        for count in (1, PROJECTS):
            while len(projects) < count:
                projects.append(studio.new_project([], spans_config(pools.LABELS), kind=Imported))
                projects[-1].fill(labelled, annotated=True)
                projects[-1].fill(others, annotated=False)
                trial.connect(projects[-1], PLAIN)
            for project in projects:
                trial.settle(project, encoder=PLAIN, measuring=False)
            with ThreadPoolExecutor(count) as team:
                waits = [it for own in team.map(partial(_work, trial), projects) for it in own]
            figures = *np.percentile(waits, [50, 95]), trial.worker_gib()
            rows.append((count, *(f"{each:.2f}" for each in figures)))
    return rows


def _work(trial: Trial, project: Imported) -> list[float]:
    chance, waits = random.Random(project.id), []
    for _ in range(SUBMITS_EACH):
        time.sleep(chance.uniform(0.5, 1.5) * SECONDS_PER_TASK)
        waits.append(trial.submit(project)[0])
    return waits


def hanging_llm(corpora: Corpora) -> str:
    """The same project's Submits are timed without an LLM, with a silent one, and without again."""
    server = FakeLlm()
    server.reply = lambda _: Event().wait()
    medians = []
    with _running(LLM_URL=server.url) as (studio, trial):
        project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
        project.fill(pools.labelled(corpora, LABELLED_EACH), annotated=True)
        project.fill(pools.pool(corpora, TASKS_EACH), annotated=False)
        trial.connect(project, PLAIN)
        for model in ("none", "silent", "none"):
            trial.backend.configure(project, "--llm", model)
            trial.settle(project, encoder=PLAIN, measuring=False)
            trial.submit(project)
            medians.append(median(trial.submits(project, SUBMITS, PAUSE_SECONDS).waits))
    assert server.requests
    before, hanging, after = medians
    return (
        f"While an LLM's server hangs, a new order comes {hanging:.2f} s after a Submit, against "
        f"{before:.2f} s before `--llm` and {after:.2f} s after it. Each is a median of {SUBMITS}, "
        f"on {TASKS_EACH:,} sentences."
    )


def first_order(corpora: Corpora) -> str:
    """With the default encoder."""
    with _running() as (studio, trial):
        project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
        project.fill(pools.labelled(corpora, LABELLED), annotated=True)
        project.fill(pools.pool(corpora, SMALL), annotated=False)
        first, peak, watched_until = trial.connect(project, AUTO), 0.0, inf
        while time.monotonic() < watched_until:
            peak = max(peak, trial.worker_gib())
            if trial.report(project)["encoder"]:
                watched_until = min(watched_until, time.monotonic() + WATCHED_SECONDS)
            time.sleep(1)
    return f"The first order comes {first:.1f} s after `connect`. The peak is {peak:.2f} GiB."


def large_split(corpora: Corpora) -> str:
    """With the default encoder. The documents are runs of the pool's sentences."""
    sentences = pools.pool(corpora, SPLIT_DOCUMENTS * SENTENCES_EACH)
    with _running() as (studio, trial):
        project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
        wholes = pools.documents(sentences, SENTENCES_EACH)
        project.fill(wholes, annotated=False)
        started = time.monotonic()
        flags = "--project", project.id, "--backend-url", trial.backend.url, "--json"
        number = json.loads(trial.backend.run("split", *flags).stdout)["project"]
        passages = Imported(studio, number, "text")
        wait_for(lambda: trial.report(passages)["queued"], "a queue", pause=0.2)
        passages.next_task()
        first, peak = time.monotonic() - started, 0.0
        while trial.backend.store(passages).get().splitting.since is None:
            peak = max(peak, trial.worker_gib())
            time.sleep(2)
        minutes, tasks = (time.monotonic() - started) / 60, passages.settings()["task_number"]
    words = np.mean([len(whole.text.split()) for whole in wholes])
    return (
        f"Of {len(wholes):,} documents of {words:.0f} words, the first passage is served "
        f"{first:.0f} s after `split`. All {tasks:,} are there after {minutes:.0f} minutes, and "
        f"the worker's peak is {peak:.2f} GiB."
    )
