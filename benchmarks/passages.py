"""Whole documents against their passages: a first score, the model, and all the labels."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from statistics import fmean

import numpy as np

from benchmarks import defaults
from benchmarks.corpora import Corpora
from benchmarks.tables import markdown
from benchmarks.teams import FLAWLESS, Watched
from benchmarks.whole_corpus import GOAL, each_seed, true_f1
from labelthrift.core.selections import AUTO
from labelthrift.evaluation.held_out import HeldOut
from labelthrift.evaluation.quality import on_controls
from labelthrift.evaluation.records import Estimate
from labelthrift.files.reader import read_dataset
from labelthrift.simulation.passages import SECONDS_FOR_CONTEXT, in_passages
from labelthrift.simulation.scenario import Scenario, Setup

LANGUAGES = {"bc5cdr": "en", "finer-ord": "en", "cardio": "es"}
MINUTES = 240
# A score should have come by these minutes, on documents and on passages.
SCORE_MINUTES = {False: 120, True: 30}
# The same runs are also timed as if a passage's context took this long.
SLOW_CONTEXT = 6


@dataclass(frozen=True)
class Course:
    """One run. The lists have an entry for each round."""

    score: Estimate | None
    truth: float
    seconds: list[float]
    tasks: list[int]
    model_f1: list[float]
    corpus_f1: list[float]

    def minutes(self, context: float) -> np.ndarray:
        extra = (context - SECONDS_FOR_CONTEXT) * np.array(self.tasks) if context else 0
        return (np.array(self.seconds) + extra) / 60


@lru_cache(maxsize=1)
def scenario_of(corpora: Corpora, name: str, passages: bool) -> Scenario:
    """A fifth of the documents is the test. Of bc5cdr, only its 500 training abstracts are used."""
    whole = read_dataset(corpora.folder / f"documents/{name}.jsonl")
    kept = sorted(whole.texts)[:500]
    train, test = (
        replace(
            whole,
            texts={task: whole.texts[task] for task in tasks},
            annotations=[work for work in whole.annotations if work.task_id in tasks],
        )
        for tasks in ({*kept} - {*kept[::5]}, {*kept[::5]})
    )
    setup = Setup(language=LANGUAGES[name], passages=passages)
    return defaults.scenario_with(f"{name} passages {passages}", train, test, setup, AUTO)


def course(corpora: Corpora, name: str, passages: bool, seed: int) -> Course:
    scenario = scenario_of(corpora, name, passages)
    run = Watched(scenario, scenario.splits[0], (FLAWLESS,), seed)
    points = [(0.0, 0, 0.0, 0.0)]

    def work_until(minutes: float) -> None:
        while (
            run.seconds < 60 * minutes
            and run.queue()
            and (minutes < np.inf or points[-1][3] < GOAL)
        ):
            for _ in range(run.batch):
                if run.seconds < 60 * minutes and run.queue():
                    run.next_task()
            run.run_round()
            model_f1 = run.point().f1 if minutes < np.inf else points[-1][2]
            points.append((run.seconds, len(run.done), model_f1, true_f1(run)))

    work_until(SCORE_MINUTES[passages])
    log = run.log()
    curve, _ = on_controls(HeldOut(log, log.questions[0]), with_curve=False)
    truth = points[-1][2]
    work_until(MINUTES)
    work_until(np.inf)
    return Course(curve[-1].f1 if curve else None, truth, *map(list, zip(*points, strict=True)))


def _first_minute(courses: list[Course], f1: float, context: float) -> str:
    """When the mean curve of the model first reaches this F1."""
    grid = np.arange(MINUTES + 1)
    mean = np.mean([np.interp(grid, run.minutes(context), run.model_f1) for run in courses], axis=0)
    return f"{(mean >= f1).argmax()}" if (mean >= f1).any() else f"over {MINUTES}"


def measure(corpora: Corpora) -> str:
    rows = []
    for name in LANGUAGES:
        whole, split = (
            each_seed(f"documents {name} {passages}", partial(course, corpora, name, passages))
            for passages in (False, True)
        )
        target = fmean(np.interp(MINUTES, run.minutes(0), run.model_f1) for run in whole)
        for title, courses, context in (
            (f"{name}, whole", whole, 0),
            ("passages", split, SECONDS_FOR_CONTEXT),
            (f"with {SLOW_CONTEXT} s of context", split, SLOW_CONTEXT),
        ):
            scored = [run for run in courses if run.score]
            holds = sum(run.score.low <= run.truth <= run.score.high for run in scored)
            width = fmean(run.score.high - run.score.low for run in scored) if scored else 0
            hours = fmean(
                np.interp(GOAL, run.corpus_f1, run.minutes(context)) / 60 for run in courses
            )
            rows.append(
                (
                    title,
                    "" if context == SLOW_CONTEXT else f"{len(scored)}, {holds}, ±{width / 2:.2f}",
                    _first_minute(courses, target, context)
                    if context
                    else f"{MINUTES} ({target:.3f})",
                    f"{hours:.1f}",
                )
            )
            print(rows[-1], flush=True)
    columns = "Scores, holding, width", "Minutes to that model", f"Hours to all labels at {GOAL}"
    return markdown(("", *columns), rows)


def cut_spans(corpora: Corpora) -> str:
    rows = []
    for name, language in LANGUAGES.items():
        whole = read_dataset(corpora.folder / f"documents/{name}.jsonl")
        split = in_passages(whole, language)
        before, after = (sum(len(work.spans) for work in of.annotations) for of in (whole, split))
        rows.append(
            (
                name,
                f"{len(whole.texts):,}",
                f"{len(split.texts):,}",
                f"{before - after} of {before:,} ({1 - after / before:.2%})",
            )
        )
    return markdown(("", "Documents", "Passages", "Spans that are cut"), rows)
