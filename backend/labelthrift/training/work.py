"""The label table, in the arrays that the learners take."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelthrift.core.values import BoolArray, FloatArray, IntArray, Judgement
from labelthrift.features.pool import Pool
from labelthrift.labels.resolve import resolve
from labelthrift.learners.time_models import least_squares, robust
from labelthrift.learners.time_models.model import TimeFit
from labelthrift.people.haste import is_hasty

# Hasty work has error rates of its own, under the id HASTY - author. That is nobody's id, not even
# the -1 of an unknown author.
HASTY = -10
TIME_FITS: dict[str, TimeFit] = {"robust": robust.fit, "least-squares": least_squares.fit}


class Work:
    """The label table as arrays. A *place* is a position in `submitted`, which is by task."""

    def __init__(self, pool: Pool, judgements: Iterable[Judgement]) -> None:
        """Resolve the judgements, and lay them out task by task, with the one that counts last."""
        self._pool = pool
        self.table = resolve(judgements)
        self.submitted: list[Judgement] = []
        counting: list[int] = []
        heard: list[int] = []
        certain: list[int] = []
        for resolved in self.table.values():
            if len(resolved.submitted) > len(resolved.heard):
                self.submitted += (
                    other for other in resolved.submitted if other not in resolved.heard
                )
            heard += range(len(self.submitted), len(self.submitted) + len(resolved.heard))
            self.submitted += resolved.heard
            counting.append(heard[-1])
            if resolved.is_certain:
                certain.append(heard[-1])
        places = np.arange(len(self.submitted))
        trains = self.column("trains", bool)
        self.rows = pool.rows(judgement.task_id for judgement in self.submitted)
        self.is_heard = np.isin(places, heard)
        self.is_counting = np.isin(places, counting)
        self.is_certain = np.isin(places, certain)
        # The places of the judgements that a model learns from.
        self.heard = np.flatnonzero(self.is_heard & trains)
        # For each row of the pool that trains, the place of the judgement that counts.
        examples = np.flatnonzero(self.is_counting & trains)
        self.labelled_rows = self.rows[examples]
        self.examples = dict(zip(self.labelled_rows.tolist(), examples.tolist(), strict=True))
        self.training = int(trains.sum())
        self.ids: IntArray = self.column("id", int)
        self.people: IntArray = self.column("owner", int)  # who answers for the labels of each
        self.is_by_lead: BoolArray = self.column("by_lead", bool)
        self.is_unread: BoolArray = self.column("unread", bool)
        self.seconds: FloatArray = self.column("seconds", float)
        self.untimed = sum(work.times for work in compress(self.submitted, np.isnan(self.seconds)))

    def column(self, field: str, kind: type) -> NDArray[Any]:
        """One field of each submitted judgement. Among floats, None becomes NaN."""
        return np.array([getattr(judgement, field) for judgement in self.submitted], dtype=kind)

    @cached_property
    def is_assisted(self) -> BoolArray:
        return self.column("assisted", bool)

    @cached_property
    def is_hasty(self) -> BoolArray:
        """Whether each judgement lies in a run that came faster than most people read."""
        pool = self._pool
        return is_hasty(self.submitted, pool.index.lengths[self.rows], pool.recipe.job)

    @cached_property
    def voices(self) -> IntArray:
        """Whose error rates each has. Somebody's hasty work has rates of its own."""
        return np.where(self.is_hasty, HASTY - self.people, self.people)

    def heard_of(self, rows: IntArray) -> IntArray:
        """Those of `heard` that are about these rows."""
        return self.heard[np.isin(self.rows[self.heard], rows)]

    def places(self, rows: IntArray) -> IntArray:
        """Where the examples of these labelled rows are in `submitted`."""
        return np.fromiter(map(self.examples.__getitem__, rows.tolist()), np.int64)
