"""The commands and `/predict`, on a real Label Studio, while a project is still being encoded.

BENCHMARK_AGAINST may name another checkout's `backend` folder, which is then timed too.
"""

import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

import httpx

from benchmarks import pools
from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN
from benchmarks.pools import Sentence
from benchmarks.tables import markdown
from benchmarks.trial import HURRY_MEASURE_JOB, LONGEST_WAIT, Imported, output, sources, status
from tests.support.deployment import Deployment, RedisServer, wait_for
from tests.support.studio_api import Project, StudioApi, spans_config
from tests.support.studio_server import StudioServer

DATABASE = "models/labelthrift.sqlite3"
DOCUMENTS = 250
LABELLED = 40
FIRST_IMPORT = 50
SENTENCES_EACH = 10
STATUS_REPEATS = 7
REQUESTS = 20
# A command is ended after this many seconds, so that a slow checkout cannot hold the run up.
LONGEST_COMMAND = 40


def measure(corpora: Corpora) -> str:
    sentences = pools.sentences(corpora, "bc5cdr/train")
    documents = pools.documents(sentences, SENTENCES_EACH)[:DOCUMENTS]
    new_texts = [sentence.text for sentence in sentences[-REQUESTS:]]
    columns = []
    with TemporaryDirectory() as folder, StudioServer(Path(folder)) as server:
        studio = StudioApi(server)
        for source in sources().values():
            with half_encoded(studio, Path(mkdtemp(dir=folder)), source, documents) as started:
                columns.append(_timings(*started, new_texts))
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    return markdown(("", *sources()), rows)


@contextmanager
def half_encoded(
    studio: StudioApi, folder: Path, source: dict[str, str], documents: list[Sentence]
) -> Iterator[tuple[Deployment, Project]]:
    """Run this source on the first documents, import the others, and then take its worker away."""
    project = studio.new_project([], spans_config(pools.LABELS), kind=Imported)
    project.fill(documents[:LABELLED], annotated=True)
    project.fill(documents[LABELLED:FIRST_IMPORT], annotated=False)
    with (
        RedisServer(folder) as redis,
        Deployment(studio, folder, REDIS_URL=redis.url, **source) as backend,
    ):
        backend.start_worker().serve()
        flags = "--backend-url", backend.url, "--language", pools.LANGUAGE, "--encoder", PLAIN
        output(backend, project, "connect", *flags)
        _wait(backend, project, encoder=PLAIN, up_to_date=True)
        # This uses plain SQL, since another checkout's database may have an older format.
        with closing(sqlite3.connect(folder / DATABASE, timeout=60)) as database, database:
            database.execute(HURRY_MEASURE_JOB)
        _wait(backend, project, up_to_date=True, measuring=False)
        project.fill(documents[FIRST_IMPORT:], annotated=False)
        _wait(backend, project, tasks=len(documents))
        backend.kill_worker()
        yield backend, project


def _timings(backend: Deployment, project: Project, new_texts: list[str]) -> dict[str, str]:
    def seconds(*arguments: str) -> str:
        started = time.perf_counter()
        try:
            output(backend, project, *arguments, timeout=LONGEST_COMMAND)
        except subprocess.TimeoutExpired:
            return f"over {LONGEST_COMMAND}"
        return f"{time.perf_counter() - started:.2f}"

    status_seconds = median(float(seconds("status")) for _ in range(STATUS_REPEATS))
    timings = {"Documents encoded beforehand": str(status(backend, project)["encoded"])}
    timings["`status`, s"] = f"{status_seconds:.2f}"
    timings["`export-model`, s"] = seconds("export-model", "--out", "model")
    timings["`predict`, s"] = seconds("predict", "--out", "first.json")
    timings["`predict` again, s"] = seconds("predict", "--out", "second.json")
    waits = []
    with httpx.Client(base_url=backend.url, timeout=60) as client:
        for text in new_texts:
            body = {"project": str(project.id), "tasks": [{"data": {"text": text}}]}
            answer = client.post("/predict", json=body)
            assert answer.json()["results"][0]["model_version"]
            waits.append(answer.elapsed.total_seconds())
    timings["A warm `POST /predict` of one new sentence, ms"] = f"{1000 * median(waits[1:]):.0f}"
    return timings


def _wait(backend: Deployment, project: Project, **expected: object) -> None:
    def is_reached() -> bool:
        return expected.items() <= status(backend, project).items()

    wait_for(is_reached, expected, LONGEST_WAIT, pause=2)
