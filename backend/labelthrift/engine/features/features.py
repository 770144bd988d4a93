"""Some tasks in the form that models read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from labelthrift.core.ranges import expand
from labelthrift.core.values import BoolArray, FloatArray, IntArray, Job
from labelthrift.engine.features.bags import Bags
from labelthrift.engine.features.index import TASK_STRIDE, TokenIndex
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.features.recipe import EncoderId, Recipe
from labelthrift.engine.features.text_vectors import Vocabulary
from labelthrift.engine.features.vectors import Vectors

# It starts before the text, and so takes in the marks that an encoder puts around it.
WHOLE_TEXT = np.array([[-1, TASK_STRIDE]])


@dataclass(frozen=True, eq=False)
class Features:
    """A model decides on *items*: the tokens in a spans job, and the instances in any other."""

    recipe: Recipe
    index: TokenIndex
    instances: Instances | None  # None in a spans job
    vectors: Vectors | None = field(default=None, kw_only=True)  # if the recipe has an encoder

    @staticmethod
    def of(index: TokenIndex, recipe: Recipe, vocabulary: Vocabulary | None = None) -> "Features":
        """Texts that are not the pool need the pool's `vocabulary`."""
        recipe.check_version()
        if recipe.job is Job.SPANS:
            return Features(recipe, index, None)
        return Features(
            recipe, index, Instances.build(index, recipe.job, vocabulary, recipe.binary)
        )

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

    def item_extents(self, row: int) -> IntArray:
        """The start and the end of the text that each of a task's items is about."""
        items = slice(*self.item_bounds[row : row + 2])
        if self.instances is None:
            return np.column_stack([self.index.starts[items], self.index.ends[items]])
        if not self.recipe.job.spans_per_instance:
            return WHOLE_TEXT
        extents = self.instances.extents[items]
        return np.column_stack([extents[:, 0, 0], extents[:, :, 1].max(axis=1)])

    @cached_property
    def is_readable(self) -> BoolArray:
        """For each task, whether a model can read it: false while it waits for its vectors."""
        readable = np.ones(len(self.index), dtype=bool)
        if self.vectors is not None:
            readable[self.item_rows[self.vectors.places < 0]] = False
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
        return None if self.instances is None else self.instances.vocabulary

    def sum_by_task(self, item_values: FloatArray) -> FloatArray:
        return np.bincount(self.item_rows, item_values, len(self.index)).astype(np.float64)

    def select(self, rows: IntArray) -> Self:
        """The tasks at these rows, in this order."""
        items, new_rows = expand(self.item_bounds[rows], self.item_bounds[rows + 1])
        instances = self.instances
        return replace(
            self,
            index=self.index.select(rows),
            instances=None
            if instances is None
            else replace(instances.select(items), rows=new_rows),
            vectors=None if self.vectors is None else self.vectors.select(items),
        )

    def only_instances(self, chosen: IntArray) -> Self:
        assert self.instances is not None
        vectors = None if self.vectors is None else self.vectors.select(chosen)
        return replace(self, instances=self.instances.select(chosen), vectors=vectors)

    def with_vectors(self, encoder: EncoderId, vectors: Vectors) -> Self:
        return replace(self, recipe=replace(self.recipe, encoder=encoder), vectors=vectors)

    def check(self, recipe: Recipe) -> None:
        """A model calls this first. On other features it would answer nonsense without failing."""
        if recipe != self.recipe:
            raise ValueError(f"A model of {recipe} was given features of {self.recipe}")
