"""All that the rest of labelthrift knows of a learner and its models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import Question
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.features.vectors import Floats

Arrays = Mapping[str, NDArray[Any]]
TINY = 1e-30  # keeps the logarithm of 0 finite
# People's labels must be able to overrule what another model has taught.
TAUGHT_SHARE = 0.5


class Refit(Enum):
    """How far a learner may build on the last model."""

    FULL = auto()  # not at all
    USUAL = auto()  # until the examples have changed much since the last full fit
    QUICK = auto()  # whenever it can, because somebody else sees to the full fits


@dataclass(frozen=True, eq=False)
class Examples:
    """What a learner is given to fit: some tasks' features, and people's answers as targets."""

    question: Question
    features: Features
    # For spans, each token's BIO tag. Otherwise a row for each instance and a column for each
    # label, with 1 for yes, -1 for no, and 0 where the annotator was not offered the label.
    targets: IntArray
    costs: Mapping[str, float] = field(default_factory=dict)  # of missing a label; a false one is 1
    refit: Refit = Refit.FULL
    # A model of another model's labels. Ours start from `TAUGHT_SHARE` of its scores.
    taught: "Model | None" = None
    # Where people err or disagree, these are the same examples by who gave them: the team's, and
    # then a lead's. Our learners fit them in turn. Another learner may go by `targets` alone.
    sources: tuple["Examples", ...] = ()
    # Only a source has the rest. For each item and true answer, this is the log likelihood of what
    # people gave. Where labels are ticked one by one, it is that of yes less that of no.
    observed: Floats | None = None
    versions: IntArray | None = None  # for each item: changes with its other annotations
    is_noisy: bool = False  # a model should not follow these examples closely
    is_by_lead: bool = False
    stiffness: float = 1.0  # multiplies the penalty

    @property
    def stages(self) -> tuple["Examples", ...]:
        """The sets of examples that a learner fits in turn: the sources, or else these alone."""
        return self.sources or (self,)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that a model could learn from these examples."""
        tasks = self.features
        arrays: list[Any] = [tasks.index.text_hashes[tasks.item_rows], self.targets]
        arrays += (source.observed for source in self.sources if source.observed is not None)
        if tasks.instances is not None:
            matrix = tasks.bags.matrix
            arrays += tasks.instances.extents, tasks.bags.keys[matrix.indices], matrix.data
        costs = sorted(self.costs.items())
        arrays += [np.array(self.taught.trained_on)] if self.taught else []
        return fingerprint(self.question, tasks.recipe, costs, *map(np.ndarray.tobytes, arrays))


@dataclass(frozen=True, eq=False)
class Posterior:
    """How unsure a model is of each item. Strategies and time models read nothing else of it."""

    uncertainty: FloatArray  # 0 for an item that the model is sure of
    probabilities: FloatArray  # a row for each item, with the probability of each of `columns`
    columns: IntArray  # for spans BIO tags, and otherwise positions among the question's labels
    exclusive: bool = True  # an item has one of the columns, and not a yes or no for each

    def entropy(self) -> FloatArray:
        """Each item's entropy. Where labels are ticked one by one, it is the sum over them."""
        of_columns = entropy_of(self.probabilities)
        return of_columns if self.exclusive else of_columns + entropy_of(1 - self.probabilities)

    def only(self, asked: BoolArray) -> "Posterior":
        """The posterior of the `asked` items, with the model taken to be sure of all others."""
        # A sure item has the first column, or else a no for each label.
        sure = np.eye(1, len(self.columns)) if self.exclusive else 0
        probabilities = np.where(asked[:, None], self.probabilities, sure)
        return replace(
            self, uncertainty=np.where(asked, self.uncertainty, 0), probabilities=probabilities
        )

    def gaps(self) -> FloatArray:
        """How far each item's best answer is ahead of the next best, from 0 to 1."""
        if not self.exclusive or len(self.columns) < 2:
            return np.asarray(np.abs(2 * self.probabilities - 1).min(axis=1))
        return lead_of(self.probabilities)


def lead_of(values: FloatArray) -> FloatArray:
    """How far each row's highest value is above its next highest."""
    return np.diff(np.partition(values, -2, axis=1)[:, -2:]).ravel()


def entropy_of(probabilities: FloatArray) -> FloatArray:
    """The entropy of each row: the sum of -p log p."""
    return np.asarray(
        -np.einsum("ij,ij->i", probabilities, np.log(probabilities + TINY)).clip(max=0)
    )


class Model(Protocol):
    """What every learner's fitted model must be able to say of some tasks."""

    @property
    def recipe(self) -> Recipe: ...

    @property
    def trained_on(self) -> str:
        """A fingerprint of the examples. Queues are ranked again when it changes."""

    def posterior(self, features: Features) -> Posterior: ...

    def decisions(self, features: Features) -> IntArray:
        """The best answers, in the shape of `Examples.targets`, with 1 for yes and 0 for no."""

    def confidence(self, features: Features) -> FloatArray:
        """How sure the model is of each item, from 0 to 1."""

    def arrays(self) -> Arrays:
        """What the learner's `load` needs. They are saved without pickle."""


@dataclass(frozen=True)
class Learner:
    """A way to fit and to load models, for the recipes that it suits."""

    name: str  # it is stored with each model, so it must never change
    suits: Callable[[Recipe], bool]
    # From the examples and the last model. It gives None if the examples teach nothing.
    fit: Callable[[Examples, Model | None], Model | None]
    # From the question, the recipe, and a model's `trained_on` and `arrays`.
    load: Callable[[Question, Recipe, str, Arrays], Model]
