"""How much of a project is indexed and encoded. All of a large one would take hours."""

from collections.abc import Collection
from math import inf

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.features.pool import Pool
from labelthrift.selection.controls import control_order

# The open tasks in the set hold about this many tokens at most.
MOST_TOKENS = 2_000_000
# They have this many items at most, each of which takes a vector.
MOST_ITEMS = 500_000
# The set is topped up whenever this share of it has been labelled, and not after every task.
REFILL = 0.05
# The set starts with what the encoder reads in this many seconds.
FIRST_SECONDS = 180
# It doubles once this many tasks are annotated, and again whenever their number doubles.
FIRST_DOUBLING = 25

# Without an encoder, scoring is the limit. It is quick for classes.
MOST_PLAIN_SPAN_TOKENS = 2_000_000
MOST_PLAIN_CLASS_TOKENS = 30_000_000
# While a project is being read, each round indexes it anew, so the window is small.
WHILE_READING = 25_000


def window_tokens(job: TaskType, has_encoder: bool, is_being_read: bool) -> int:
    """How many tokens of open tasks are worth indexing."""
    if is_being_read:
        return WHILE_READING
    if has_encoder:
        return MOST_ITEMS if job is TaskType.SPANS else MOST_TOKENS
    return MOST_PLAIN_SPAN_TOKENS if job is TaskType.SPANS else MOST_PLAIN_CLASS_TOKENS


def affordable_tokens(tokens_per_second: float | None, annotated: int) -> float:
    """A slow encoder gets a small set, which grows as people work. None is an unknown speed."""
    doublings = (annotated // FIRST_DOUBLING).bit_length()
    return min((tokens_per_second or inf) * FIRST_SECONDS * 2.0**doublings, MOST_TOKENS)


def working_set(
    pool: Pool,
    seed: int,
    needed: Collection[int],
    closed: Collection[int],
    tokens: float = MOST_TOKENS,
) -> IntArray:
    """Rows in the order of encoding: the `needed` tasks, and then a random sample.

    The sample is the start of the controls' order, so each control has its vectors in time. It is
    longer by the `closed` tasks, which no strategy can choose. A passage brings its whole stretch.
    """
    task_ids = pool.index.task_ids
    stretches = pool.index.stretches
    order = pool.rows(control_order(task_ids, seed))
    _, first_places = np.unique(stretches[order], return_index=True)
    order = order[first_places[stretches[order]].argsort(kind="stable")]
    # Each task takes a share of the budget, by its tokens or its items, whichever is more.
    shares = np.maximum(pool.index.lengths / tokens, np.diff(pool.item_bounds) / MOST_ITEMS)
    used = shares[np.isin(task_ids, list(closed))].sum()
    sample = order[: shares[order].cumsum().searchsorted(1 + used // REFILL * REFILL) + 1]
    first = np.flatnonzero(np.isin(stretches, stretches[np.isin(task_ids, list(needed))]))
    return np.concatenate([first, sample[~np.isin(sample, first)]])
