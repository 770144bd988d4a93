"""A pool to choose from, its gold labels, and the test set that models are scored on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from labelthrift.core.copies import copy_hash
from labelthrift.core.questions import Question, TaskType, in_text_order
from labelthrift.core.values import Extent, IntArray, Judgement
from labelthrift.features.features import Features
from labelthrift.features.hints import NO_HINTS, Hints
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.features.terms import Terms
from labelthrift.simulation.effort import Material
from labelthrift.simulation.scores import Scorer
from labelthrift.training.head_start import NO_HEAD_START, HeadStart

# The annotations of each task that several people labelled, and that no ground truth settles.
Versions = Mapping[int, tuple[Judgement, ...]]


@dataclass(frozen=True, eq=False)
class Labelled:
    """Tasks by ascending id, each with one annotation."""

    index: TokenIndex
    texts: Mapping[int, str]
    gold: Mapping[int, Judgement]
    versions: Versions = field(default_factory=dict)

    def only(self, tasks: IntArray) -> "Labelled":
        """Keep only the tasks with these ids."""
        index = self.index.select(self.index.task_ids.searchsorted(tasks))
        return replace(self, index=index, gold={task: self.gold[task] for task in tasks.tolist()})


@dataclass(frozen=True, eq=False)
class Split(Material):
    """A pool for simulated annotators to label, and the texts that its models are tested on."""

    pool: Pool
    test_features: Features
    test_gold: Mapping[int, Judgement]
    versions: Versions
    fold: int = 0  # its place among the splits of its file

    @classmethod
    def build(
        cls,
        train: Labelled,
        test: Labelled,
        recipe: Recipe,
        questions: tuple[Question, ...],
        start: HeadStart = NO_HEAD_START,
        hints: Hints = NO_HINTS,
    ) -> "Split":
        """Make the pool from `train` and any earlier labels, and the features of `test`.

        Earlier texts that are copies of test texts are left out, since they would raise F1.
        """
        tokenizer = recipe.tokenizer()
        test_texts = set(test.index.copy_hashes.tolist())
        tasks = {task.id: task for task in start.tasks if copy_hash(task.text) not in test_texts}
        pool = replace(
            Pool.merged([TokenIndex.build([*tasks.values()], tokenizer), train.index], recipe),
            terms=Terms.of(start.terms, tokenizer),
            earlier=tuple(
                annotation for annotation in start.annotations if annotation.task_id in tasks
            ),
        )
        tested = Features.of(test.index, recipe, pool.vocabulary).with_hints(hints)
        texts = {**train.texts, **{task: earlier.text for task, earlier in tasks.items()}}
        return cls(
            questions, texts, train.gold, pool.with_hints(hints), tested, test.gold, train.versions
        )

    @cached_property
    def test(self) -> Scorer:
        return Scorer(self.test_features, self.test_gold.values(), self.questions)

    def only_label(self, label: str) -> "Split":
        """The same split, where the only question is whether this label applies."""
        # Where the items are instances, the spans are given and must stay.
        kind = "spans" if self.pool.instances is None else "answers"

        def narrowed(work: Any) -> Any:
            marks = tuple(mark for mark in getattr(work, kind) if mark.label == label)
            return replace(work, **{kind: marks})

        question = next(question for question in self.questions if label in question.labels)
        return replace(
            self,
            gold={task: narrowed(work) for task, work in self.gold.items()},
            test_gold={task: narrowed(work) for task, work in self.test_gold.items()},
            questions=(replace(question, labels=(label,), exclusive=False, descriptions=()),),
            versions={
                task: tuple(map(narrowed, versions)) for task, versions in self.versions.items()
            },
        )

    def by_instance(self, positions: Mapping[tuple[int, tuple[Extent, ...]], int]) -> "Split":
        """Make each given span, or pair, a task with an equal share of any lead time.

        `positions` has the id of each new task, by the old task and the instance's spans.
        """
        pool = self.pool
        instances = pool.instances
        assert instances is not None
        tasks = pool.index.task_ids[instances.rows].tolist()
        sharing = Counter(tasks)
        texts = {}
        gold = {}
        whole_rows = np.flatnonzero(pool.is_earlier)  # these stay as they are, and come first
        first = int(pool.item_bounds[len(whole_rows)])
        for instance, task in enumerate(tasks[first:], first):
            whole = self.gold[task]
            about = instances.about(instance)
            position = positions[task, about]
            texts[position] = self.texts[task]
            gold[position] = replace(
                whole,
                task_id=position,
                spans=tuple(span for span in whole.spans if (span.start, span.end) in about),
                answers=tuple(
                    answer for answer in whole.answers if in_text_order(answer).about == about
                ),
                lead_time=whole.lead_time and whole.lead_time / sharing[task],
            )
        kept = pool.index.select(whole_rows)
        spans_each = instances.extents.shape[1]
        rows = np.concatenate([whole_rows, instances.rows[first:]])
        index = replace(
            pool.index.select(rows),
            task_ids=np.append(kept.task_ids, list(gold)).astype(np.int64),
            given=np.vstack([kept.given, instances.extents[first:].reshape(-1, 2)]),
            given_counts=np.append(kept.given_counts, np.full(len(gold), spans_each)),
        )
        new_rows = np.append(instances.rows[:first], np.arange(len(kept), len(rows)))
        pool = replace(
            pool,
            index=index,
            instances=replace(instances, rows=new_rows),
            topics=pool.topics[rows],
            text_features=pool.text_features[rows],
        )
        return replace(self, pool=pool, texts=texts, gold=gold)


def given_extents(annotation: Judgement, job: TaskType) -> tuple[Extent, ...]:
    """The spans that come with the annotation's task, if this job is about given spans."""
    extents = {(span.start, span.end) for span in annotation.spans}
    return tuple(sorted(extents)) if job.spans_per_instance else ()


def instance_positions(
    gold: Mapping[int, Judgement], job: TaskType
) -> dict[tuple[int, tuple[Extent, ...]], int]:
    """Number every span, or pair of spans, of the file: by task, and then by place in the text."""
    instances = (
        (task, about)
        for task, annotation in gold.items()
        for about in combinations(given_extents(annotation, job), job.spans_per_instance)
    )
    return {instance: position for position, instance in enumerate(instances)}
