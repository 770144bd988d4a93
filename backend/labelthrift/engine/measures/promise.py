"""The confidence above which the model is right about whole tasks. See docs/methods.md."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.stats import binom

from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.lessons.lessons import RIGHT
from labelthrift.engine.measures.held_out import HeldOut
from labelthrift.engine.measures.records import Calibration, Measurement
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.reading import DIRECTION, Reading

# Two searches share the one chance in ten that a promise is wrong. One starts from the surer half
# of the controls, and the other from as few as could show the accuracy.
RISK_FROM_HALF, RISK_FROM_FEWEST = 0.07, 0.03
RISK = RISK_FROM_HALF + RISK_FROM_FEWEST
STEPS = 100


@dataclass(frozen=True)
class Promise:
    accuracy: float
    confidence: float | None = None  # the least that is trusted; None if nothing can be promised
    controls: int = 0  # that reach it
    wrong: int = 0  # of those
    tasks: int = 0  # unlabelled ones that reach it, roughly
    hours: float = 0.0  # that those would take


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
        confidences[folds == fold] = Reading(own, tasks).confidence()
    tally = np.hstack([each.of_controls for each in questions])
    is_wrong = (tally != tally[:, :, [RIGHT]]).any(axis=(1, 2))
    for facet in (it for each in questions for it in each.lessons.facets):
        is_wrong |= np.isin(log.controls, facet.blank_rows) & (facet.question.facet != DIRECTION)
    order = (-confidences).argsort(kind="stable")

    readable = log.pool.is_readable[log.rest]
    rest = Reading(next(iter(models.values())), log.pool.select(log.rest[readable])).confidence()
    surest = (-rest).argsort(kind="stable")
    shares = seconds[readable][surest].cumsum() / seconds[readable].sum()
    steps = (np.arange(1, STEPS + 1) * len(rest) - 1) // STEPS if len(rest) else surest
    return Calibration(
        tuple(confidences[order].tolist()),
        tuple(np.flatnonzero(is_wrong[order]).tolist()),
        tuple(zip(rest[surest][steps].tolist(), shares[steps].round(4).tolist(), strict=True)),
    )


def promise(figures: Measurement, accuracy: float) -> Promise:
    known = figures.calibration
    confidences, size = -np.array(known.confidences), len(known.confidences)
    # No threshold parts controls of equal confidence, so each count reaches to the end of a tie.
    with_ties = confidences.searchsorted(confidences, side="right")
    searches = (size // 2, RISK_FROM_HALF), (0, RISK_FROM_FEWEST)
    count = max(_search(with_ties, known.wrong, 1 - accuracy, *each) for each in searches)
    if not count:
        return Promise(accuracy)
    least, wrong = known.confidences[count - 1], bisect_left(known.wrong, count)
    shares = [share for confidence, share in known.rest if confidence >= least]
    hours = shares[-1] * (figures.hours_left or 0) if shares else 0.0
    return Promise(accuracy, least, count, wrong, figures.unlabelled * len(shares) // STEPS, hours)


def fewest_controls(accuracy: float) -> int:
    """That could show this accuracy, if the model were right about all of them."""
    return ceil(float(np.log(RISK_FROM_HALF) / np.log(accuracy)))


def is_broken(accuracy: float, checked: int, wrong: int) -> bool:
    """Whether so many mistakes are too many for chance."""
    return bool(binom.sf(wrong - 1, checked, 1 - accuracy) < RISK / 2)


def _search(
    with_ties: IntArray, wrong: Sequence[int], error_rate: float, first: int, risk: float
) -> int:
    """Take in ever more of the controls until a test fails, which needs no correction of the risk.

    A test is made only where one more mistake is allowed than before, and on all of them.
    """
    counts = np.arange(1, len(with_ties) + 1)
    allowed = binom.ppf(risk, counts, error_rate) - 1 if error_rate else 0 * counts - 1
    is_step = (np.diff(allowed, prepend=-1) > 0) | (counts == len(counts))
    passed = 0
    for count in with_ties[is_step & (counts >= first)].tolist():
        if bisect_left(wrong, count) > allowed[count - 1]:
            break
        passed = count
    return passed
