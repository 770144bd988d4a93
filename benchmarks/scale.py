"""Large projects in a real Label Studio on PostgreSQL, with one worker, all on one machine."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks import pools
from benchmarks.corpora import Corpora
from benchmarks.pools import Sentence
from benchmarks.speed import LABELLED, LARGE, SENTENCES_PER_DOCUMENT, SMALL, TEAM
from benchmarks.tables import markdown
from tests.support.deployment import PAPERS_METHODS, Deployment, RedisServer, wait_for
from tests.support.postgres import running_postgres, studio_variables
from tests.support.studio_api import Project, StudioApi, region, spans_config
from tests.support.studio_server import StudioServer

SUBMITS = 20
PAUSE_SECONDS = 1
MANY_LABELLED = 10_000
DOCUMENTS, LABELLED_DOCUMENTS = 20_000, 4000
EVENTS_PER_SECOND, EVENTS = 50, 1500
IMPORTED_LETTERS = 2_000_000
LONGEST_WAIT = 3600
LAPS = re.compile(r"annotations, ([\d.]+) s \(read ([\d.]+),.* publish ([\d.]+)\)")
COLUMNS = "First order", "Submit to queue", "Submit to model", "Round", "Reading, publishing"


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
    def __init__(self, backend: Deployment, project: Project, options: tuple[str, ...]) -> None:
        self.backend, self.project, self.store = backend, project, backend.store(project)
        started = time.monotonic()
        flags = "--project", project.id, "--backend-url", backend.url, "--language", pools.LANGUAGE
        backend.run("connect", *flags, *options)
        backend.settled(project, LONGEST_WAIT, state="ordering")
        self.first_order = time.monotonic() - started

    def submit(self, person: object = None, until_learned: bool = False) -> list[float]:
        """Seconds until a round has published the queue, and then one with the refitted model."""
        project, report = self.project, self.store.get().report
        count = sum(report.annotators.values()) + 1
        queues = self.store.progress().state.queues
        task = queues[person.id].tasks[0] if person else project.next_task()
        started = time.monotonic()
        project.submit(task, person)
        stages = [lambda it: sum(it.annotators.values()), lambda it: it.annotations_seen]
        seconds = []
        for seen in stages[: 1 + until_learned]:
            wait_for(lambda seen=seen: seen(self.store.get().report) == count, "it", LONGEST_WAIT)
            seconds.append(time.monotonic() - started)
        time.sleep(PAUSE_SECONDS)
        return seconds

    def row(self, people: tuple = (None,), each_learned: bool = True) -> tuple[str, ...]:
        logged = self.backend.log.stat().st_size
        turns = zip(range(1, SUBMITS + 1), cycle(people), strict=False)
        found = [self.submit(person, each_learned or turn == SUBMITS) for turn, person in turns]
        laps = np.array(LAPS.findall(self.backend.log.read_bytes()[logged:].decode()), dtype=float)
        learned = [each[1] for each in found if len(each) > 1]
        row = (
            f"{self.first_order:.0f}",
            _spread([each[0] for each in found]),
            _spread(learned) if each_learned else f"{learned[0]:.0f}",
            f"{median(laps[:, 0]):.1f}",
            f"{median(laps[:, 1] + laps[:, 2]):.1f}",
        )
        print(row, flush=True)
        return row

    def webhook_milliseconds(self) -> list[float]:
        """From when each event was due, so that a slow answer also counts against the next."""

        def send() -> list[float]:
            found, started = [], time.monotonic()
            event = {"action": "ANNOTATION_CREATED", "project": {"id": self.project.id}}
            with httpx.Client(base_url=self.backend.url) as http:
                for number in range(EVENTS):
                    due = started + 1 + number / EVENTS_PER_SECOND
                    time.sleep(max(due - time.monotonic(), 0))
                    http.post("/webhook", json=event).raise_for_status()
                    found.append(1000 * (time.monotonic() - due))
            return found

        with ThreadPoolExecutor(1) as sender:
            sent = sender.submit(send)
            while not sent.done():
                self.project.submit(self.project.next_task())
                time.sleep(PAUSE_SECONDS)
        self.backend.settled(self.project)
        return sent.result()


@contextmanager
def trial(
    studio: StudioApi,
    labelled: list[Sentence],
    pool: list[Sentence],
    options: tuple[str, ...] = PAPERS_METHODS,
) -> Iterator[Trial]:
    """Each has a backend of its own, so that no job of the last one is still running."""
    project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
    project.fill(labelled, annotated=True)
    project.fill(pool, annotated=False)
    with (
        TemporaryDirectory() as folder,
        running_postgres() as url,
        RedisServer(Path(folder)) as redis,
        Deployment(studio, Path(folder), REDIS_URL=redis.url, DATABASE_URL=url) as backend,
    ):
        yield Trial(backend.start_worker().serve(), project, options)


def measure(corpora: Corpora) -> str:
    few, small, rows = pools.labelled(corpora, LABELLED), pools.pool(corpora, SMALL), {}
    with (
        TemporaryDirectory() as folder,
        running_postgres() as url,
        StudioServer(Path(folder), **studio_variables(url)) as server,
    ):
        studio = StudioApi(server)
        with trial(studio, few, small) as it:
            rows[f"{SMALL:,} sentences, {LABELLED:,} labelled"] = it.row()
            middle, p99, most = np.percentile(it.webhook_milliseconds(), [50, 99, 100])
            team = tuple(studio.sign_up("annotator") for _ in range(TEAM))
            for person in team:
                it.project.submit(it.project.next_task(person), person)
            it.backend.run("configure", "--project", it.project.id, "--queues", "personal")
            it.backend.settled(it.project, LONGEST_WAIT)
            rows[f"the same, {TEAM} personal queues"] = "", *it.row(team)[1:]
        with trial(studio, pools.labelled(corpora, MANY_LABELLED), small) as it:
            rows[f"{SMALL:,} sentences, {MANY_LABELLED:,} labelled"] = it.row(each_learned=False)
        size = SENTENCES_PER_DOCUMENT
        parts = pools.labelled(corpora, size * LABELLED_DOCUMENTS)
        others = pools.documents(pools.pool(corpora, size * DOCUMENTS), size)
        with trial(studio, pools.documents(parts, size), others) as it:
            name = f"{DOCUMENTS:,} documents, {LABELLED_DOCUMENTS:,} labelled"
            rows[name] = it.row(each_learned=False)
        with trial(studio, few, pools.pool(corpora, LARGE)) as it:
            rows[f"{LARGE:,} sentences, {LABELLED:,} labelled"] = it.row()
    table = markdown(("Seconds", *COLUMNS), [(name, *row) for name, row in rows.items()])
    return (
        f"{table}\n\nOf {EVENTS:,} webhooks at {EVENTS_PER_SECOND} a second, while rounds ran on "
        f"the first project, the median took {middle:.0f} ms, p99 {p99:.0f} ms and the slowest "
        f"{most:.0f} ms."
    )


def _spread(seconds: list[float]) -> str:
    return "{:.1f} ({:.1f})".format(*np.percentile(seconds, [50, 95]))
