"""The hours that are still needed for an F1, from the curve so far.

Many curves that near their best as a power of the hours are drawn, and weighed by their fit. There
is no forecast while F1's interval is wide, or if the range would reach from now to never.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.evaluation.records import INTERVAL, CurvePoint, Estimate, Measurement

# A curve with fewer points than this shows no trend.
FEWEST_POINTS = 3
# Only this many of the last points count, since the earliest follow another law.
USED_POINTS = 4
WIDEST_INTERVAL = 0.25  # of the present F1; with a wider one, any forecast would say nothing
DRAWS = 20_000
# The gap to the best F1 is taken to shrink as about this power of the hours.
USUAL_POWER = 0.5
# The logarithm of that power has this standard deviation.
POWER_SPREAD = 0.4
LEAST_SHARE_OF_GAP = 0.1  # of the way from the present F1 to 1, that more work can still go
# An earlier point has an error of its own, which is this share of the present point's.
OWN_NOISE = 0.7
# A real curve departs from a power law by this share of its rise since that point.
MISFIT = 0.15
# No F1 is taken to be known better than this.
LEAST_NOISE = 0.01
# The present F1 is taken to be this many times as uncertain as its interval says, since a curve
# has bumps too. It is the least that made nine ranges in ten hold on each corpus's dev split.
NOISE_FACTOR = 1.5
# One hour's gain departs from a smooth curve's by a factor whose logarithm has this deviation.
LUCK_OF_AN_HOUR = 0.5
DEVIATIONS_IN_INTERVAL = 3.29


@dataclass(frozen=True)
class Forecast:
    """`low` and `high` are the 90% interval of the further hours."""

    f1: float
    verdict: Literal["too-early", "reached", "range", "not-within-pool"] = "too-early"
    low: float | None = None
    high: float | None = None  # None if the pool may run out first


class _Curves(NamedTuple):
    """Many curves that the work may follow. At m times the work, F1 is now + gap (1 - m^-power)."""

    now: FloatArray
    gap: FloatArray
    power: FloatArray
    weights: FloatArray  # how well each fits the points so far
    hours: float  # of the work that trained the models which were scored


def forecast(figures: Measurement, f1: float) -> Forecast:
    """Forecast the further hours that reach this F1, as a range over the possible curves.

    Each curve is solved for the hours, and counts by how well it fits the points so far.
    """
    curve = surest_curve(figures)
    if curve and f1 <= curve[-1].f1.low:
        return Forecast(f1, "reached", 0.0, 0.0)
    if (curves := _possible_curves(figures)) is None or figures.hours_left is None:
        return Forecast(f1)
    gap_left = (1 - (f1 - curves.now) / curves.gap).clip(
        0, 1
    )  # the share of the gap that stays then
    with np.errstate(divide="ignore", over="ignore"):
        hours = (curves.hours * gap_left ** (-1 / curves.power) - curve[-1].hours).clip(min=0)
    # A target above the range that is shown for today's F1 is not reached yet.
    weights = np.where((hours == 0) & (f1 > curve[-1].f1.high), 0, curves.weights)
    low, high = np.quantile(hours, INTERVAL, weights=weights, method="inverted_cdf").tolist()
    if low > figures.hours_left:
        return Forecast(f1, "not-within-pool")
    if not low and high > figures.hours_left:  # from now to never says nothing
        return Forecast(f1)
    return Forecast(f1, "range", low, high if high <= figures.hours_left else None)


def gain_of_next_hour(figures: Measurement) -> Estimate | None:
    """Estimate the F1 that one more hour of work adds, or the rest of the pool if that is less.

    On each possible curve that is gap * (m^-power now - m^-power then), times the hour's luck. It
    is None while it is too early.
    """
    if (curves := _possible_curves(figures)) is None:
        return None
    so_far = surest_curve(figures)[-1].hours
    now, then = (
        (hours / curves.hours) ** -curves.power
        for hours in (so_far, so_far + min(figures.hours_left or 0, 1))
    )
    quantiles = 0.5, *INTERVAL
    gains = (
        curves.gap * (now - then) * np.random.default_rng(1).lognormal(0, LUCK_OF_AN_HOUR, DRAWS)
    )
    return Estimate(
        *np.quantile(gains, quantiles, weights=curves.weights, method="inverted_cdf").tolist()
    )


def surest_curve(figures: Measurement) -> tuple[CurvePoint, ...]:
    """The curve that the first screen and the forecasts both go by. A lead's comes first."""
    if figures.against_lead and figures.curve:
        return figures.curve
    curves = filter(None, (figures.test_curve, figures.curve))
    return min(curves, key=lambda curve: curve[-1].f1.high - curve[-1].f1.low, default=())


def _possible_curves(figures: Measurement) -> _Curves | None:
    """Draw many learning curves from a prior, and weigh each by its fit to the last points.

    The weight is a Gaussian likelihood of the rise since each point. None while it is too early.
    """
    curve = surest_curve(figures)
    if len(curve) < FEWEST_POINTS or not curve[0].hours:
        return None
    if not 0 < curve[-1].f1.high - curve[-1].f1.low <= WIDEST_INTERVAL:
        return None
    *before, last = curve[-USED_POINTS:]
    generator = np.random.default_rng(0)
    noise = (last.f1.high - last.f1.low) / DEVIATIONS_IN_INTERVAL
    now = generator.normal(last.f1.value, np.hypot(NOISE_FACTOR * noise, LEAST_NOISE), DRAWS).clip(
        0, 1 - 1e-6
    )
    gap = (1 - now) * generator.uniform(LEAST_SHARE_OF_GAP, 1, DRAWS)
    power = USUAL_POWER * generator.lognormal(0, POWER_SPREAD, DRAWS)

    # The points share their tasks, and so most of their error. It is their rise that tells.
    misfit = np.zeros(DRAWS)
    for point in before:
        rise = last.f1.value - point.f1.value
        spread = np.linalg.norm([OWN_NOISE * noise, MISFIT * rise, LEAST_NOISE])
        misfit += ((gap * ((last.hours / point.hours) ** power - 1) - rise) / spread) ** 2 / 2

    # A control is scored by a model that misses a fold of the work.
    trained = 1.0 if curve is figures.test_curve else figures.trained_share
    return _Curves(now, gap, power, np.exp(misfit.min() - misfit), trained * last.hours)
