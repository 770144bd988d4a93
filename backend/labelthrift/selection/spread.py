"""Keep near-duplicates and tiny lines, which are cheap and score alike, from filling a queue."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core.hashing import text_hash
from labelthrift.core.ranges import within
from labelthrift.core.values import BoolArray, IntArray
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import TokenFeature

# Only this many places are spread out, which is more than the head of any queue.
SPREAD_PLACES = 60
# Of the words in either task, the share that both have. All numbers count as one word.
NEAR_DUPLICATE = 0.7
# A task is tiny if it has at most this many tokens.
TINY_TOKENS = 3
# One place in this many may go to a tiny task.
PLACES_PER_TINY = 5
FIRST_BLOCK = 128
NUMBER_SHAPES = np.array(
    [text_hash(shape) for shape in ("d", "d.d", "d,d", "d:d", "d/d", "d/d/d", "d-d", "d-d-d")],
    dtype=np.uint64,
)


def spread(index: TokenIndex, ranked: IntArray, served: Sequence[int]) -> IntArray:
    """The same rows, with those that are too like an earlier one moved back.

    `served` are the rows that came just before, the latest last.
    """
    order = list(served)
    looked_at = 0
    wanted_length = len(order) + SPREAD_PLACES
    # The ranking is read in growing blocks, since the first one is nearly always enough.
    while looked_at < len(ranked) and len(order) < wanted_length:
        block = ranked[looked_at : 4 * looked_at + FIRST_BLOCK]
        looked_at += len(block)
        words = _word_sets(index, np.array([*order, *block], dtype=np.int64))
        earlier = words[: len(order)]
        words = words[len(order) :]
        free = ~_is_like(words, earlier)
        is_tiny = index.lengths[block] <= TINY_TOKENS
        while len(order) < wanted_length:
            had_tiny = (index.lengths[order[1 - PLACES_PER_TINY :]] <= TINY_TOKENS).any()
            allowed = np.flatnonzero(free & ~(is_tiny & had_tiny))
            if not len(allowed):
                break
            order.append(block[allowed[0]])
            free &= ~_is_like(words, words[allowed[0]])
            free[allowed[0]] = False
    head = np.array(order[len(served) :], dtype=np.int64)
    return np.concatenate([head, ranked[~np.isin(ranked, head)]])


def _word_sets(index: TokenIndex, rows: IntArray) -> csr_matrix:
    """A row for each task, with 1 for each word that it has."""
    tokens, owners = within(index.task_bounds, rows)
    lexemes = index.lexemes[tokens]
    is_number = np.isin(index.lexicon[lexemes, TokenFeature.BRIEF_SHAPE], NUMBER_SHAPES)
    words = np.where(is_number, np.uint64(0), index.lexicon[lexemes, TokenFeature.WORD])
    distinct, columns = np.unique(words, return_inverse=True)
    sets = csr_matrix((np.ones(len(owners)), (owners, columns)), (len(rows), len(distinct)))
    sets.data[:] = 1
    return sets


def _is_like(words: csr_matrix, others: csr_matrix) -> BoolArray:
    """Whether each row is a near duplicate of any of the others, by the Jaccard index."""
    shared = words @ others.toarray().T
    either = np.diff(words.indptr)[:, None] + np.diff(others.indptr) - shared
    return np.asarray((shared >= NEAR_DUPLICATE * either).any(axis=1))
