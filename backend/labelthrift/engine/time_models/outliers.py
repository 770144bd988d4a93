"""Lead times that no task explains: breaks, tabs left open, and slips of the mouse."""

import numpy as np
from scipy.stats import median_abs_deviation

from labelthrift.core.values import FloatArray
from labelthrift.engine.time_models import robust
from labelthrift.engine.time_models.model import Timings

MOST_DEVIATIONS = 2.5


def clip(timings: Timings) -> tuple[FloatArray, FloatArray]:
    """The predicted and the clipped seconds of each row. A missing time is given its prediction."""
    predicted = robust.fit(timings).seconds_of(timings)
    if np.isnan(timings.seconds).all():
        return predicted, predicted
    residuals = np.log(timings.seconds / predicted)
    noise = median_abs_deviation(residuals, scale="normal", nan_policy="omit")
    factor = np.exp(MOST_DEVIATIONS * max(noise, robust.LEAST_NOISE))
    clipped = timings.seconds.clip(predicted / factor, predicted * factor)
    return predicted, np.where(np.isnan(clipped), predicted, clipped)
