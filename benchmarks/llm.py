"""What an LLM's labels bring. They are recorded, and are read as a server's replies would be."""

import json
import random
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache, partial
from statistics import fmean
from unittest.mock import patch

import numpy as np

from benchmarks import defaults
from benchmarks.corpora import Corpora
from benchmarks.tables import markdown
from benchmarks.teams import FLAWLESS, Watched
from benchmarks.whole_corpus import GOAL, each_seed, spans_of_tags
from labelthrift.core.questions import TaskType
from labelthrift.core.scores import f1_of
from labelthrift.core.selections import AUTO
from labelthrift.core.values import Answer, Span, Task
from labelthrift.features.hints import Hints, packed
from labelthrift.files.dataset import Dataset, asking, untimed
from labelthrift.learners.evidence.weigh import their_model
from labelthrift.learners.inference import Fitted
from labelthrift.llm.prompt import Prompt
from labelthrift.llm.replies import answers_in
from labelthrift.selection.controls import control_order
from labelthrift.simulation.goal_cost import hours_to_goal
from labelthrift.simulation.scenario import Scenario, Setup
from labelthrift.simulation.splits import Split
from labelthrift.training.training_set import TrainingSet

# Each row is a corpus and one of its recorded LLMs.
ROWS = (
    ("news", "ChatGPT"),
    ("bc5cdr", "UniNER"),
    ("bc5cdr", "ChatGPT"),
    ("finer-ord", "gpt-4 (2023-07)"),
    ("ncbi", "gpt4_twenty_shot"),
    ("stance", "gpt-4o"),
    ("babe", "gpt_4 zero-shot"),
)
MINUTES = np.arange(121)
# The curve has a point after each of these minutes, and ALC is of the first so many.
LOOKS = (2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 75, 90, 105, 120)
ALC_MINUTES = 30
# Neighbouring texts are often of one document, so the test is every fifth run of this many.
RUN = 20
# Constants were chosen on the runs after the tested ones.
TESTED_RUN = 0


@lru_cache(maxsize=1)
def recorded(corpora: Corpora, name: str) -> tuple[Dataset, dict[str, dict[int, list[Answer]]]]:
    """Give a corpus with its gold labels, and each LLM's labels of it."""
    rows = [*map(json.loads, (corpora.folder / f"llm/{name}.jsonl").read_text().splitlines())]
    texts = {task: row.get("text") or " ".join(row["tokens"]) for task, row in enumerate(rows)}

    def answers(task: int, labels: str | list[str]) -> list[Answer]:
        if isinstance(labels, str):
            return [Answer((), labels)]
        return sorted(spans_of_tags(texts[task], rows[task]["tokens"], labels))

    annotations, by_llm = [], {}
    for task, row in enumerate(rows):
        gold = answers(task, row["gold"])
        spans = [Span(*answer.about[0], answer.label) for answer in gold if answer.about]
        annotations.append(untimed(task, spans, [answer for answer in gold if not answer.about]))
        for llm, labels in row["llm"].items():
            if labels:
                by_llm.setdefault(llm, {})[task] = answers(task, labels)
    job = TaskType.SPANS if "tokens" in rows[0] else TaskType.CHOICES
    return Dataset(asking(job), texts, annotations), by_llm


