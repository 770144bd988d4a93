"""The default time model, which a lunch break or a tab left open cannot bend.

Errors are measured on log seconds and clipped (Huber's loss). Coefficients are non-negative and
fitted as shares of a typical task's time, so that one prior suits any text and any pace. Only the
prices of suggestions may be below 0.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import huber
from scipy.stats import median_abs_deviation

from labelthrift.core.values import FloatArray
from labelthrift.features.time_features import ENTITIES, IS_EDIT, bounded
from labelthrift.learners.time_models.model import TimeModel, Timings

# Before any evidence, a fixed cost, the words and the entities take a third of the time each.
# Accepting an entity saves 45% of its time, correcting it adds 20%, and deleting one costs 40%.
PRIOR_SHARES = np.array([1, 1, 1, 0, 0, 0, 0, -0.45, 0.2, 0.4]) / 3
# At least this share of the time is a fixed cost, so that a line such as "." never looks free.
LEAST_FIXED_SHARE = 0.05
# How far a share is expected to lie from the prior (team) and from the team's (annotator).
TEAM_SPREAD = 0.5
PERSONAL_SPREAD = 0.2
# An annotator's speed counts half after this many annotations.
SPEED_EVIDENCE = 3
CLIP_AT_DEVIATIONS = 1.345
LEAST_NOISE = 0.2
SECONDS_WITHOUT_EVIDENCE = 10.0


def prior(features: FloatArray) -> TimeModel:
    """The time model for tasks like these, before any has a lead time."""
    return TimeModel(SECONDS_WITHOUT_EVIDENCE * PRIOR_SHARES * _to_shares(features), {})


def fit(timings: Timings) -> TimeModel:
    """Fit seconds = a typical time * (scaled features @ shares), for the team and each person.

    The team's shares are drawn towards the prior ones, and each person's towards the team's.
    """
    features, seconds = timings.usable()
    if not len(seconds):
        return prior(timings.features)

    to_shares = _to_shares(timings.features)
    scaled = features * to_shares
    typical = np.median(seconds / _predicted(scaled, PRIOR_SHARES))
    team = PRIOR_SHARES
    for _ in range(2):  # the second pass measures the noise around a fitted model
        residuals = np.log(seconds / typical / _predicted(scaled, team))
        noise = max(median_abs_deviation(residuals, scale="normal"), LEAST_NOISE)
        team = _shares(scaled, seconds / typical, PRIOR_SHARES, TEAM_SPREAD, noise)

    personal = {}
    for annotator in np.unique(timings.annotators).tolist():
        features, seconds = timings.usable(annotator)
        if len(seconds):
            scaled = features * to_shares
            slowness = np.median(np.log(seconds / typical / _predicted(scaled, team)))
            their_typical = typical * np.exp(slowness * _trust(len(seconds)))
            shares = _shares(scaled, seconds / their_typical, team, PERSONAL_SPREAD, noise)
            personal[annotator] = their_typical * shares * to_shares
    return TimeModel(typical * team * to_shares, personal)


def _to_shares(features: FloatArray) -> FloatArray:
    """The factors that scale each feature to a mean of 1.

    A feature that was always 0 gets the coefficient 0.
    """
    means = features.mean(axis=0)
    means[IS_EDIT] = max(means[ENTITIES], 1)  # a task's answers, however few had suggestions
    means[IS_EDIT.argmax()] = 1  # the first only says whether there were any
    return np.asarray(np.divide(1, means, out=np.zeros_like(means), where=means > 0))


def _predicted(features: FloatArray, shares: FloatArray) -> FloatArray:
    """Give features @ shares, with a floor under what suggestions save."""
    return np.asarray(bounded(features, shares) @ shares)


def _trust(annotations: int) -> float:
    """How far somebody's own speed counts, from 0 to 1."""
    # The median of one or two times may be a lunch break, so it says nothing about speed yet.
    return 0.0 if annotations < 3 else annotations / (annotations + SPEED_EVIDENCE)


def _shares(
    features: FloatArray, times: FloatArray, usual: FloatArray, spread: float, noise: float
) -> FloatArray:
    """Minimise Huber's loss of the log errors, under a Gaussian prior around the `usual` shares."""
    has_edits = features[:, IS_EDIT].any()

    def loss(shares: FloatArray) -> tuple[float, FloatArray]:
        """Give Huber's loss plus the prior's penalty at these shares, and its gradient."""
        counted = bounded(features, shares) if has_edits else features
        predicted = counted @ shares
        errors = np.log(predicted / times) / noise
        clipped = errors.clip(-CLIP_AT_DEVIATIONS, CLIP_AT_DEVIATIONS)
        drift = (shares - usual) / spread
        return (
            huber(CLIP_AT_DEVIATIONS, errors).sum() + drift @ drift / 2,
            (clipped / predicted / noise) @ counted + drift / spread,
        )

    bounds = [(LEAST_FIXED_SHARE, None)] + [
        (None if is_edit else 0.0, None) for is_edit in IS_EDIT[1:]
    ]
    return np.asarray(minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds).x)


MOST_DEVIATIONS = 2.5


def clip(timings: Timings) -> tuple[FloatArray, FloatArray]:
    """Clip each time to within some deviations of its prediction, which a missing one is given.

    Returns the predicted and the clipped seconds of each row.
    """
    predicted = fit(timings).seconds_of(timings)
    if np.isnan(timings.seconds).all():
        return predicted, predicted
    residuals = np.log(timings.seconds / predicted)
    noise = median_abs_deviation(residuals, scale="normal", nan_policy="omit")
    factor = np.exp(MOST_DEVIATIONS * max(noise, LEAST_NOISE))
    clipped = timings.seconds.clip(predicted / factor, predicted * factor)
    return predicted, np.where(np.isnan(clipped), predicted, clipped)
