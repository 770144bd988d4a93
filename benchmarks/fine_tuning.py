"""`labelthrift train` against the live model and against random labels. It needs PyTorch."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks import people
from benchmarks.corpora import Corpora
from benchmarks.defaults import CONTROL_SHARE, datasets, scenario_of
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.core.selections import AUTO
from labelthrift.core.values import Task
from labelthrift.encoders.choice import default_base
from labelthrift.engine.teaching import Teaching
from labelthrift.evaluation.scoring import Scores
from labelthrift.files.dataset import Dataset
from labelthrift.files.reader import read_dataset
from labelthrift.labelstudio.schema import Schema
from labelthrift.model.trained import ProjectModel, words_per_second
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.replay import Pace, Replay, played
from labelthrift.simulation.scenario import Scenario
from labelthrift.transformer.plan import Example, Plan, examples_of
from labelthrift.transformer.running import QUANTISED_FILE, Transformer

CORPORA = ("news", "ncbi-disease", "banking77")
MINUTES = 60
SEEDS = 3


@cache
def _case(corpora: Corpora, name: str) -> tuple[Scenario, Dataset]:
    if name == "news":
        return people.news(corpora)[0], read_dataset(corpora.folder / "crowd/news/test.conll")
    return scenario_of(corpora, name, AUTO), datasets(corpora, name)[1]


def _worked(scenario: Scenario, minutes: int, seed: int) -> Replay:
    (split,) = scenario.splits
    settings = replace(scenario.settings, seed=seed, control_share=CONTROL_SHARE, least_depth=20)
    replay = Replay(split, settings, ANNOTATORS[STANDARD].work(split, seed))
    played(replay, Pace(seconds=60 * minutes))
    return replay


def _trained(corpora: Corpora, name: str, examples: Sequence[Example]) -> list[float]:
    """F1 on the test file and words a second, and then the same in 8 bits."""
    from labelthrift.transformer.training import fine_tune

    scenario, test = _case(corpora, name)
    (question,), tasks = scenario.questions, [Task(it, test.texts[it]) for it in test.gold]
    plan = Plan(question, "en", default_base("en"), tuple(examples))
    with TemporaryDirectory() as folder:
        fine_tune(plan, Path(folder), Path(folder, "scratch"), lambda *_: None)
        models = Transformer(Path(folder)), Transformer(Path(folder), weights=QUANTISED_FILE)
    gold, found = [question.marks_of(each) for each in test.gold.values()], []
    for model in models:
        scores = Scores.of([each.text for each in tasks], gold, model.answers(tasks))
        found += scores.f1.value, words_per_second(model.answers, tasks)
    return found


def by_default(corpora: Corpora, name: str, seed: int) -> tuple[float, ...]:
    """F1 and speed of the trained model, and then of the live one."""
    scenario, test = _case(corpora, name)
    replay = _worked(scenario, MINUTES, seed)
    teaching = Teaching(replay.split.pool, replay.annotations, replay.settings, replay.state, True)
    examples, _ = examples_of(teaching, *scenario.questions, replay.split.texts)
    live = ProjectModel.of(replay.models, Schema((), ()), replay.split.pool)
    speed = live.speed([Task(*each) for each in test.texts.items()])
    return *_trained(corpora, name, examples), replay.point().f1, speed


def at_random(corpora: Corpora, name: str, seed: int) -> tuple[float]:
    scenario, _ = _case(corpora, name)
    (split,), (question,) = scenario.splits, scenario.questions
    work = [*ANNOTATORS[STANDARD].work(split, seed).values()]
    random.Random(seed).shuffle(work)
    count = sum(it <= 60 * MINUTES for it in accumulate(each.lead_time for each in work))
    examples = [Example(split.texts[it.task_id], (*question.marks_of(it),)) for it in work[:count]]
    return (_trained(corpora, name, examples)[0],)


def measure(corpora: Corpora) -> str:
    def means(function: Callable[..., tuple[float, ...]], name: str) -> list[float]:
        key = f"fine-tuned {function.__name__} {name}"
        run = partial(function, corpora, name)
        runs = [kept(f"{key} {seed}", partial(run, seed)) for seed in range(SEEDS)]
        return [*map(fmean, zip(*runs, strict=True))]

    rows = []
    for name in CORPORA:
        f1, speed, quantised, quantised_speed, live, live_speed = means(by_default, name)
        f1s = f1, quantised, live, *means(at_random, name)
        speeds = f"{speed / live_speed:.1f} / {quantised_speed / live_speed:.1f}"
        rows.append((name, *(f"{score:.3f}" for score in f1s), speeds))
    columns = "**`train`**", "In 8 bits", "The live model", "Random labels"
    return markdown(("F1", *columns, "Times the live speed / in 8 bits"), rows)
