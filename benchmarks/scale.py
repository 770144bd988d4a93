"""Large projects in a real Label Studio on PostgreSQL, all on one machine."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import pools
from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN
from benchmarks.pools import Sentence
from benchmarks.released import LIVE, RELEASE, on_release
from benchmarks.speed import LABELLED, LARGE, MANY_LABELLED, SMALL
from benchmarks.tables import markdown
from labelthrift.service.store.vectors import count_encoded
from tests.support.deployment import Deployment, RedisServer, wait_for
from tests.support.postgres import running_postgres, studio_variables
from tests.support.studio_api import Project, StudioApi, region, spans_config
from tests.support.studio_server import StudioServer

SUBMITS = 20
PAUSE_SECONDS = 1
RATE_SECONDS = 35
IMPORTED_LETTERS = 2_000_000
LONGEST_WAIT = 3600
LAPS = re.compile(r"annotations, ([\d.]+) s \(read ([\d.]+),.* publish ([\d.]+)\)")
COLUMNS = "First order", "Submit to an order that has learned it", "Round", "Reading, publishing"


class Imported(Project):
    """A sentence with spans to learn from comes with its annotation."""

    annotated = False

    def task(self, sentence: Sentence) -> dict[str, object]:
        result = [region(sentence.text, it.start, it.end, it.label) for it in sentence.spans]
        annotation = {"result": result, "lead_time": sentence.seconds}
        return {"data": {"text": sentence.text}, "annotations": [annotation] * self.annotated}

    def fill(self, sentences: list[Sentence], annotated: bool) -> None:
        self.annotated = annotated
        size = IMPORTED_LETTERS // int(np.mean([len(each.text) for each in sentences]))
        for first in range(0, len(sentences), size):
            self.add(sentences[first : first + size])


class Trial:
    def __init__(self, backend: Deployment, project: Project) -> None:
        self.backend, self.project, self.store = backend, project, backend.store(project)
        started = time.monotonic()
        flags = "--project", project.id, "--backend-url", backend.url, "--language", pools.LANGUAGE
        backend.run("connect", *flags, "--encoder", PLAIN)
        wait_for(lambda: self.store.get().report.phase == "ordering", "an order", LONGEST_WAIT)
        self.first_order = time.monotonic() - started
        print(f"First order after {self.first_order:.0f} s", flush=True)

    def submit(self) -> float:
        """Seconds until the published queue comes from a model that has learned it."""
        count, task = self.store.get().report.annotations_seen + 1, self.project.next_task()
        started = time.monotonic()
        self.project.submit(task)
        wait_for(lambda: self.store.get().report.annotations_seen == count, "it", LONGEST_WAIT)
        seconds = time.monotonic() - started
        time.sleep(PAUSE_SECONDS)
        return seconds

    def row(self) -> tuple[str, ...]:
        """Once everything is encoded."""
        self.backend.settled(self.project, LONGEST_WAIT, encoding=False, encoder=PLAIN)
        logged = self.backend.log.stat().st_size
        seconds = [self.submit() for _ in range(SUBMITS)]
        laps = np.array(LAPS.findall(self.backend.log.read_bytes()[logged:].decode()), dtype=float)
        row = (
            "{:.1f} ({:.1f})".format(*np.percentile(seconds, [50, 95])),
            f"{median(laps[:, 0]):.1f}",
            f"{median(laps[:, 1] + laps[:, 2]):.1f}",
        )
        print(row, flush=True)
        return row

    def encoding_rate(self) -> float:
        """Tasks a second."""
        before = count_encoded(self.backend.database, self.project.id)
        time.sleep(RATE_SECONDS)
        return (count_encoded(self.backend.database, self.project.id) - before) / RATE_SECONDS


@contextmanager
def trial(corpora: Corpora, size: int) -> Iterator[Trial]:
    with (
        TemporaryDirectory() as folder,
        running_postgres() as theirs,
        StudioServer(Path(folder), **studio_variables(theirs)) as server,
    ):
        studio = StudioApi(server)
        project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
        project.fill(pools.labelled(corpora, LABELLED), annotated=True)
        project.fill(pools.pool(corpora, size), annotated=False)
        with (
            running_postgres() as url,
            RedisServer(Path(folder)) as redis,
            Deployment(studio, Path(folder), REDIS_URL=redis.url, DATABASE_URL=url) as backend,
        ):
            backend.start_worker().serve()
            wait_for(lambda: "waiting for rounds" in backend.log.read_text(), "the worker")
            yield Trial(backend, project)


def default(corpora: Corpora) -> str:
    with trial(corpora, SMALL) as it:
        backend, project, started = it.backend, it.project, time.monotonic() - it.first_order
        backend.settled(project, LONGEST_WAIT)
        read = time.monotonic() - started
        backend.start_worker()
        rows = [(f"{LABELLED:,} labelled", f"{it.first_order:.0f}", *it.row())]
        project.fill(pools.labelled(corpora, MANY_LABELLED)[LABELLED:], annotated=True)
        backend.settled(project, LONGEST_WAIT, annotations_seen=MANY_LABELLED + SUBMITS)
        rows.append((f"{MANY_LABELLED:,} labelled", "", *it.row()))
    table = markdown((f"Seconds, with {SMALL:,} sentences", *COLUMNS), rows)
    return f"{table}\n\nAll tasks were read and ordered after {read:.0f} s."


def encoding(corpora: Corpora) -> str:
    with trial(corpora, SMALL) as it:
        backend = it.backend
        backend.settled(it.project, LONGEST_WAIT, encoder=PLAIN, measuring=False)
        alone = it.encoding_rate()
        backend.start_worker()
        wait_for(lambda: backend.log.read_text().count("waiting for rounds") == 2, "the worker")
        together = it.encoding_rate()
        assert backend.status(it.project)["encoding"], "the texts ran out: lower RATE_SECONDS"
    return (
        f"One worker encoded {alone:.0f} sentences a second, and two {together:.0f}, which is "
        f"{together / alone:.1f} times as many."
    )


def others(corpora: Corpora) -> str:
    first_order, _, *learned = on_release(LIVE, corpora)
    rows = [(f"commit {RELEASE}, {SMALL:,} sentences", first_order, *learned)]
    with trial(corpora, LARGE) as it:
        rows.append((f"the default, {LARGE:,} sentences", f"{it.first_order:.0f}", "", "", ""))
    return markdown((f"Seconds, with {LABELLED:,} labelled", *COLUMNS), rows)
