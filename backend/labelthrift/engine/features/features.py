"""Some tasks in the form that models read."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from labelthrift.core.values import FloatArray, IntArray, Job
from labelthrift.engine.features.bags import Bags
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.text_vectors import Vocabulary


@dataclass(frozen=True, eq=False)
class Features:
    """A model decides on *items*: the tokens in a spans job, and the instances in any other."""

    recipe: Recipe
    index: TokenIndex
    instances: Instances | None  # None in a spans job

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

    @property
    def bags(self) -> Bags:
        assert self.instances is not None, "a spans job has no instances"
        return self.instances.vectors

    @property
    def vocabulary(self) -> Vocabulary | None:
        return None if self.instances is None else self.instances.vocabulary

    def sum_by_task(self, item_values: FloatArray) -> FloatArray:
        return np.bincount(self.item_rows, item_values, len(self.index)).astype(np.float64)

    def select(self, rows: IntArray) -> Self:
        """The tasks at these rows, in this order."""
        instances = None if self.instances is None else self.instances.of_tasks(rows)
        return replace(self, index=self.index.select(rows), instances=instances)

    def check(self, recipe: Recipe) -> None:
        """A model calls this first. On other features it would answer nonsense without failing."""
        if recipe != self.recipe:
            raise ValueError(f"A model of {recipe} was given features of {self.recipe}")
