"""Which tasks of a pool get vectors. A large pool would take hours and gigabytes to encode."""

from collections.abc import Collection

import numpy as np

from labelthrift.core.values import IntArray
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.controls import control_order

# The open tasks in the set hold about this many tokens, and this many items, at most.
MOST_TOKENS, MOST_ITEMS = 2_000_000, 500_000
# The set is topped up whenever this share of it has been labelled, and not after every task.
REFILL = 0.05


def working_set(
    pool: Pool, seed: int, needed: Collection[int], finished: Collection[int]
) -> IntArray:
    """Rows in the order of encoding: the `needed` tasks, and then a random sample.

    The sample is the start of the controls' order, so each control has its vectors in time.
    """
    task_ids = pool.index.task_ids
    order = pool.rows(control_order(task_ids, seed))
    shares = np.maximum(pool.index.lengths / MOST_TOKENS, np.diff(pool.item_bounds) / MOST_ITEMS)
    used = shares[np.isin(task_ids, list(finished))].sum()
    sample = order[: shares[order].cumsum().searchsorted(1 + used // REFILL * REFILL) + 1]
    first = np.flatnonzero(np.isin(task_ids, list(needed)))
    return np.concatenate([first, sample[~np.isin(sample, first)]])
