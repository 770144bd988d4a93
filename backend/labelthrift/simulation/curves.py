"""Learning curves, and the figures that compare them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import wilcoxon

from labelthrift.core.values import FloatArray

GRID_POINTS = 2001
# With fewer pairs, the two-sided test cannot reach p < 0.05 whatever the results.
FEWEST_PAIRS = 6
SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Point:
    """The model's F1 on the test, after so many labels and so many seconds of work."""

    labels: int
    seconds: float
    f1: float  # the mean over the questions
    questions: dict[str, float] = field(default_factory=dict)  # each one's F1, if there are several


# It rises in a straight line from nothing to its first point, and stays level after its last.
Curve = Sequence[Point]


def sampled(curves: Sequence[Curve], grid: FloatArray, axis: str = "seconds") -> FloatArray:
    """Interpolate each curve's F1 at these seconds or labels, as a row for each curve."""
    return np.array(
        [
            np.interp(
                grid,
                [0, *(getattr(point, axis) for point in curve)],
                [0, *(point.f1 for point in curve)],
            )
            for curve in curves
        ]
    )


def alcs(curves: Sequence[Curve], seconds: float) -> FloatArray:
    """The area under each learning curve: its mean F1 over this time."""
    grid = np.linspace(0, 1, GRID_POINTS)
    return np.asarray(np.trapezoid(sampled(curves, grid * seconds), grid))


def time_saved(curves: Sequence[Curve], at_random: Sequence[Curve], seconds: float) -> float | None:
    """The share of time that a strategy saves: 1 - its time / random order's time.

    Both are the time at which the mean curve first reaches the best F1 that random order's has
    within `seconds`. It is None if the strategy never gets there, or random order never rises.
    """
    end = max(seconds, *(curve[-1].seconds for curve in curves))
    grid = np.linspace(0, end, GRID_POINTS)
    best_so_far = np.maximum.accumulate(sampled(curves, grid).mean(axis=0))
    random_best = np.maximum.accumulate(sampled(at_random, grid.clip(max=seconds)).mean(axis=0))
    target_f1 = random_best[-1]
    if not random_best[0] < target_f1 <= best_so_far[-1]:
        return None
    return float(1 - best_so_far.searchsorted(target_f1) / random_best.searchsorted(target_f1))


def paired_p(values: FloatArray, others: FloatArray) -> float | None:
    """Wilcoxon's two-sided signed-rank test. None where no pair differs."""
    differences = values - others
    return float(wilcoxon(differences[differences != 0]).pvalue) if differences.any() else None
