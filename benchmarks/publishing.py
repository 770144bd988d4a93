"""What each way of publishing an order costs in a real Label Studio, and what it costs annotators.

The tasks are generated. While each way runs, a second connection submits annotations.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.corpora import Corpora
from benchmarks.tables import markdown
from labelthrift.demo.local_studio import install_studio, running_studio
from labelthrift.demo.sentences import generate
from tests.support.studio_api import Project, StudioApi

TASKS = 30_000
REPEATS = 3
IMPORT_CHUNK = 10_000
PAUSE_BETWEEN_SUBMITS = 0.5
SMALL_CHANGE = 4
QUEUE = 200


class Ways:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.tasks = list(project.sentences)
        self.versions = (f"version-{number}" for number in count())
        self.live_version = next(self.versions)
        self.head = self.create(self.tasks[-SMALL_CHANGE:], self.live_version)

    def create(self, tasks: list[int], version: str) -> list[int]:
        return [
            self.project.call("POST", "/api/predictions/", entry)["id"]
            for entry in self._entries(tasks, version)
        ]

    def bulk(self, tasks: list[int], version: str) -> None:
        path = f"{self.project.path}/import/predictions"
        assert self.project.call("POST", path, self._entries(tasks, version))["created"] == len(
            tasks
        )

    def new_version(self, size: int) -> None:
        old, self.live_version = self.live_version, next(self.versions)
        self.bulk(self.tasks[-size:], self.live_version)
        self.project.change(model_version=self.live_version)
        self.project.call("DELETE", f"{self.project.path}/model-versions/", {"model_version": old})

    def change_head(self) -> None:
        old, self.head = self.head, self.create(self.tasks[-SMALL_CHANGE:], self.live_version)
        for prediction in old:
            self.project.call("DELETE", f"/api/predictions/{prediction}/")

    def _entries(self, tasks: list[int], version: str) -> list[dict[str, object]]:
        return [
            {"task": task, "score": place / len(tasks), "result": [], "model_version": version}
            for place, task in enumerate(tasks)
        ]


def timed(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def submits_during(work: Future[float], submit: Callable[[], object]) -> list[float]:
    seconds = []
    while not work.done():
        try:
            seconds.append(timed(submit))
        except AssertionError:  # Label Studio refused the Submit
            seconds.append(float("inf"))
        time.sleep(PAUSE_BETWEEN_SUBMITS)
    return seconds


def measure(_: Corpora) -> str:
    with (
        TemporaryDirectory() as folder,
        running_studio(install_studio(print), Path(folder)) as server,
        ThreadPoolExecutor(1) as publisher,
    ):
        project = StudioApi(server).new_project([])
        sentences = generate(TASKS)
        for first in range(0, TASKS, IMPORT_CHUNK):
            project.add(sentences[first : first + IMPORT_CHUNK])
        ways = Ways(project)
        unlabelled = iter(ways.tasks)
        methods = {
            f"single writes: {SMALL_CHANGE} in, {SMALL_CHANGE} out": ways.change_head,
            "single writes: 25 in": lambda: ways.create(ways.tasks[-25:], "more"),
            f"bulk import: {SMALL_CHANGE} in": lambda: ways.bulk(
                ways.tasks[-SMALL_CHANGE:], "more"
            ),
            "bulk import: 25 in": lambda: ways.bulk(ways.tasks[-25:], "more"),
            f"single writes: {QUEUE} in": lambda: ways.create(ways.tasks[-QUEUE:], "more"),
            f"a new version of {QUEUE}": lambda: ways.new_version(QUEUE),
        }
        rows = []
        for name, method in methods.items():
            seconds, submits = [], []
            for _ in range(REPEATS):
                work = publisher.submit(timed, method)
                submits += submits_during(work, lambda: project.submit(next(unlabelled)))
                seconds.append(work.result())
            saved = [each for each in submits if each < float("inf")]
            failed = f"{len(submits) - len(saved)} of {len(submits)}"
            rows.append((name, f"{median(seconds):.1f}", f"{max(saved, default=0):.1f}", failed))
    return markdown(("Way", "Median seconds", "Slowest Submit meanwhile", "Failed Submits"), rows)
