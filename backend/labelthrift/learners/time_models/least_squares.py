"""The time model of Wei et al.: ordinary least squares for each annotator."""

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.features.time_features import OF_BLANK_TASK
from labelthrift.learners.time_models.model import TimeModel, Timings

# With fewer times than this an annotator is priced by the team's fit.
FEWEST_TIMES = 2 * len(OF_BLANK_TASK)


def fit(timings: Timings) -> TimeModel:
    """Fit seconds = features @ prices, for the team and for each person with enough times."""
    personal = {}
    for annotator in np.unique(timings.annotators).tolist():
        features, seconds = timings.usable(annotator)
        if len(seconds) >= FEWEST_TIMES:
            personal[annotator] = _solve(features, seconds)
    return TimeModel(_solve(*timings.usable()), personal)


def _solve(features: FloatArray, seconds: FloatArray) -> FloatArray:
    """Find the prices with the least squared error."""
    return np.linalg.lstsq(features, seconds)[0].astype(np.float64)
