"""Rounds without Label Studio. Each learns, scores and drafts the queue."""

import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import pools
from benchmarks.baseline import Baseline, Words
from benchmarks.corpora import Corpora
from benchmarks.pools import Sentence
from benchmarks.stored import StoredProject
from benchmarks.tables import markdown
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Judgement, Task
from labelthrift.engine.round import run_round
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.learners.inference import Fitted
from labelthrift.learners.warm_start import LEAST_NEW
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.simulation.scores import Scorer
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState

RECIPE = Recipe(language=pools.LANGUAGE)
SMALL, LARGE, HUGE = 30_000, 300_000, 3_000_000
LABELLED, MANY_LABELLED, ADDED = 1000, 10_000, 1000
REPEATS = 5
SPANS = RoundSettings((Question(TaskType.SPANS, pools.LABELS),))


def timed(action: Callable[..., object], *arguments: object) -> tuple[float, object]:
    started = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - started, result


def apart(action: Callable[..., object], *arguments: object) -> tuple[object, float]:
    """In a process of its own: the result, and the process's peak memory in GiB."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(_with_peak, action, *arguments).result()


def _with_peak(action: Callable[..., object], *arguments: object) -> tuple[object, float]:
    threadpool_limits(1)
    return action(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def warm_round(
    pool: Pool, work: list[Judgement], settings: RoundSettings
) -> tuple[float, tuple[Fitted, ...]]:
    """Give the median seconds of the last few rounds, and the last models.

    Each round brings enough new work to be refitted, since the plain loop always fits.
    """
    step = int(LEAST_NEW * len(work)) + 1
    first, seconds, recent = len(work) - REPEATS * step, [], RecentScores()
    state = RoundState(at_random=True)
    learned, state = run_round(pool, work[:first], settings, state, first, (), recent)
    for count in range(first + step, len(work) + 1, step):
        started, start = time.perf_counter(), learned.models
        learned, state = run_round(pool, work[:count], settings, state, count, start, recent)
        seconds.append(time.perf_counter() - started)
        assert learned.models[0].model is not start[0].model
    return median(seconds), learned.models


def against_baseline(corpora: Corpora) -> str:
    threadpool_limits(1)
    labelled, test = pools.labelled(corpora, LABELLED), pools.sentences(corpora, "bc5cdr/test")
    texts = [each.text for each in (*labelled, *pools.pool(corpora, SMALL))]
    work = [each.annotation(task) for task, each in enumerate(labelled)]
    pool = Pool.build([Task(*each) for each in enumerate(texts)], RECIPE)
    rounds = {
        name: warm_round(pool, work, replace(SPANS, strategy=name))
        for name in ("coverage", "cost-cause")
    }
    (crf,) = rounds["cost-cause"][1]
    open_rows = np.arange(LABELLED, len(texts))
    scoring = median(timed(crf.model.posterior, pool.select(open_rows))[0] for _ in range(REPEATS))

    words = _words(pool.index, texts)
    tags = [_tags(pool.index, row, each.spans) for row, each in enumerate(labelled)]
    baseline = Baseline(words[:LABELLED], tags, words[LABELLED:])
    index = TokenIndex.build(
        [Task(task, each.text) for task, each in enumerate(test)], RECIPE.tokenizer()
    )
    scorer = Scorer(
        Features.of(index, RECIPE),
        [each.annotation(task) for task, each in enumerate(test)],
        SPANS.questions,
    )
    found = baseline.tags(_words(index, [each.text for each in test]))
    their_tags = np.array([int(tag) for each in found for tag in each])

    theirs = replace(crf, model=SimpleNamespace(decisions=lambda _: their_tags))
    timings = {"the plain loop": (baseline.seconds, [theirs])}
    timings |= {f"labelthrift, `{name}`": each for name, each in rounds.items()}
    rows = [
        (name, f"{seconds:.2f}", f"{baseline.seconds / seconds:.0f}", f"{scorer.f1(models):.3f}")
        for name, (seconds, models) in timings.items()
    ]
    table = markdown(("", "Seconds a round", "Times faster", "F1 of that round's model"), rows)
    return (
        f"{table}\n\nScoring the whole pool takes {scoring:.2f} s, against the plain loop's "
        f"{baseline.scoring_seconds:.1f} s."
    )


def growth(corpora: Corpora) -> str:
    labelled, rows = pools.labelled(corpora, MANY_LABELLED + REPEATS + 1), []
    texts = pools.pool(corpora, LARGE + ADDED)
    cases = (SMALL, LABELLED), (SMALL, MANY_LABELLED), (LARGE, LABELLED), (HUGE, LABELLED)
    for size, count in cases:
        with TemporaryDirectory() as folder:
            project = StoredProject(Path(folder)).create()
            project.add(labelled[:count])
            project.annotate(dict(enumerate(labelled[:count], 1)))
            for first in range(0, size, LARGE):  # a number keeps the copies of a text apart
                project.add([Sentence(f"{it.text} {first}") for it in texts[: min(size, LARGE)]])
            first_round, peak = apart(project.round)
            later = [apart(_after_a_submit, project, each) for each in labelled[-REPEATS:]]
            project.add(texts[-ADDED:])
            added, last_peak = apart(project.round)
        seconds = first_round, median(each for each, _ in later), added
        peak = max(peak, last_peak, *(each for _, each in later))
        rows.append((f"{size:,}", f"{count:,}", *(f"{it:.1f}" for it in seconds), f"{peak:.1f}"))
    columns = "First round", "After a Submit", f"After adding {ADDED:,}", "Peak GiB"
    return markdown(("Sentences", "Labelled", *columns), rows)


def _after_a_submit(project: StoredProject, like: Sentence) -> float:
    """The first queued task is labelled as having no entity, and takes this sentence's time."""
    project.annotate({project.store.progress().state.queued[0]: Sentence(like.text)})
    return project.round()


def _words(index: TokenIndex, texts: list[str]) -> list[Words]:
    return [
        [text[start:end] for start, end in zip(index.starts[at], index.ends[at], strict=True)]
        for text, at in zip(texts, map(index.tokens_of, range(len(index))), strict=True)
    ]


def _tags(index: TokenIndex, row: int, spans: tuple) -> list[str]:
    tags, _ = index.tags(np.array([row]), [spans], pools.LABELS)
    return list(map(str, tags.tolist()))
