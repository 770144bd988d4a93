"""How confident the model is of each control, and whether it is right about all of that task."""

from collections.abc import Sequence

import numpy as np

from labelthrift.core.scores import RIGHT
from labelthrift.core.values import FloatArray
from labelthrift.evaluation.held_out import HeldOut
from labelthrift.evaluation.records import STEPS, Calibration
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.learners.inference import DIRECTION, Predictions


def calibration(log: WorkLog, questions: Sequence[HeldOut], seconds: FloatArray) -> Calibration:
    """`seconds` are those of `log.rest`."""
    if not (questions and questions[0].models and len(log.controls)):
        return Calibration()
    confidences = np.zeros(len(log.controls))
    for of_fold in zip(*(question.models for question in questions), strict=True):
        models = [fitted for _, of_question in of_fold for fitted in of_question]
        is_held = np.isin(log.controls, of_fold[0][0])
        confidences[is_held] = Predictions(
            models, log.pool.select(log.controls[is_held])
        ).confidence()
    match_counts = np.hstack([question.of_controls for question in questions])
    is_wrong = (match_counts != match_counts[:, :, [RIGHT]]).any(axis=(1, 2))
    for facet in (facet for question in questions for facet in question.training_set.facets):
        is_wrong |= np.isin(log.controls, facet.blank_rows) & (facet.question.facet != DIRECTION)
    order = (-confidences).argsort(kind="stable")
    order = order[log.is_sampled[order]]

    readable = log.pool.is_readable[log.rest]
    rest = Predictions(models, log.pool.select(log.rest[readable])).confidence()
    rest[log.pool.index.task_ids[log.rest[readable]] > log.last_sampled_task] = 0
    surest = (-rest).argsort(kind="stable")
    shares = seconds[readable][surest].cumsum() / seconds[readable].sum()
    steps = (np.arange(1, STEPS + 1) * len(rest) - 1) // STEPS if len(rest) else surest
    return Calibration(
        tuple(confidences[order].tolist()),
        tuple(np.flatnonzero(is_wrong[order]).tolist()),
        tuple(zip(rest[surest][steps].tolist(), shares[steps].round(4).tolist(), strict=True)),
        log.last_sampled_task,
    )
