"""Gold corpora for the SVM jobs, and a simulated annotator who works through them in batches."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import gold
from labelthrift.corpus.tokens import Tokenizer
from labelthrift.corpus.values import Annotation, Answer, Job, Span, Task
from labelthrift.learners.index import TokenIndex
from labelthrift.learners.instances import Instances
from labelthrift.learners.svm import Svm
from labelthrift.learning.settings import RoundSettings
from labelthrift.learning.watching import watch
from labelthrift.pool import Pool
from labelthrift.queues import controls
from labelthrift.queues.activity import Activity
from labelthrift.queues.state import RoundState
from labelthrift.rounds import learn, ranker

INTERACTS = "interacts"
FOLDS = 10


@dataclass(frozen=True)
class Item:
    sentence: gold.Sentence  # its spans are the given ones
    answers: tuple[Answer, ...]


@dataclass(frozen=True)
class Corpus:
    job: Job
    pool: Pool  # a task's id is its position in `items`
    items: list[Item]
    test_index: TokenIndex
    test_items: list[Item]
    binary: bool = False

    @classmethod
    def build(cls, job: Job, train: list[Item], test: list[Item]) -> "Corpus":
        tokenizer = Tokenizer.for_job("en", job)
        train = [each for each in train if len(each.sentence.spans) >= job.spans_per_instance]
        pool = Pool.build(_tasks(train), tokenizer, job=job)
        return cls(job, pool, train, TokenIndex.build(_tasks(test), tokenizer), test)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({answer.label for item in self.items for answer in item.answers}))

    def with_binary_features(self) -> "Corpus":
        instances = Instances.build(self.pool.index, self.job, binary=True)
        return replace(self, pool=replace(self.pool, instances=instances), binary=True)

    def by_instance(self, label: str) -> "Corpus":
        """As in the paper: one class, and each instance is chosen by itself."""
        instances = self.pool.instances
        rows, ids = instances.rows, np.arange(len(instances))
        index = replace(self.pool.index.select(rows), task_ids=ids)
        pool = Pool(
            index,
            self.pool.topics[rows],
            self.pool.text_features[rows],
            replace(instances, rows=ids),
        )
        items = []
        for instance, row in enumerate(rows):
            answer, item = Answer(instances.about(instance), label), self.items[row]
            items.append(Item(item.sentence, (answer,) if answer in item.answers else ()))
        return replace(self, pool=pool, items=items)

    def f1(self, svm: Svm) -> float:
        """Micro-averaged. A gold pair that is no instance of ours counts as missed."""
        instances, truth, positives = self._test
        decisions = svm.decisions(instances)
        right = (decisions & truth[:, [self.labels.index(name) for name in svm.classes]]).sum()
        return 200 * right / (decisions.sum() + positives)

    @cached_property
    def _test(self) -> tuple[Instances, np.ndarray, int]:
        vocabulary = self.pool.instances.vocabulary
        instances = Instances.build(self.test_index, self.job, vocabulary, self.binary)
        truth = [
            [
                Answer(instances.about(each), name) in self.test_items[row].answers
                for name in self.labels
            ]
            for each, row in enumerate(instances.rows)
        ]
        answers = [each for item in self.test_items for each in item.answers]
        return instances, np.array(truth), sum(each.label in self.labels for each in answers)


@dataclass(frozen=True)
class Step:
    tasks: int
    seconds: float
    f1: float
    stop_advised: bool


def annotate(corpus: Corpus, settings: RoundSettings, batches: Iterator[int]) -> Iterator[Step]:
    """The backend's own learner, ranking, controls and stop rule, with a refit after each batch."""
    pool, random = corpus.pool, np.random.default_rng(settings.seed)
    control_order = controls.control_order(pool.index.task_ids, settings.seed)
    state, models, work = RoundState(), None, []
    for size in batches:
        activity = Activity(work, joined_after=0)
        drawn, pending = controls.draw(
            control_order, state.controls, activity, settings.control_share, now=0
        )
        batch = (pending + ranker(pool, activity, models, settings)([], pending))[:size]
        if not batch:
            return
        for task in batch:
            item = corpus.items[task]
            seconds = gold.simulated_seconds(item.sentence, random)
            work.append(Annotation(len(work) + 1, task, 1, (), seconds, 0, answers=item.answers))
        random_tasks = state.random_tasks + (() if models else tuple(batch))
        state = replace(state, controls=drawn, random_tasks=random_tasks)
        learned = learn(pool, work, settings, state=state)
        models = learned.models
        stopping = watch(pool, learned, {each.task_id for each in work}, settings, state.stopping)
        state = replace(state, classes=learned.classes, stopping=stopping)
        f1 = corpus.f1(models.predictor) if models else 0.0
        yield Step(len(work), sum(each.lead_time for each in work), f1, stopping.advised)


def ohsumed(data: Path) -> Corpus:
    train, test = (
        [
            Item(gold.Sentence(row["text"], ()), tuple(Answer((), name) for name in row["labels"]))
            for row in _rows(data / "ohsumed" / f"{part}.jsonl")
        ]
        for part in ("train", "test")
    )
    return Corpus.build(Job.CHOICES, train, test)


def jnlpba(data: Path) -> Corpus:
    train, test = (
        [
            Item(each, tuple(Answer(((s.start, s.end),), s.label) for s in each.spans))
            for each in gold.read_conll(data / "ner" / "jnlpba" / f"{part}.conll")
        ]
        for part in ("train", "test")
    )
    return Corpus.build(Job.TYPING, train, test)


def aimed_folds(data: Path) -> list[Corpus]:
    """No document is on both sides of a fold."""
    rows = _rows(data / "aimed" / "aimed.jsonl")
    documents = np.random.default_rng(0).permutation(sorted({row["doc"] for row in rows}))
    folds = {document: place % FOLDS for place, document in enumerate(documents)}
    return [
        Corpus.build(
            Job.RELATIONS,
            [_interactions(row) for row in rows if folds[row["doc"]] != fold],
            [_interactions(row) for row in rows if folds[row["doc"]] == fold],
        )
        for fold in range(FOLDS)
    ]


def _interactions(row: dict) -> Item:
    extents = {each["id"]: (each["start"], each["end"]) for each in row["entities"]}
    pairs = {
        tuple(sorted({extents[each["from"]], extents[each["to"]]})) for each in row["relations"]
    }
    spans = tuple(Span(*extent, "protein") for extent in sorted(set(extents.values())))
    answers = tuple(Answer(pair, INTERACTS) for pair in sorted(pairs) if len(pair) == 2)
    return Item(gold.Sentence(row["text"], spans), answers)


def _rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def _tasks(items: list[Item]) -> list[Task]:
    return [
        Task(place, each.text, tuple(sorted({(span.start, span.end) for span in each.spans})))
        for place, each in enumerate(item.sentence for item in items)
    ]
