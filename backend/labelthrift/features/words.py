"""The distinct lower-cased words of each task."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core.hashing import HashArray
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import TokenFeature


@dataclass(frozen=True, eq=False)
class Words:
    """Groups an index's tokens by their word, so that a value can be gathered for each word."""

    of_token: IntArray  # a number for each token's word
    keys: HashArray  # the hash of the word that has each number
    by_task_and_word: IntArray  # the tokens, sorted by these two
    firsts: IntArray  # where each word of each task begins in that order
    task_bounds: IntArray  # where each task begins among `firsts`

    @classmethod
    def of(cls, index: TokenIndex) -> "Words":
        """Number the index's words, and group its tokens by task and word."""
        hashes, numbers = np.unique(index.lexicon[:, TokenFeature.WORD], return_inverse=True)
        words = numbers[index.lexemes]
        keys = index.token_rows * len(hashes) + words
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return cls(words, hashes, order, firsts, firsts.searchsorted(index.task_bounds))

    def occurrences(self, index: TokenIndex) -> FloatArray:
        """How often each of our words occurs in any index."""
        counts = np.bincount(index.lexemes, minlength=len(index.lexicon))
        hashes = index.lexicon[:, TokenFeature.WORD]
        numbers = self.keys.searchsorted(hashes)
        is_ours = np.append(self.keys, np.uint64(0))[numbers] == hashes
        return np.bincount(numbers[is_ours], counts[is_ours], len(self.keys)).astype(np.float64)

    def total(self, token_values: FloatArray) -> FloatArray:
        """Sum the values of each word's tokens."""
        return np.bincount(self.of_token, token_values, len(self.keys)).astype(np.float64)

    def highest_in_tasks(self, token_values: FloatArray) -> csr_matrix:
        """The highest value that each word has in each task, with a row for each task."""
        highest = np.maximum.reduceat(token_values[self.by_task_and_word], self.firsts)
        columns = self.of_token[self.by_task_and_word[self.firsts]]
        shape = len(self.task_bounds) - 1, len(self.keys)
        return csr_matrix((highest, columns, self.task_bounds), shape)
