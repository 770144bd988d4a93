"""Projects of documents, with damaged labels, and with thousands of annotations already."""

import json
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, delayed

from benchmarks import pools
from benchmarks.corpora import NER, Corpora
from benchmarks.strategies import BY_THE_CLOCK, as_table
from benchmarks.tables import markdown
from labelthrift.core.questions import Job
from labelthrift.engine.measures.held_out import HeldOut
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.sizes import FEWEST_TASKS
from labelthrift.offline.files.dataset import Dataset, asking, untimed
from labelthrift.offline.files.reader import read_dataset
from labelthrift.offline.simulation.comparison import Plan, compare
from labelthrift.offline.simulation.replay import Pace
from labelthrift.offline.simulation.scenario import Scenario, Setup
from labelthrift.service.store.models import load_stored
from tests.support.deployment import PAPERS_METHODS, Deployment
from tests.support.studio_api import StudioApi, spans_config
from tests.support.studio_server import StudioServer

SENTENCES_PER_TASK, MINUTES, SEEDS = 20, 240, 6
CHECKED_TASKS, DELETED, DAMAGE_SEEDS = 1500, 0.05, 2
LONGEST_WAIT = 1200


def documents(corpora: Corpora) -> str:
    plan, results = Plan(BY_THE_CLOCK, SEEDS, Pace(FEWEST_TASKS, seconds=60 * MINUTES)), {}
    for name in NER:
        joined = pools.documents(pools.sentences(corpora, f"{name}/train"), SENTENCES_PER_TASK)
        train = Dataset(
            asking(Job.SPANS),
            {task: each.text for task, each in enumerate(joined)},
            [untimed(task, each.spans) for task, each in enumerate(joined)],
        )
        test = read_dataset(corpora.folder / f"ner/{name}/test.conll")
        results[name] = compare(Scenario.build(train, test, Setup()), plan)
    return as_table(results)


def recheck(corpora: Corpora) -> str:
    rows = []
    for name in NER:
        runs = (delayed(_damaged)(corpora.ner(name), seed) for seed in range(DAMAGE_SEEDS))
        damaged, found = zip(*Parallel(-1, max_nbytes=None)(runs), strict=True)
        rows.append((name, f"{fmean(damaged):.0f}", f"{fmean(found):.1%}"))
    return markdown(("", "Damaged tasks", "Of those, in the first tenth"), rows)


def _damaged(scenario: Scenario, seed: int) -> tuple[int, float]:
    (split,), chance = scenario.splits, np.random.default_rng(seed)
    work = [
        replace(each, spans=tuple(it for it in each.spans if chance.random() >= DELETED))
        for each in map(split.gold.get, chance.choice(list(split.gold), CHECKED_TASKS, False))
    ]
    damaged = split.pool.rows(it.task_id for it in work if it != split.gold[it.task_id])
    history = WorkLog(split.pool, work, scenario.settings, RoundState())
    suspicions = HeldOut(history, history.questions[0]).suspicions
    listed = history.rows[(-suspicions.max(axis=(1, 2))).argsort(kind="stable")]
    return len(damaged), float(np.isin(damaged, listed[: CHECKED_TASKS // 10]).mean())


def joining(corpora: Corpora) -> str:
    """Every second task of leoka keeps its annotations."""
    tasks = json.loads((corpora.folder / "timed/leoka.json").read_text(encoding="utf-8"))
    work = [each for task in tasks[::2] for each in task["annotations"]]
    for each in work:
        regions = (it for it in each["result"] if it["from_name"] == "label")
        each["result"] = [it | {"from_name": "entities"} for it in regions]
    labels = {label for each in work for it in each["result"] for label in it["value"]["labels"]}
    with (
        TemporaryDirectory() as folder,
        StudioServer(Path(folder)) as server,
        Deployment(server, Path(folder)) as backend,
    ):
        studio = StudioApi(server)
        people = {
            who: studio.sign_up("annotator").id for who in {it["completed_by"] for it in work}
        }
        for each in work:
            each["completed_by"] = people[each["completed_by"]]
        project = studio.new_project([], spans_config(sorted(labels)))
        project.import_tasks(
            [
                {"data": task["data"], "annotations": [] if place % 2 else task["annotations"]}
                for place, task in enumerate(tasks)
            ]
        )
        backend.serve()
        started = time.monotonic()
        backend.run(
            "connect", "--project", project.id, "--backend-url", backend.url, *PAPERS_METHODS
        )
        status = backend.settled(project, LONGEST_WAIT, state="ordering")
        seconds = time.monotonic() - started
        personal = load_stored(backend.store(project).database, project.id).fit.personal_times
        assert project.next_task() == project.queue()[0]
    return (
        f"With {len(tasks):,} tasks and {status['annotations_seen']:,} annotations, the order came "
        f"{seconds:.0f} s after `connect`, from round {status['round']}. Of {len(people)} "
        f"annotators, {len(personal)} had a time model of their own."
    )
