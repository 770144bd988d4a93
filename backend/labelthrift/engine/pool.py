"""A project's tasks, with everything about them that needs no labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import FloatArray, IntArray, Job, Task
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.features.topics import find_topics
from labelthrift.engine.features.words import Words
from labelthrift.engine.time_models.features import text_features


@dataclass(frozen=True, eq=False)
class Pool:
    index: TokenIndex  # by ascending task id
    topics: IntArray
    text_features: FloatArray
    instances: Instances | None = None  # for every job but spans

    @classmethod
    def build(
        cls,
        tasks: Sequence[Task],
        tokenizer: Tokenizer,
        indexed: TokenIndex | None = None,
        job: Job = Job.SPANS,
    ) -> "Pool":
        """The pool of `tasks` and of those `indexed` earlier, which are not tokenised again."""
        new = TokenIndex.build(tasks, tokenizer)
        return cls.of(TokenIndex.merged([new] if indexed is None else [indexed, new]), job)

    @classmethod
    def of(cls, index: TokenIndex, job: Job) -> "Pool":
        if job is Job.SPANS:
            return cls(index, find_topics(index), text_features(index))
        one_topic = np.zeros(len(index), dtype=np.int64)  # no strategy for an SVM uses topics
        return cls(index, one_topic, text_features(index), Instances.build(index, job))

    @cached_property
    def words(self) -> Words:
        return Words.of(self.index)

    def rows(self, task_ids: Iterable[int] | IntArray) -> IntArray:
        """Where these tasks are. Each must be in the pool."""
        ids = task_ids if isinstance(task_ids, np.ndarray) else np.fromiter(task_ids, np.int64)
        return self.index.task_ids.searchsorted(ids)

    def select(self, rows: IntArray) -> "Pool":
        """For a CRF, which needs no instances."""
        return Pool(self.index.select(rows), self.topics[rows], self.text_features[rows])
