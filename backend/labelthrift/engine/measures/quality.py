"""An honest F1: a control is scored by a model that trained neither on it nor on its neighbours."""

from collections.abc import Callable
from functools import partial

import numpy as np

from labelthrift.core.values import IntArray
from labelthrift.engine.lessons.lessons import MARKED
from labelthrift.engine.lessons.question_lessons import QuestionLessons
from labelthrift.engine.measures.bootstrap import estimate
from labelthrift.engine.measures.records import CurvePoint, LabelScore
from labelthrift.engine.measures.work_log import WorkLog

FEWEST_SCORED = 20
# The curve goes back to models of these shares of the work, if they are this many tasks.
SHARES_OF_WORK = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
FEWEST_TRAINED = 20
FOLDS = 8
# Tasks that follow each other are often sentences of one document, whose names a model memorises.
# So folds are made of runs of neighbours. Each has several, in case the tasks are sorted by class.
LONGEST_RUN, FEWEST_RUNS_PER_FOLD = 100, 4

Quality = tuple[tuple[CurvePoint, ...], tuple[LabelScore, ...]]


def cross_fitted(log: WorkLog, lessons: QuestionLessons, trained: IntArray) -> IntArray:
    """The tally of every control, by models of the tasks at `trained` that are not near it."""
    controls = log.controls
    run = min(max(len(log.pool.index) // (FOLDS * FEWEST_RUNS_PER_FOLD), 1), LONGEST_RUN)
    own, others = (rows // run % FOLDS for rows in (controls, trained))
    return np.concatenate(
        [
            lessons.tally(lessons.fit(trained[others != fold]), controls[own == fold])
            for fold in np.unique(own)
        ]
    )


def on_controls(log: WorkLog, place: int = 0) -> Quality:
    """Of the question at this place: F1 as the work went on, and each label's F1 now.

    All of it is on today's controls. Only the first question has a curve of more than one point.
    """
    if len(log.controls) < FEWEST_SCORED:
        return (), ()
    return _quality(log, place, partial(cross_fitted, log, log.questions[place]))


def on_test_set(log: WorkLog, place: int = 0) -> Quality:
    if not len(log.test_rows) or not len(log.rows):
        return (), ()
    fit, tally = log.questions[place].fit, log.tests[place].tally
    return _quality(log, place, lambda trained: tally(fit(trained), log.test_rows))


def _quality(log: WorkLog, place: int, score: Callable[[IntArray], IntArray]) -> Quality:
    sizes = [round(share * len(log.rows)) for share in SHARES_OF_WORK if not place]
    lessons, curve = log.questions[place], []
    for size in (*(size for size in sizes if size >= FEWEST_TRAINED), len(log.rows)):
        trained = log.rows[:size]
        tally = score(trained)
        f1 = estimate(lessons.totals(tally))
        curve.append(CurvePoint(log.seconds_of(trained) / 3600, size, f1))
    return tuple(curve), _label_scores(lessons.labels, tally)


def _label_scores(labels: tuple[str, ...], tally: IntArray) -> tuple[LabelScore, ...]:
    marked = tally[:, :, MARKED].sum(axis=0).tolist()
    return tuple(
        LabelScore(label, marked[column], estimate(tally[:, column]) if marked[column] else None)
        for column, label in enumerate(labels)
    )
