"""How confident the model is of each control, and whether it is right about all of that task."""

from collections.abc import Sequence

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.engine.inference import DIRECTION, Predictions
from labelthrift.engine.measures.held_out import HeldOut
from labelthrift.engine.measures.records import STEPS, Calibration
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.training.training_set import RIGHT


def calibration(log: WorkLog, questions: Sequence[HeldOut], seconds: FloatArray) -> Calibration:
    """`seconds` are those of `log.rest`."""
    if not (questions and questions[0].models and len(log.controls)):
        return Calibration()
    models = {
        it: [one for each in questions for one in each.models[it]] for it in questions[0].models
    }
    folds = questions[0].folds[np.isin(log.rows, log.controls)]
    confidences = np.zeros(len(folds))
    for fold, own in models.items():
        tasks = log.pool.select(log.controls[folds == fold])
        confidences[folds == fold] = Predictions(own, tasks).confidence()
    match_counts = np.hstack([each.of_controls for each in questions])
    is_wrong = (match_counts != match_counts[:, :, [RIGHT]]).any(axis=(1, 2))
    for facet in (it for each in questions for it in each.training_set.facets):
        is_wrong |= np.isin(log.controls, facet.blank_rows) & (facet.question.facet != DIRECTION)
    order = (-confidences).argsort(kind="stable")
    order = order[log.is_sampled[order]]

    readable = log.pool.is_readable[log.rest]
    rest = Predictions(
        next(iter(models.values())), log.pool.select(log.rest[readable])
    ).confidence()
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
