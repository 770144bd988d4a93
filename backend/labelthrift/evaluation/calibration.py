"""How confident the model is of each control, and whether it is right about all of that task."""

from collections.abc import Sequence

import numpy as np

from labelthrift.core.scores import RIGHT
from labelthrift.core.values import FloatArray
from labelthrift.evaluation.held_out import HeldOut, predictions_by_fold
from labelthrift.evaluation.records import STEPS, Calibration
from labelthrift.learners.inference import DIRECTION, Predictions


def calibration(
    questions: Sequence[HeldOut], rest: Predictions, seconds: FloatArray
) -> Calibration:
    """Sort the controls, and a sample of the `rest`, by confidence. `seconds` are of the pool."""
    log = questions[0].log
    if not (questions[0].models and len(log.controls)):
        return Calibration()
    confidence_by_row = np.zeros(len(log.pool.index))
    for rows, predicted in predictions_by_fold(questions):
        confidence_by_row[rows] = predicted.confidence()
    confidences = confidence_by_row[log.controls]
    match_counts = np.hstack([question.of_controls for question in questions])
    # A control is wrong unless its right, predicted and marked answers are equally many. It is also
    # wrong where people left a class blank, since the model must give one.
    is_wrong = (match_counts != match_counts[:, :, [RIGHT]]).any(axis=(1, 2))
    for facet in (facet for question in questions for facet in question.training_set.facets):
        is_wrong |= np.isin(log.controls, facet.blank_rows) & (facet.question.facet != DIRECTION)
    order = (-confidences).argsort(kind="stable")
    order = order[log.is_sampled[order]]

    # Tasks that came too late for the controls to sample get no confidence at all.
    task_ids = rest.tasks.index.task_ids
    of_rest = np.where(task_ids > log.last_sampled_task, 0, rest.confidence())
    surest = (-of_rest).argsort(kind="stable")
    rest_seconds = seconds[log.pool.rows(task_ids)]
    shares = rest_seconds[surest].cumsum() / rest_seconds.sum()
    steps = (np.arange(1, STEPS + 1) * len(surest) - 1) // STEPS if len(surest) else surest
    return Calibration(
        tuple(confidences[order].tolist()),
        tuple(np.flatnonzero(is_wrong[order]).tolist()),
        tuple(zip(of_rest[surest][steps].tolist(), shares[steps].round(4).tolist(), strict=True)),
        log.last_sampled_task,
    )
