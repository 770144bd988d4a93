"""The submitted annotations, as the learners take them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress, groupby

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, IntArray, Judgement, precedence
from labelthrift.engine.pool import Pool
from labelthrift.engine.time_models import least_squares, robust
from labelthrift.engine.time_models.features import edits_of, with_edits
from labelthrift.engine.time_models.model import TimeFit, Timings

TIME_FITS: dict[str, TimeFit] = {"robust": robust.fit, "least-squares": least_squares.fit}


class Work:
    """One annotation stands for each task: it is what a model is scored against."""

    def __init__(self, pool: Pool, annotations: Sequence[Judgement]) -> None:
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

    @cached_property
    def people(self) -> IntArray:
        return np.array([each.annotator for each in self.submitted], dtype=np.int64)

    @cached_property
    def is_by_lead(self) -> BoolArray:
        return np.array([each.by_lead for each in self.submitted], dtype=bool)

    @cached_property
    def is_assisted(self) -> BoolArray:
        return np.array([each.assisted for each in self.submitted], dtype=bool)

    @cached_property
    def is_unread(self) -> BoolArray:
        return np.array([each.unread for each in self.submitted], dtype=bool)

    @property
    def heard(self) -> IntArray:
        """The places of the annotations that a model learns from: each person's last of a task."""
        return self._weighed[0]

    @property
    def is_certain(self) -> BoolArray:
        """Whether each is taken as right: a lead's, a manager's choice, or an earlier label."""
        return self._weighed[1]

    @cached_property
    def _weighed(self) -> tuple[IntArray, BoolArray]:
        work, heard = self.submitted, list[int]()
        is_certain = np.array([it.confirmed or it.task_id < 0 for it in work], dtype=bool)
        training = (place for place, each in enumerate(work) if each.trains)
        for _, places in groupby(training, lambda place: work[place].task_id):
            own = [*places]
            if len(own) > 1:
                is_certain[own] = False  # confirming a task does not say which of them is right
                team = [place for place in own if not work[place].by_lead]
                truths = [place for place in team if work[place].ground_truth]
                # An import marks all that it brings as ground truth, so only a single one settles.
                if len(truths) == 1 < len(team):
                    team, is_certain[truths] = truths, True
                latest = {work[place].annotator: place for place in team}
                own = sorted({*latest.values(), own[-1]})
            heard += own
        return np.array(heard, dtype=np.int64), is_certain | self.is_by_lead

    def heard_of(self, rows: IntArray) -> IntArray:
        """Those of `heard` that are about these rows."""
        return self.heard[np.isin(self.rows[self.heard], rows)]

    def places(self, rows: IntArray) -> IntArray:
        """Where the examples of these labelled rows are in `submitted`."""
        return np.fromiter(map(self.examples.__getitem__, rows.tolist()), np.int64)

    def timings(self, features: FloatArray) -> Timings:
        """`features` are those of the blank tasks."""
        return Timings(with_edits(features, edits_of(self.submitted)), self._seconds, self.people)
