"""The submitted annotations, as the learners take them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from labelthrift.core.values import Annotation, FloatArray, IntArray, precedence
from labelthrift.engine.pool import Pool
from labelthrift.engine.time_models import least_squares, robust
from labelthrift.engine.time_models.model import TimeFit, Timings, pace_key

TIME_FITS: dict[str, TimeFit] = {"robust": robust.fit, "least-squares": least_squares.fit}


class Work:
    """Every annotation's lead time counts, but only one annotation of a task trains the model."""

    def __init__(self, pool: Pool, annotations: Sequence[Annotation]) -> None:
        self.submitted = sorted(
            (each for each in annotations if not each.skipped),
            key=lambda each: (each.task_id, precedence(each)),
        )
        self.rows = pool.rows(each.task_id for each in self.submitted)
        # For each labelled row of the pool, the position in `submitted` of its example.
        self.examples = {
            row: place
            for place, row in enumerate(self.rows.tolist())
            if self.submitted[place].trains
        }
        self.training = sum(each.trains for each in self.submitted)
        self.labelled_rows = np.fromiter(self.examples, dtype=np.int64)
        self._seconds = np.array([each.seconds for each in self.submitted], dtype=np.float64)
        self.untimed = sum(each.times for each in compress(self.submitted, np.isnan(self._seconds)))

    def places(self, rows: IntArray) -> IntArray:
        """Where the examples of these labelled rows are in `submitted`."""
        return np.fromiter(map(self.examples.__getitem__, rows.tolist()), np.int64)

    def timings(self, features: FloatArray) -> Timings:
        people = np.array([pace_key(each.annotator, each.assisted) for each in self.submitted])
        return Timings(features, self._seconds, people)
