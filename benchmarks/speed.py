"""Rounds without Label Studio. Each loads the cached pool, refits, scores and drafts the queues."""

import random
import resource
import time
from collections.abc import Callable, Collection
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
from benchmarks.tables import markdown
from labelthrift.core.questions import Job, Question
from labelthrift.core.values import Annotation, Task
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.round import Round, run_round
from labelthrift.engine.settings import RoundSettings
from labelthrift.engine.strategies.registry import PAPERS
from labelthrift.offline.files.reader import read_dataset
from labelthrift.offline.simulation.scores import Scorer
from labelthrift.service.store.pool_cache import current_pool

RECIPE = Recipe(language=pools.LANGUAGE)
SMALL, LARGE, LABELLED, ADDED, TEAM = 30_000, 300_000, 1000, 1000, 20
DOCUMENTS, LABELLED_DOCUMENTS = 100_000, 2000
SENTENCES_PER_DOCUMENT = 50
REPEATS = 3
SPANS = RoundSettings((Question(Job.SPANS, pools.LABELS),))


class Cached:
    """Tasks whose index is on disk. It counts the texts that it is asked for."""

    def __init__(self, path: Path, recipe: Recipe = RECIPE) -> None:
        self.path, self.recipe, self.hashes = path, recipe, {}

    def add(self, texts: list[str]) -> int:
        tasks = {it: Task(it, text) for it, text in enumerate(texts, len(self.hashes))}
        self.hashes |= {task.id: task.content_hash for task in tasks.values()}
        asked = []

        def read(ids: Collection[int]) -> list[Task]:
            asked.extend(ids)
            return [tasks[each] for each in ids]

        current_pool(self.path, self.hashes, read, self.recipe)
        return len(asked)

    def pool(self) -> Pool:
        return current_pool(self.path, self.hashes, None, self.recipe)


def timed(action: Callable[..., object], *arguments: object) -> tuple[float, object]:
    started = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - started, result


