"""Some tasks in the form that models read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import TaskType
from labelthrift.core.ranges import expand, within
from labelthrift.core.values import BoolArray, Codes, Extent, FloatArray, IntArray
from labelthrift.features.bags import Bags
from labelthrift.features.hints import NO_HINTS, Hints
from labelthrift.features.index import TASK_STRIDE, TokenIndex
from labelthrift.features.instances import Instances
from labelthrift.features.recipe import EncoderId, Recipe
from labelthrift.features.text_vectors import Vocabulary
from labelthrift.features.vectors import Vectors, centre_of
from labelthrift.features.words import Words

# It starts before the text, and so takes in the marks that an encoder puts around it.
WHOLE_TEXT = np.array([[-1, TASK_STRIDE]])


@dataclass(frozen=True, eq=False)
class Features:
    """Some tasks' tokens, instances and vectors.

    A model decides on *items*: the tokens in a spans job, and the instances in any other.
    """

    recipe: Recipe
    index: TokenIndex
    instances: Instances | None  # None in a spans job
    vectors: Vectors | None = field(default=None, kw_only=True)  # if the recipe has an encoder
    others: tuple["Features", ...] = field(default=(), kw_only=True)  # for the recipe's other jobs
    hints: Hints = field(default=NO_HINTS, kw_only=True)

    @staticmethod
    def of(index: TokenIndex, recipe: Recipe, vocabulary: Vocabulary | None = None) -> "Features":
        """Make the features for each of the recipe's jobs.

        Texts that are not the pool need the pool's `vocabulary`.
        """
        views = []
        for of_job in recipe.per_job:
            instances = None
            if of_job.job is not TaskType.SPANS:
                instances = Instances.build(index, of_job.job, vocabulary, of_job.binary)
            views.append(Features(of_job, index, instances))
        first, *others = views
        return replace(first, others=tuple(others))

    @property
    def views(self) -> tuple["Features", ...]:
        """The same tasks, for each job."""
        return self, *self.others

    @property
    def item_rows(self) -> IntArray:
        """The row of each item's task."""
        return self.index.token_rows if self.instances is None else self.instances.rows

    @cached_property
    def item_bounds(self) -> IntArray:
        """Where each task's items begin, and then where the last one's end."""
        if self.instances is None:
            return self.index.task_bounds
        return self.instances.rows.searchsorted(np.arange(len(self.index) + 1))

    def view_of(self, job: TaskType) -> "Features":
        """Give the same tasks with the features of one of the recipe's jobs."""
        return next(view for view in self.views if view.recipe.job is job)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.index)

    @cached_property
    def is_readable(self) -> BoolArray:
        """For each task, whether a model can read it: false while it waits for its vectors."""
        readable = np.ones(len(self.index), dtype=bool)
        for view in self.views if self.vectors is not None else ():
            readable[view.item_rows[view.dense.places < 0]] = False
        return readable

    @property
    def dense(self) -> Vectors:
        assert self.vectors is not None, "the recipe has no encoder"
        return self.vectors

    @property
    def bags(self) -> Bags:
        assert self.instances is not None, "a spans job has no instances"
        return self.instances.bags

    @property
    def vocabulary(self) -> Vocabulary | None:
        """The words by which whole texts are described. None unless some job classifies those."""
        of_views = (view.instances.vocabulary for view in self.views if view.instances is not None)
        return next(filter(None, of_views), None)

    def sum_by_task(self, item_values: FloatArray) -> FloatArray:
        """Add up a value of each item by its task."""
        return np.bincount(self.item_rows, item_values, len(self.index)).astype(np.float64)

    def answers_in(self, decisions: IntArray) -> list[bio.Entity]:
        """Read a model's decisions, or people's targets, as answers.

        Each is its task's row, its label's place, and its first and last item.
        """
        if self.instances is None:
            return bio.entities(decisions, self.item_rows)
        items, labels = np.nonzero(decisions > 0)
        table = np.column_stack([self.item_rows[items], labels, items, items])
        return list(map(tuple, table.tolist()))

    def about(self, first: int, last: int) -> tuple[Extent, ...]:
        """The offsets of what an answer is about, given its first and last item."""
        if self.instances is None:
            return ((int(self.index.starts[first]), int(self.index.ends[last])),)
        return self.instances.about(first)

    def select(self, rows: IntArray) -> Self:
        """The tasks at these rows, in this order."""
        index = self.index.select(rows)
        others = tuple(view._select(rows, index) for view in self.others)
        return replace(self._select(rows, index), others=others)

    def only_instances(self, chosen: IntArray) -> Self:
        """Keep all the tasks, but only the `chosen` instances, and no other job's view."""
        assert self.instances is not None
        vectors = None if self.vectors is None else self.vectors.select(chosen)
        return replace(self, instances=self.instances.select(chosen), vectors=vectors, others=())

    def extents_to_encode(self, row: int) -> IntArray:
        """The start and the end of the text that each of a task's items is about, job by job."""
        return np.vstack([view._item_extents(row) for view in self.views])

    def with_codes(
        self, encoder: EncoderId, table: Codes, starts: IntArray, described: Mapping[str, Codes]
    ) -> Self:
        """Add an encoder's vectors. `starts` has each task's first row in the table, or -1."""
        # A task's rows in the table hold the items of each job in turn.
        firsts = starts
        views: list[Any] = []
        for view in self.views:
            stops = firsts + np.diff(view.item_bounds)
            places, rows = expand(firsts, stops)
            places[starts[rows] < 0] = -1
            centre = None if view.instances is None else centre_of(table, places[places >= 0])
            vectors = Vectors(table, places, centre, described)
            views.append(
                replace(view, recipe=replace(view.recipe, encoder=encoder), vectors=vectors)
            )
            firsts = stops
        first: Self = views.pop(0)
        return replace(first, others=tuple(views))

    def with_hints(self, hints: Hints) -> Self:
        """Attach another model's answers to the features of every job."""
        return replace(
            self, hints=hints, others=tuple(view.with_hints(hints) for view in self.others)
        )

    def check(self, recipe: Recipe) -> None:
        """Refuse a model of another recipe.

        A model calls this first. On other features it would answer nonsense without failing.
        """
        if recipe != self.recipe:
            raise ValueError(f"A model of {recipe} was given features of {self.recipe}")

    def _select(self, rows: IntArray, index: TokenIndex) -> Self:
        """Cut this one view down to these rows, whose `index` the caller has selected."""
        items, new_rows = within(self.item_bounds, rows)
        instances = (
            None if self.instances is None else replace(self.instances.select(items), rows=new_rows)
        )
        vectors = None if self.vectors is None else self.vectors.select(items)
        return replace(self, index=index, instances=instances, vectors=vectors)

    def _item_extents(self, row: int) -> IntArray:
        """Give the start and the end of the text that each of one task's items is about."""
        items = slice(*self.item_bounds[row : row + 2])
        if self.instances is None:
            return np.column_stack([self.index.starts[items], self.index.ends[items]])
        if not self.recipe.job.spans_per_instance:
            return WHOLE_TEXT
        return self.instances.outer_extents(items)
