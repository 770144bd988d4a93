"""A project's tasks, with everything about them that needs no labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.thresholds import task_worth, tasks_needed
from labelthrift.core.values import BoolArray, FloatArray, IntArray, Judgement, Task
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.recipe import Recipe
from labelthrift.features.sizes import mean_length
from labelthrift.features.terms import NO_TERMS, Terms
from labelthrift.features.time_features import text_features, time_features
from labelthrift.features.topics import find_topics

NO_TOPIC = -1


@dataclass(frozen=True, eq=False)
class Pool(Features):
    """The features of all tasks that a round looks at, in the order of their ids."""

    topics: IntArray
    text_features: FloatArray  # the time features that need no labels
    terms: Terms = field(default=NO_TERMS, kw_only=True)
    # Of texts from elsewhere. Those are in the pool under negative ids, and are never served.
    earlier: tuple[Judgement, ...] = field(default=(), kw_only=True)

    @classmethod
    def build(cls, tasks: Sequence[Task], recipe: Recipe) -> "Pool":
        """Tokenise these tasks and make a pool of them."""
        return cls.merged([TokenIndex.build(tasks, recipe.tokenizer())], recipe)

    @classmethod
    def merged(
        cls, parts: Sequence[TokenIndex], recipe: Recipe, with_topics: bool = True
    ) -> "Pool":
        """Make one pool of tasks that were tokenised in parts, with its features and topics."""
        index = TokenIndex.merged(parts)
        # Only strategies for spans use topics, and finding them is slow.
        needs_topics = with_topics and recipe.job is TaskType.SPANS
        topics = find_topics(index) if needs_topics else np.full(len(index), NO_TOPIC)
        features = Features.of(index, recipe)
        return cls(
            recipe, index, features.instances, topics, text_features(index), others=features.others
        )

    @property
    def is_earlier(self) -> BoolArray:
        """Whether each task is a text from elsewhere, which trains and is never served."""
        return np.asarray(self.index.task_ids < 0)

    @property
    def task_worth(self) -> float:
        return task_worth(self.recipe.job, mean_length(self))

    def needed(self, sentences: int) -> int:
        """Count the tasks that meet a threshold which is set for sentences."""
        return tasks_needed(sentences, self.task_worth)

    @cached_property
    def readable(self) -> Self:
        """Without the tasks that wait for their vectors."""
        return self if self.is_readable.all() else self.select(np.flatnonzero(self.is_readable))

    def rows(self, task_ids: Iterable[int] | IntArray) -> IntArray:
        """Where these tasks are. Each must be in the pool."""
        ids = task_ids if isinstance(task_ids, np.ndarray) else np.fromiter(task_ids, np.int64)
        return self.index.task_ids.searchsorted(ids)

    def select(self, rows: IntArray) -> Self:
        part = super().select(rows)
        return replace(part, topics=self.topics[rows], text_features=self.text_features[rows])

    def select_readable(self, task_ids: Iterable[int]) -> Self:
        """Those of these tasks that do not wait for their vectors."""
        rows = self.rows(task_ids)
        return self.select(rows[self.is_readable[rows]])

    def time_features(
        self, marked: Iterable[FloatArray] = (), rows: IntArray | slice = slice(None)
    ) -> FloatArray:
        """The time features of these rows. Their entities are the given and the `marked` ones.

        Each of `marked` has a row for each of those tasks, with its entities and their words.
        """
        index = self.index
        words = np.bincount(index.given_rows, np.diff(index.given_tokens).ravel(), len(index))
        given = np.column_stack([index.given_counts, words]).astype(np.float64)
        return time_features(self.text_features[rows], *sum(marked, given[rows]).T)