@lru_cache(maxsize=1)
def scenario_of(corpora: Corpora, name: str, tested_run: int | None) -> Scenario:
    """Without a `tested_run`, the whole corpus is the pool."""
    whole, _ = recorded(corpora, name)
    train, test = (
        replace(
            whole,
            texts={
                task: text
                for task, text in whole.texts.items()
                if (task // RUN % 5 == tested_run) == is_test
            },
            annotations=[
                work
                for work in whole.annotations
                if (work.task_id // RUN % 5 == tested_run) == is_test
            ],
        )
        for is_test in (False, True)
    )
    setup = Setup(holds_out=tested_run is not None)
    return defaults.scenario_with(f"llm {name}", train, test if test.texts else None, setup, AUTO)


def hinted(corpora: Corpora, name: str, llm: str, split: Split, seed: int, arm: str) -> Split:
    """Give the pool and the test what is read from the LLM's replies, as far as the arm has any."""
    whole, by_llm = recorded(corpora, name)
    prompt = Prompt(split.questions, "")
    labels = split.questions[0].labels
    chance = random.Random(seed)
    asked = [*whole.texts]
    if arm == "a quarter":  # The job asks in the controls' order while nobody has labelled.
        asked = control_order(split.pool.index.task_ids, seed)[: len(split.gold) // 4]
    by_text = {}
    for task in by_llm[llm].keys() & asked if arm != "without" else ():
        text, answers = whole.texts[task], by_llm[llm][task]
        if arm == "shuffled":
            answers = [replace(answer, label=chance.choice(labels)) for answer in answers]
        read = answers_in(prompt.reply_to(text, answers), prompt, text, (0, len(text)))
        if read is not None:
            by_text[Task(task, text).content_hash] = packed(read)
    hints = Hints.of(by_text)
    return replace(
        split,
        pool=split.pool.with_hints(hints),
        test_features=split.test_features.with_hints(hints),
    )


def curve(corpora: Corpora, name: str, llm: str, arm: str, seed: int) -> np.ndarray:
    """The test's F1 after each minute, with the default settings and one flawless person."""
    scenario = scenario_of(corpora, name, TESTED_RUN)
    split = hinted(corpora, name, llm, scenario.splits[0], seed, arm)
    is_only_weighed = arm == "only weighed"
    with patch.object(TrainingSet, "taught", None) if is_only_weighed else nullcontext():
        run = Watched(scenario, split, (FLAWLESS,), seed)
        points = [run.point()]
        for minute in LOOKS:
            if run.queue() and not (is_only_weighed and minute > ALC_MINUTES):
                run.work_until(minute, is_watched=False)
                points.append(run.point())
    return np.interp(
        MINUTES, [point.seconds / 60 for point in points], [point.f1 for point in points]
    )


def alone(corpora: Corpora, name: str, llm: str) -> float:
    split = hinted(corpora, name, llm, scenario_of(corpora, name, TESTED_RUN).splits[0], 0, "all")
    (question,) = split.questions
    counts = split.test.match_counts([Fitted(question, their_model(question, split.pool))])
    return float(f1_of(counts.sum(axis=(0, 1))))


def mean_curve(corpora: Corpora, name: str, llm: str, arm: str) -> np.ndarray:
    key = f"llm {name} {arm} {llm if arm != 'without' else ''}"
    return np.mean(each_seed(key, partial(curve, corpora, name, llm, arm)), axis=0)


def measure(corpora: Corpora) -> str:
    rows = []
    for name, llm in ROWS:
        without, both = (mean_curve(corpora, name, llm, arm) for arm in ("without", "all"))
        theirs = alone(corpora, name, llm)
        reached = both >= without[-1]
        gaps = both - np.maximum(without, theirs)
        rows.append(
            (
                f"{name}, {llm.split()[0]}",
                f"{theirs:.3f}",
                *(f"{without[minute]:.3f} → {both[minute]:.3f}" for minute in (15, 30, 120)),
                f"{reached.argmax()}" if reached.any() else "over 120",
                f"{gaps.min():+.3f} at {gaps.argmin()} min",
            )
        )
        print(rows[-1], flush=True)
    columns = "The LLM alone", "15 min", "30 min", "120 min", "Minutes", "Worst gap"
    return markdown(("F1 without → with it", *columns), rows)


def weaker(corpora: Corpora) -> str:
    rows = []
    for name, llm in ROWS[:2]:
        without, both, weighed, quarter, shuffled = (
            mean_curve(corpora, name, llm, arm)
            for arm in ("without", "all", "only weighed", "a quarter", "shuffled")
        )
        rows.append(
            (
                f"{name}, {llm}",
                " → ".join(f"{f1s[: ALC_MINUTES + 1].mean():.3f}" for f1s in (weighed, both)),
                f"{(quarter - without).mean() / (both - without).mean():.0%}",
                f"{(shuffled - without)[15:].min():+.3f}",
            )
        )
        print(rows[-1], flush=True)
    columns = (
        f"ALC of {ALC_MINUTES} min, only weighed → also taught",
        "Gain that a quarter keeps",
        "Shuffled, worst gap from 15 min",
    )
    return markdown(("", *columns), rows)


def hours_to_corpus(corpora: Corpora, arm: str, seed: int) -> float:
    scenario = scenario_of(corpora, "news", None)
    split = hinted(corpora, *ROWS[0], scenario.splits[0], seed, arm)
    run = Watched(scenario, split, (FLAWLESS,), seed)
    return hours_to_goal(run, GOAL, lambda: run.work_until(run.seconds / 60 + 4, is_watched=False))


def corpus(corpora: Corpora) -> str:
    without, both = (
        fmean(each_seed(f"llm corpus {arm}", partial(hours_to_corpus, corpora, arm)))
        for arm in ("without", "all")
    )
    return (
        f"All labels of news reach {GOAL} in {both:.2f} hours with ChatGPT's, "
        f"and in {without:.2f} without them."
    )
