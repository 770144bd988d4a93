"""Three simulated annotators work in a real Label Studio while faults are drawn at random."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from benchmarks.corpora import Corpora
from benchmarks.faults import THEIR_VERSION, Faults, Relay
from benchmarks.soak_passages import AuditedPassages
from benchmarks.tables import markdown
from labelthrift.core.errors import LabelthriftError
from labelthrift.demo.sentences import generate
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.store.handed import HandedTasks
from tests.support.accidents import small_disk
from tests.support.deployment import PAPERS_METHODS, Deployment, RedisServer, wait_for
from tests.support.llm_servers import FakeLlm
from tests.support.studio_api import OUR_VERSION, Person, Project, StudioApi
from tests.support.studio_server import StudioServer

TASKS, PEOPLE, FAULTS = 2000, 3, 1000
SECONDS_PER_TASK = 5
MEAN_SECONDS_BETWEEN_FAULTS = 0.4
# After so many faults, the next waits until a round has finished. Otherwise few ever would.
BURST = 25
# A low accuracy and many controls have the model finish tasks from early on.
HAND_OVER = "--hand-over", "--accuracy", "0.8", "--control-share", "0.3"
OURS = OUR_VERSION, TRUSTED_VERSION


class Work:
    def __init__(self, project: Project, faults: Faults) -> None:
        self.project, self.faults = project, faults
        self.is_over = False
        self.refused: list[str] = []

    def annotate(self, person: Person) -> None:
        """As the editor does, a Submit names the pre-annotation that it started from."""
        while not self.is_over:
            restores = self.faults.restores
            try:
                task = person.call("GET", f"{self.project.path}/next/")
            except (AssertionError, httpx.HTTPError):
                time.sleep(SECONDS_PER_TASK)
                continue
            time.sleep(SECONDS_PER_TASK)
            shown = next((each["id"] for each in task["predictions"]), None)
            before = self.faults.studio_changes
            try:
                with self.faults.submitting:
                    if restores == self.faults.restores:  # or else the editor is reloaded
                        saved = self.project.submit(task["id"], person, parent_prediction=shown)
                        self.faults.saved[saved["id"]] = saved
            except (AssertionError, httpx.HTTPError) as error:
                if before % 2 == 0 and before == self.faults.studio_changes:
                    self.refused.append(str(error))
                    print(error, flush=True)

    def on_passages(self, second: AuditedPassages, person: Person) -> None:
        """A person labels the passages until the audit opens, and then the lead its sample."""
        while not self.is_over:
            time.sleep(SECONDS_PER_TASK)
            passages = second.passages
            # Label Studio may be down. The first project counts the Submits that fail otherwise.
            with (
                suppress(AssertionError, httpx.HTTPError, LabelthriftError),
                self.faults.submitting,
            ):
                passages.read()
                if second.store.get().audit is None:
                    task = person.call("GET", f"{passages.path}/next/")["id"]
                    saved = passages.submit(task, person)
                    self.faults.saved[saved["id"]] = saved
                elif task := second.next_to_audit():
                    saved = passages.submit(task, second.lead)
                    self.faults.saved[saved["id"]] = saved


def theirs(project: Project) -> dict[int, object]:
    """Each task's data and foreign predictions."""
    return {
        task["id"]: (
            task["data"],
            [it for it in task["predictions"] if it["model_version"] not in OURS],
        )
        for task in project.snapshot()["tasks"]
    }


def is_ordering(backend: Deployment, project: Project, annotations: int) -> bool:
    status, settings = backend.status(project), project.settings()
    return (
        (status["state"], status["annotations_seen"]) == ("ordering", annotations)
        and (settings["sampling"], settings["model_version"])
        == ("Uncertainty sampling", OUR_VERSION)
        and status["up_to_date"]
        and not status["handing_over"]
    )