def apart(action: Callable[..., object], *arguments: object) -> tuple[object, float]:
    """In a process of its own: the result, and the process's peak memory in GiB."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(_with_peak, action, *arguments).result()


def _with_peak(action: Callable[..., object], *arguments: object) -> tuple[object, float]:
    return action(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def warm_round(cached: Cached, work: list[Annotation], settings: RoundSettings) -> float:
    """After a Submit by each of the last annotators, so that all their queues are ranked again."""
    threadpool_limits(1)
    before = work[: -max(len(settings.tab_owners), 1)]
    _, state = run_round(cached.pool(), before, settings, RoundState(at_random=True), len(work))
    return median(
        timed(lambda: run_round(cached.pool(), work, settings, state, len(work)))[0]
        for _ in range(REPEATS)
    )


def indexed(cached: Cached, texts: list[str]) -> tuple[float, int, Cached]:
    return *timed(cached.add, texts), cached


def against_baseline(corpora: Corpora) -> str:
    threadpool_limits(1)
    labelled, test = pools.labelled(corpora, LABELLED), pools.sentences(corpora, "bc5cdr/test")
    texts = [each.text for each in (*labelled, *pools.pool(corpora, SMALL))]
    work = [each.annotation(task) for task, each in enumerate(labelled)]
    with TemporaryDirectory() as folder:
        cached = Cached(Path(folder, "pool.npz"))
        cached.add(texts)
        pool = cached.pool()
        rounds = {
            name: warm_round(cached, work, replace(SPANS, strategy=name))
            for name in ("cost-cause", "coverage")
        }
    (crf,) = run_round(pool, work, SPANS, RoundState(), 0)[0].models
    open_rows = np.arange(LABELLED, len(texts))
    scoring = median(timed(crf.model.doubts, pool.select(open_rows))[0] for _ in range(REPEATS))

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

    def row(name: str, ours: float, theirs: float) -> tuple[str, ...]:
        return name, f"{ours:.2f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}"

    rows = [row("scoring", scoring, baseline.scoring_seconds)]
    rows += [row(f"warm round, `{name}`", ours, baseline.seconds) for name, ours in rounds.items()]
    theirs = replace(crf, model=SimpleNamespace(decisions=lambda _: their_tags))
    rows.append(("F1", *(f"{scorer.f1([each]):.3f}" for each in (crf, theirs)), ""))
    return markdown(("", "labelthrift", "Baseline", "Times faster"), rows)


def growth(corpora: Corpora) -> str:
    labelled, unlabelled = pools.labelled(corpora, LABELLED), pools.pool(corpora, LARGE + ADDED)
    texts = [each.text for each in (*labelled, *unlabelled)]
    work = [each.annotation(task) for task, each in enumerate(labelled)]
    team = [each.annotation(task, task % TEAM) for task, each in enumerate(labelled)]
    rows = []

    def note(name: str, seconds: float, peak: float) -> None:
        rows.append((name, f"{seconds:.1f}", f"{peak:.2f}"))

    with TemporaryDirectory() as folder:
        for size in (SMALL, LARGE):
            cached = Cached(Path(folder, f"{size}.npz"))
            (seconds, _, cached), peak = apart(indexed, cached, texts[: LABELLED + size])
            note(f"{size:,} sentences: first index", seconds, peak)
            for name in ("cost-cause", "coverage"):
                settings = replace(SPANS, strategy=name)
                note(f"warm round, `{name}`", *apart(warm_round, cached, work, settings))
                if size == SMALL:
                    settings = replace(settings, tab_owners=tuple(range(TEAM)))
                    note(f"with {TEAM} personal queues", *apart(warm_round, cached, team, settings))
        (seconds, asked, _), peak = apart(indexed, cached, texts[-ADDED:])
        note(f"adding {ADDED:,}, which tokenised {asked:,}", seconds, peak)

        tagged = (
            Cached(Path(folder, "tagged.npz"), Recipe.installed(Job.SPANS, "en")),
            texts[:SMALL],
        )
        (seconds, _, _), peak = apart(indexed, *tagged)
        note(f"{SMALL:,} sentences: first index with a spaCy model", seconds, peak)

        texts, work, settings = _abstracts(corpora)
        cached = Cached(Path(folder, "abstracts.npz"), replace(RECIPE, job=Job.CHOICES))
        (seconds, _, cached), peak = apart(indexed, cached, texts)
        note(f"{DOCUMENTS:,} abstracts: first index", seconds, peak)
        name = f"SVM round, {len(work):,} labelled, {len(settings.questions[0].labels)} classes"
        note(name, *apart(warm_round, cached, work, settings))
    return markdown(("", "Seconds", "Peak GiB"), rows)


def training_limit(corpora: Corpora) -> str:
    """No corpus here is much over the limit, so this shows what the doublings below it gain."""
    (split,) = (scenario := corpora.ner("jnlpba")).splits
    rows = []
    for share in (8, 4, 2, 1):
        work = [
            replace(each, lead_time=1.0)
            for task, each in split.gold.items()
            if task // SENTENCES_PER_DOCUMENT % share == 0
        ]
        learned = Round(split.pool, work, scenario.settings, RoundState(), 0).learn()
        tokens = split.pool.index.lengths[split.pool.rows(each.task_id for each in work)].sum()
        f1 = split.test.f1(learned.models)
        rows.append((f"{tokens:,}", f"{f1:.3f}"))
    return markdown(("Labelled tokens", "F1"), rows)


def _abstracts(corpora: Corpora) -> tuple[list[str], list[Annotation], RoundSettings]:
    dataset = read_dataset(corpora.folder / "ohsumed/train.jsonl")
    tasks = random.Random(0).sample(sorted(dataset.texts), LABELLED_DOCUMENTS)
    gold = dataset.gold
    work = [
        replace(gold[task], id=place + 1, task_id=place, lead_time=len(dataset.texts[task]) / 20)
        for place, task in enumerate(tasks)
    ]
    labels = tuple(sorted({it.label for each in work for it in each.answers}))
    others = pools.spliced(list(dataset.texts.values()), DOCUMENTS, random.Random(1))
    return (
        [*map(dataset.texts.get, tasks), *others],
        work,
        RoundSettings((Question(Job.CHOICES, labels),), strategy=PAPERS),
    )


def _words(index: TokenIndex, texts: list[str]) -> list[Words]:
    return [
        [text[start:end] for start, end in zip(index.starts[at], index.ends[at], strict=True)]
        for text, at in zip(texts, map(index.tokens_of, range(len(index))), strict=True)
    ]


def _tags(index: TokenIndex, row: int, spans: tuple) -> list[str]:
    tags, _ = index.tags(row, spans, pools.LABELS)
    return list(map(str, tags.tolist()))
