"""F1 from match counts, and how it varies with the tasks that happened to be scored."""

from math import sqrt

import numpy as np
from scipy.special import ndtri, stdtrit

from labelthrift.core.scores import MARKED, PREDICTED, RIGHT, f1_of
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.evaluation.records import INTERVAL, Estimate, LabelScore

RESAMPLES = 1000


def resampled_f1(match_counts: IntArray) -> FloatArray:
    """Bootstrap F1: resample the tasks with replacement, and give the F1 of each resample.

    The first axis, of tasks, becomes one of resamples. Equal lengths get the same resamples.
    """
    tasks = len(match_counts)
    weights = np.random.default_rng(0).multinomial(tasks, np.full(tasks, 1 / tasks), RESAMPLES)
    return f1_of(np.tensordot(weights.astype(np.float64), match_counts, axes=1))


def estimate(match_counts: IntArray | FloatArray) -> Estimate:
    """Estimate F1 and its interval from each task's match counts, by a Bayesian bootstrap.

    Whole tasks are drawn, since a task's answers go wrong together. Half a right answer and half a
    wrong one are added, as in Jeffreys' interval. Otherwise a few tasks without a mistake would
    give an interval of no width.
    """
    prior = np.ones((2, 3))
    prior[0, RIGHT] = 0
    rows = match_counts.astype(np.float64)
    counts = np.ones(len(match_counts), np.int64)
    if len(rows) > RESAMPLES:  # equal rows can share one weight, which saves memory
        rows, counts = np.unique(rows, axis=0, return_counts=True)
    shapes = np.append(counts, [0.5, 0.5])
    weights = np.random.default_rng(0).gamma(shapes, size=(RESAMPLES, len(shapes)))
    low, high = np.quantile(f1_of(weights @ np.vstack([rows, prior])), INTERVAL).tolist()
    value = float(f1_of(match_counts.sum(axis=0)))
    # A bootstrap of a few tasks is too sure, so the range is widened to that of Student's t.
    tasks = max(len(match_counts), 2)
    widening = (
        sqrt((tasks + 1) / (tasks - 1)) * stdtrit(tasks - 1, INTERVAL[1]) / ndtri(INTERVAL[1])
    )
    ends = value + widening * np.array([min(low - value, 0), max(high - value, 0)])
    return Estimate(value, *ends.clip(0, 1).tolist())


def label_score(label: str, match_counts: IntArray, examples: int) -> LabelScore:
    """Work out one label's figures from its match counts, which have a row per task."""
    precision, recall = precision_and_recall(match_counts)
    marked = int(match_counts[:, MARKED].sum())
    return LabelScore(
        label, marked, estimate(match_counts) if marked else None, precision, recall, examples
    )


def precision_and_recall(match_counts: IntArray) -> tuple[float | None, float | None]:
    """Work out both over all the tasks. Each is None if it would divide by zero."""
    right, predicted, marked = match_counts.sum(axis=0)[[RIGHT, PREDICTED, MARKED]].tolist()
    return right / predicted if predicted else None, right / marked if marked else None
