"""Show each new model the stop set."""

from collections.abc import Set

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.values import IntArray
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.lessons import classes, pa, spans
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
    """A batch is also a number of tasks, so that one long task is never a batch by itself."""
    if (models := learned.models) is None:
        return Stopping()
    items = _items_per_task(pool)
    rows = _stop_set(pool, items, settings.seed)
    if isinstance(models.predictor, Crf):
        predicted = spans.predictions(models.predictor, pool, rows)
        tasks_in_batch, batch_items = batch_tasks(pool), 0
    else:
        predicted = classes.predictions(models.predictor, pool, rows, settings.labels)
        tasks_in_batch, batch_items = pa.BATCH, pa.batch_size(int(items.sum()))
    tasks = pool.index.task_ids[rows].tolist()
    latest = Checkpoint(
        {task: tuple(each.tolist()) for task, each in zip(tasks, predicted, strict=True)},
        settings.labels,
        spans=isinstance(models.predictor, Crf),
        labelled_tasks=learned.labelled_tasks,
        labelled_items=learned.examples,
    )
    return stopping.after(latest, labelled, tasks_in_batch, batch_items)


def _items_per_task(pool: Pool) -> IntArray:
    """Instances, or else sentences."""
    index = pool.index
    if pool.instances is None:
        return np.diff(index.sentence_bounds.searchsorted(index.task_bounds))
    return np.bincount(pool.instances.rows, minlength=len(index))


def _stop_set(pool: Pool, items: IntArray, seed: int) -> IntArray:
    """The start of a fixed random order, so it changes only where the pool does."""
    order = salted(pool.index.task_ids, f"stop set {seed}").argsort()
    order = order[items[order] > 0]
    return order[: items[order].cumsum().searchsorted(STOP_SET_ITEMS) + 1]
