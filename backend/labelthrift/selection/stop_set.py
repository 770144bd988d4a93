"""Show each new model the stop set."""

from collections.abc import Mapping, Set

import numpy as np

from labelthrift.core import bio
from labelthrift.core.hashing import salted
from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray
from labelthrift.features.features import Features
from labelthrift.features.pool import Pool
from labelthrift.features.sizes import batch_tasks
from labelthrift.learners.inference import DIRECTION, Fitted, Predictions
from labelthrift.training import pa
from labelthrift.training.settings import Learned
from labelthrift.training.stop_rule import STOP_SET_ITEMS, Checkpoint, Stopping


def watch(
    pool: Pool, learned: Learned, labelled: Set[int], seed: int, before: Mapping[str, Stopping]
) -> dict[str, Stopping]:
    """Compare each model's predictions on the stop set with earlier ones."""
    stopping = {}
    predicted = dict[TaskType, Predictions]()
    for fitted in learned.models:
        question = fitted.question
        if question.facet == DIRECTION:
            continue
        # A question about marked spans has the stop set of the questions that mark them.
        job = TaskType.SPANS if question.marked_in else question.job
        items = _items_per_task(pool.view_of(job))
        last = before.get(question.key, Stopping())
        # A batch is a number of tasks and a number of instances. Spans need only the tasks.
        batch = batch_tasks(pool), 0
        # A batch needs some tasks as well as instances, or one long task would be a batch.
        if job is not TaskType.SPANS:
            batch = pa.BATCH, pa.batch_size(int(items.sum()))
        if last.can_wait(question.labels, fitted.tasks, batch[0]):
            stopping[question.key] = last
            continue
        if job not in predicted:
            predicted[job] = Predictions(learned.models, pool.select(_stop_set(pool, items, seed)))
        latest = _checkpoint(fitted, predicted[job].view(fitted))
        stopping[question.key] = last.after(latest, labelled, *batch)
    return stopping


def _checkpoint(fitted: Fitted, tasks: Features) -> Checkpoint:
    """Record what a model predicts for each task of the stop set."""
    decisions = fitted.model.decisions(tasks)
    is_spans = tasks.instances is None
    by_task = np.split(
        bio.label_of(decisions) + 1 if is_spans else decisions, tasks.item_bounds[1:-1]
    )
    predicted = zip(tasks.index.task_ids.tolist(), by_task, strict=False)
    return Checkpoint(
        {task: tuple(of_task.ravel().tolist()) for task, of_task in predicted if len(of_task)},
        fitted.question.labels,
        spans=is_spans,
        labelled_tasks=fitted.tasks,
        labelled_items=fitted.examples,
    )


def _items_per_task(pool: Features) -> IntArray:
    """Count each task's instances, or for spans its sentences."""
    index = pool.index
    if pool.instances is None:
        return np.diff(index.sentence_bounds.searchsorted(index.task_bounds))
    return np.diff(pool.item_bounds)


def _stop_set(pool: Pool, items: IntArray, seed: int) -> IntArray:
    """Choose the rows of the stop set, where `items` counts each task's items.

    They are the start of a fixed random order, so the set changes only where the pool does.
    """
    order = salted(pool.index.task_ids, f"stop set {seed}").argsort()
    order = order[(items[order] > 0) & pool.is_readable[order] & ~pool.is_earlier[order]]
    return order[: items[order].cumsum().searchsorted(STOP_SET_ITEMS) + 1]
