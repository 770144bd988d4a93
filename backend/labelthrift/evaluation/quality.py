"""An honest F1: a control is scored by a model that trained neither on it nor on its neighbours."""

from collections.abc import Callable

import numpy as np

from labelthrift.core.scores import MARKED
from labelthrift.core.thresholds import FEWEST_SCORED
from labelthrift.core.values import IntArray
from labelthrift.evaluation.bootstrap import estimate, label_score, precision_and_recall
from labelthrift.evaluation.held_out import FOLDS, HeldOut
from labelthrift.evaluation.records import CurvePoint, Estimate, LabelScore
from labelthrift.evaluation.sources import as_on_the_rest
from labelthrift.training.folds import out_of_fold
from labelthrift.training.questions import QuestionTrainingSet

# The curve goes back to models of these shares of the work, if they are this many tasks.
SHARES_OF_WORK = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
FEWEST_TRAINED = 20
# The curve's earlier points make do with fewer folds, which saves most of their models.
EARLIER_FOLDS = 2

Quality = tuple[tuple[CurvePoint, ...], tuple[LabelScore, ...]]


def on_controls(held_out: HeldOut, with_curve: bool) -> Quality:
    """F1 as the work went on, and each label's figures now. All of it is on today's controls."""
    log = held_out.log
    training_set = held_out.training_set
    if len(log.controls) < log.pool.needed(FEWEST_SCORED):
        return (), ()

    def score(size: int) -> IntArray:
        """Give the controls' match counts under models of the first `size` labelled tasks."""
        if size == len(log.rows):
            return held_out.of_controls
        # Reach further into the work, so that each model misses the same share as the last point's.
        reach = log.trained_share(FOLDS) / log.trained_share(EARLIER_FOLDS)
        trained = log.rows[: round(size * reach)]
        folds = out_of_fold(training_set.fit, log.folds(EARLIER_FOLDS), trained, log.controls)
        parts = as_on_the_rest(log, folds)
        return np.concatenate([training_set.match_counts(models, rows) for rows, models in parts])

    return _quality(held_out, with_curve, score)


def on_all_work(held_out: HeldOut) -> tuple[Estimate | None, tuple[LabelScore, ...]]:
    """Give F1 and each label's figures on all the work, by models that have not seen it.

    It is only a first look: earlier work may be no random sample, and chosen tasks are harder.
    """
    if not held_out.models:
        return None, ()
    curve, labels = _quality(held_out, with_curve=False, score=lambda _: held_out.match_counts)
    return curve[-1].f1, labels


def on_assisted_controls(held_out: HeldOut) -> Estimate | None:
    """Estimate F1 on the controls that could have had suggestions. None if they are few."""
    log = held_out.log
    if len(log.assisted_controls) < log.pool.needed(FEWEST_SCORED):
        return None
    match_counts = held_out.match_counts[np.isin(log.rows, log.assisted_controls)]
    return estimate(held_out.training_set.totals(match_counts))


def on_test_set(held_out: HeldOut, tests: QuestionTrainingSet, with_curve: bool) -> Quality:
    """Give F1 on the test tasks as the work went on, and each label's figures now."""
    log = held_out.log
    fit = held_out.training_set.fit
    if not len(log.test_rows) or not len(log.rows):
        return (), ()
    return _quality(
        held_out, with_curve, lambda size: tests.match_counts(fit(log.rows[:size]), log.test_rows)
    )


def _quality(held_out: HeldOut, with_curve: bool, score: Callable[[int], IntArray]) -> Quality:
    """Score a model of all the work, and `with_curve` also models of its earlier parts.

    `score` gives the match counts of a model of so many tasks.
    """
    log = held_out.log
    training_set = held_out.training_set
    curve = []
    sizes = [round(share * len(log.rows)) for share in SHARES_OF_WORK if with_curve]
    sizes = [size for size in sizes if size >= log.pool.needed(FEWEST_TRAINED)]
    for size in (*sizes, len(log.rows)):
        match_counts = score(size)
        totals = training_set.totals(match_counts)
        hours = log.seconds_of(log.rows[:size]) / 3600
        curve.append(CurvePoint(hours, size, estimate(totals), *precision_and_recall(totals)))
    examples = training_set.match_counts((), log.rows)[:, :, MARKED].sum(axis=0).tolist()
    scores = (
        label_score(label, match_counts[:, column], examples[column])
        for column, label in enumerate(training_set.labels)
    )
    return tuple(curve), tuple(scores)
