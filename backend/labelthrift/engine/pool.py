"""A project's tasks, with everything about them that needs no labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from labelthrift.core import bio
from labelthrift.core.values import FloatArray, IntArray, Job, Task
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.topics import find_topics
from labelthrift.engine.features.words import Words
from labelthrift.engine.learners.protocol import Doubts
from labelthrift.engine.time_models.features import text_features, time_features


@dataclass(frozen=True, eq=False)
class Pool(Features):
    """The tasks are in the order of their ids."""

    topics: IntArray
    text_features: FloatArray  # the time features that need no labels

    @classmethod
    def build(cls, tasks: Sequence[Task], recipe: Recipe) -> "Pool":
        return cls.merged([TokenIndex.build(tasks, recipe.tokenizer())], recipe)

    @classmethod
    def merged(cls, parts: Sequence[TokenIndex], recipe: Recipe) -> "Pool":
        index = TokenIndex.merged(parts)
        # Only strategies for spans use topics, and finding them is slow.
        topics = find_topics(index) if recipe.job is Job.SPANS else np.zeros(len(index), np.int64)
        return cls(
            recipe, index, Features.of(index, recipe).instances, topics, text_features(index)
        )

    @cached_property
    def words(self) -> Words:
        return Words.of(self.index)

    def rows(self, task_ids: Iterable[int] | IntArray) -> IntArray:
        """Where these tasks are. Each must be in the pool."""
        ids = task_ids if isinstance(task_ids, np.ndarray) else np.fromiter(task_ids, np.int64)
        return self.index.task_ids.searchsorted(ids)

    def select(self, rows: IntArray) -> Self:
        part = super().select(rows)
        return replace(part, topics=self.topics[rows], text_features=self.text_features[rows])

    def time_features(self, doubts: Doubts) -> FloatArray:
        """Before a task is labelled, its entities are the given spans or those a model expects."""
        if self.instances is not None:
            return self.given_time_features()
        kinds = bio.begins(doubts.columns), doubts.columns != bio.OUTSIDE
        return time_features(
            self.text_features, *(self.sum_by_task(doubts.chances @ it) for it in kinds)
        )

    def given_time_features(self) -> FloatArray:
        index = self.index
        words = np.bincount(index.given_rows, np.diff(index.given_tokens).ravel(), len(index))
        counts = (each.astype(np.float64) for each in (index.given_counts, words))
        return time_features(self.text_features, *counts)
