"""Show each new model the stop set."""

from collections.abc import Set

import numpy as np

from labelthrift.core import bio
from labelthrift.core.hashing import salted
from labelthrift.core.values import IntArray, Job
from labelthrift.engine.lessons import pa
from labelthrift.engine.pool import Pool
from labelthrift.engine.settings import Learned, RoundSettings
from labelthrift.engine.sizes import batch_tasks
from labelthrift.engine.stopping.rule import STOP_SET_ITEMS, Checkpoint, Stopping


def watch(
    pool: Pool,
    learned: Learned,
    labelled: Set[int],
    settings: RoundSettings,
    stopping: Stopping,
) -> Stopping:
    """Compares the model's predictions with earlier ones."""
    if learned.model is None:
        return Stopping()
    items, is_spans = _items_per_task(pool), settings.job is Job.SPANS
    tasks = pool.select(_stop_set(pool, items, settings.seed))
    decisions = learned.model.decisions(tasks)
    if is_spans:
        decisions, tasks_in_batch, batch_items = bio.label_of(decisions) + 1, batch_tasks(pool), 0
    else:  # a batch is some tasks as well as instances, or one long task would be a batch by itself
        tasks_in_batch, batch_items = pa.BATCH, pa.batch_size(int(items.sum()))
    by_task = np.split(decisions, tasks.item_bounds[1:-1])
    predicted = zip(tasks.index.task_ids.tolist(), by_task, strict=False)
    latest = Checkpoint(
        {task: tuple(each.ravel().tolist()) for task, each in predicted},
        settings.labels,
        spans=is_spans,
        labelled_tasks=learned.labelled_tasks,
        labelled_items=learned.examples,
    )
    return stopping.after(latest, labelled, tasks_in_batch, batch_items)


def _items_per_task(pool: Pool) -> IntArray:
    """Instances, or else sentences."""
    index = pool.index
    if pool.instances is None:
        return np.diff(index.sentence_bounds.searchsorted(index.task_bounds))
    return np.diff(pool.item_bounds)


def _stop_set(pool: Pool, items: IntArray, seed: int) -> IntArray:
    """The start of a fixed random order, so it changes only where the pool does."""
    order = salted(pool.index.task_ids, f"stop set {seed}").argsort()
    order = order[(items[order] > 0) & pool.is_readable[order]]
    return order[: items[order].cumsum().searchsorted(STOP_SET_ITEMS) + 1]
