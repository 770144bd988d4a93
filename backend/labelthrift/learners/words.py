"""The distinct lower-cased words of each task."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.corpus.values import FloatArray, IntArray
from labelthrift.learners.features import Trait
from labelthrift.learners.index import TokenIndex


@dataclass(frozen=True, eq=False)
class Words:
    of_token: IntArray  # a number for each token's word
    count: int
    by_task_and_word: IntArray  # the tokens, sorted by these two
    firsts: IntArray  # where each word of each task begins in that order
    task_bounds: IntArray  # where each task begins among `firsts`

    @classmethod
    def of(cls, index: TokenIndex) -> "Words":
        words = index.numbered(Trait.WORD)
        count = int(words.max(initial=0)) + 1
        keys = index.token_rows * count + words
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return cls(words, count, order, firsts, firsts.searchsorted(index.task_bounds))

    def total(self, token_values: FloatArray) -> FloatArray:
        return np.bincount(self.of_token, token_values, self.count).astype(np.float64)

    def highest_in_tasks(self, token_values: FloatArray) -> csr_matrix:
        """A row per task, and a column per word."""
        highest = np.maximum.reduceat(token_values[self.by_task_and_word], self.firsts)
        columns = self.of_token[self.by_task_and_word[self.firsts]]
        shape = len(self.task_bounds) - 1, self.count
        return csr_matrix((highest, columns, self.task_bounds), shape)