def measure(_: Corpora) -> str:
    chance, drawn, waits = random.Random(0), Counter(), []
    handed_over: list[int] = []
    with (
        TemporaryDirectory() as folder,
        small_disk(Path(folder, "models"), "200m") as is_mounted,
        StudioServer(Path(folder)) as server,
        RedisServer(Path(folder)) as redis,
        FakeLlm() as llm,
        Deployment(server, Path(folder), REDIS_URL=redis.url, LLM_URL=llm.url) as backend,
        Relay(backend.url) as relay,
        ThreadPoolExecutor(PEOPLE + 1) as team,
    ):
        assert is_mounted, "Run this part as root, so that it can fill a disk of its own."
        project = _pre_annotated(StudioApi(server))
        before, faults = theirs(project), Faults(backend, redis, relay, project)
        backend.start_worker().serve()
        flags = "--backend-url", relay.url, "--language", "xx", *PAPERS_METHODS, *HAND_OVER
        backend.run("connect", "--project", project.id, *flags)
        backend.settled(project)
        work, kinds = Work(project, faults), faults.kinds()
        people = [project.studio.sign_up("annotator") for _ in range(PEOPLE)]
        working = [team.submit(work.annotate, person) for person in people]
        second = AuditedPassages(project.studio, backend, relay.url, llm)
        working.append(team.submit(work.on_passages, second, people[0]))
        try:
            for name in chance.choices(list(kinds), [it for _, it in kinds.values()], k=FAULTS):
                time.sleep(chance.expovariate(1 / MEAN_SECONDS_BETWEEN_FAULTS))
                kinds[name][0]()
                drawn[name] += 1
                if drawn.total() % BURST == 0:
                    waits.append(_seconds_to_a_round(backend, project))
                    handed_over.append(len(_trusted(project)))
                    second.after_burst(is_second_half=2 * drawn.total() >= FAULTS)
                    print(drawn.total(), len(faults.saved), handed_over[-1], waits[-1], flush=True)
        finally:
            work.is_over = True
        for each in working:
            each.result()
        ended, count = time.monotonic(), project.settings()["total_annotations_number"]
        wait_for(lambda: is_ordering(backend, project, count), "ordering", 600, pause=0.5)
        recovery = time.monotonic() - ended

        of_passages = second.results(faults.losses)
        both = project, second.passages
        backend.settled(second.passages)
        found = {each["id"]: each for one in both for each in one.annotations()}
        kept = ("task", "result", "lead_time", "completed_by")
        changed = sum(
            any(found.get(number, {}).get(key) != each[key] for key in kept)
            for number, each in faults.saved.items()
        )
        after, status = theirs(project), backend.status(project)
        copied = [each for one in both for each in backend.annotations(one)]
        in_order = not (queue := project.queue()) or project.next_task() in queue[: PEOPLE + 1]
        trusted, store = _trusted(project), backend.store(project)
        recorded = HandedTasks(store.database, store.id).marks()
    rows = {
        "Faults": f"{drawn.total():,}: " + ", ".join(f"{name} {drawn[name]}" for name in kinds),
        "Rounds that finished meanwhile": f"{status['round']:,}",
        "Seconds from a burst to a finished round": f"median {median(waits):.0f}, at most "
        f"{max(waits):.0f}",
        "Submits that failed while Label Studio was up": len(work.refused),
        "Tasks whose data or foreign predictions changed": sum(
            before.get(task) != after.get(task) for task in before | after
        ),
        "Annotations that changed": changed,
        "Annotations in Label Studio": f"{len(found):,}",
        "Annotations that only one side has": len(found.keys() ^ {each.id for each in copied}),
        "Bursts that ended with a hand-over": f"{sum(map(bool, handed_over))} of {len(waits)}",
        "Trusted labels at the end": f"{len(trusted):,}",
        "Trusted labels that only one side has, or that are there twice": len(
            recorded.keys() ^ {*trusted}
        )
        + len(trusted)
        - len({*trusted}),
        "Seconds from the last fault to ordering": f"{recovery:.0f}" if in_order else "never",
    }
    return markdown(("", "Result"), (rows | of_passages).items())


def _trusted(project: Project) -> list[int]:
    return [it["task"] for it in project.predictions() if it["model_version"] == TRUSTED_VERSION]


def _seconds_to_a_round(backend: Deployment, project: Project) -> float:
    store, started = backend.store(project), time.time()
    wait_for(lambda: store.get().report.finished_at > started, "a round", 600, pause=0.5)
    return time.time() - started


def _pre_annotated(studio: StudioApi) -> Project:
    project = studio.new_project(generate(TASKS))
    predictions = [
        {"task": task, "result": project.result(task)[:1], "model_version": THEIR_VERSION}
        for task in project.sentences
    ]
    project.call("POST", f"{project.path}/import/predictions", predictions)
    project.change(model_version=THEIR_VERSION)
    return project
