"""Large projects in a real Label Studio on PostgreSQL, all on one machine."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from math import inf
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import pools
from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN
from benchmarks.released import RELEASE, released_program
from benchmarks.speed import LABELLED, MANY_LABELLED, SMALL, timed
from benchmarks.tables import markdown
from benchmarks.trial import Imported, Submits, Trial, copy_of, running_trial
from labelthrift.core.selections import AUTO
from labelthrift.demo.processes import free_port
from tests.support.deployment import BIN
from tests.support.postgres import running_postgres, studio_variables
from tests.support.studio_api import StudioApi, spans_config
from tests.support.studio_server import StudioServer

SUBMITS = 20
PAUSE_SECONDS = 1
STATUS_REPEATS = 5
# Memory is watched until the model uses the encoder, and for so long after that.
WATCHED_SECONDS = 120
# Each of so many projects has so many tasks, and somebody who submits one about this often.
PROJECTS = 10
TASKS_EACH = 3000
LABELLED_EACH = 300
SECONDS_PER_TASK = 10
SUBMITS_EACH = 10

Start = Callable[..., AbstractContextManager[Trial]]


@contextmanager
def _servers() -> Iterator[tuple[StudioApi, Path, str, Start]]:
    """Label Studio, a folder, our database's address, and a function that starts a release."""
    with (
        TemporaryDirectory() as folder,
        running_postgres() as theirs,
        running_postgres() as ours,
        StudioServer(Path(folder), **studio_variables(theirs)) as server,
    ):
        studio = StudioApi(server)
        start = partial(running_trial, studio, Path(folder), port=free_port())
        yield studio, Path(folder), ours, start


def beside_the_release(corpora: Corpora) -> str:
    """The release encodes each stage and is timed. Today's code then gets a copy of its data."""
    mixed, labelled = pools.mixed(corpora, LABELLED), pools.labelled(corpora, MANY_LABELLED)
    labels = sorted({span.label for each in mixed for span in each.spans})
    with _servers() as (studio, folder, url, start):
        release, rows = released_program(folder), []
        project = studio.new_project([], spans_config(labels), kind=Imported)
        mixed_ids = project.fill(mixed, annotated=True)
        project.fill(pools.pool(corpora, SMALL), annotated=False)

        def compare(name: str, **expected: object) -> list[tuple[Submits, float]]:
            with start(release, url) as trial:
                if not rows:
                    trial.connect(project, PLAIN)
                found = [_timed_submits(trial, project, expected)]
            with start(BIN / "labelthrift", copy_of(url, "today")) as trial:
                found.append(_timed_submits(trial, project, expected))
            (old, _), (new, _) = found
            shown = "{:.2f} ({:.2f})".format
            waits = (shown(*np.percentile(each.waits, [50, 95])) for each in (old, new))
            rows.append((name, *waits, f"{new.in_studio:.2f}"))
            print(rows[-1], found, flush=True)
            return found

        compare(f"Submit to a new order: {LABELLED:,} labelled, {len(labels)} labels")
        chosen = {"selectedItems": {"all": False, "included": mixed_ids}}
        project.call("POST", "/api/dm/actions/", chosen, id="delete_tasks", project=project.id)
        project.change(label_config=spans_config(pools.LABELS))
        project.fill(labelled[:LABELLED], annotated=True)
        first = compare(f"the same with {len(pools.LABELS)} labels", measuring=False)
        project.fill(labelled[LABELLED:], annotated=True)
        compare(f"the same with {MANY_LABELLED:,} labelled")
    rows.append(("CPU for a Submit, in the second row", *(f"{it.cpu:.2f}" for it, _ in first), ""))
    rows.append(("`labelthrift status`", *(f"{seconds:.2f}" for _, seconds in first), ""))
    return markdown(("Seconds", f"Release {RELEASE}", "Today", "Of that, in Label Studio"), rows)


def _timed_submits(trial: Trial, project: Imported, expected: dict) -> tuple[Submits, float]:
    """With the seconds of `status`. A first Submit, which loads the project, is not timed."""
    trial.settle(project, encoder=PLAIN, **expected)
    status = median(timed(trial.status, project)[0] for _ in range(STATUS_REPEATS))
    trial.submit(project)
    submits = trial.submits(project, SUBMITS, PAUSE_SECONDS)
    print(f"The worker holds {trial.worker_gib():.2f} GiB", flush=True)
    return submits, status


def many_projects(corpora: Corpora) -> str:
    labelled, others = pools.labelled(corpora, LABELLED_EACH), pools.pool(corpora, TASKS_EACH)
    with _servers() as (studio, _, url, start), start(BIN / "labelthrift", url) as trial:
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
    return markdown(("Active projects", "Median seconds", "p95", "The worker's GiB"), rows)


def _work(trial: Trial, project: Imported) -> list[float]:
    chance, waits = random.Random(project.id), []
    for _ in range(SUBMITS_EACH):
        time.sleep(chance.uniform(0.5, 1.5) * SECONDS_PER_TASK)
        waits.append(trial.submit(project))
    return waits


def first_order(corpora: Corpora) -> str:
    """Each release connects with its own default encoder."""
    rows = []
    for name, is_release in ((f"Release {RELEASE}", True), ("Today", False)):
        with _servers() as (studio, folder, url, start):
            project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
            project.fill(pools.labelled(corpora, LABELLED), annotated=True)
            project.fill(pools.pool(corpora, SMALL), annotated=False)
            program = released_program(folder) if is_release else BIN / "labelthrift"
            with start(program, url) as trial:
                first, peak = trial.connect(project, AUTO), 0.0
                watched_until = inf
                while time.monotonic() < watched_until:
                    peak = max(peak, trial.worker_gib())
                    if trial.report(project)["encoder"]:
                        watched_until = min(watched_until, time.monotonic() + WATCHED_SECONDS)
                    time.sleep(1)
                rows.append((name, trial.status(project)["encoder"], f"{first:.1f}", f"{peak:.2f}"))
    return markdown(("", "Encoder", "Seconds to the first order", "The worker's peak GiB"), rows)
