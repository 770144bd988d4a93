"""Our own model and the evidence as one model. Without evidence on a text, ours decides alone."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.features.terms import Terms
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf import chain
from labelthrift.learners.deciding import ClassModel, TagModel
from labelthrift.learners.evidence.claims import claims, column_count
from labelthrift.learners.protocol import TINY, Arrays, Learner, Model
from labelthrift.learners.warm_start import WarmStart, WithWarmStart, is_stale

# Our model never counts as surer than these log odds, so that evidence can overrule it.
SUREST = 10.0
# A label that our model does not know has these log odds against it.
WITHOUT_MODEL = 3.0
PREFIX = "weighing "  # of its arrays' names, beside those of our own model


@dataclass(frozen=True, eq=False)
class Weighing:
    terms: Terms
    claim_weights: Floats  # a row for each column of `claims`, and a column for each of the scores
    own_weight: float  # of our own model, on the texts that the other model has seen
    source: str  # a fingerprint of the evidence that was weighed

    @property
    def trust(self) -> float:
        """How much the evidence weighs in all, beside our own model."""
        return float(np.abs(self.claim_weights).sum()) / max(self.own_weight, TINY)


@dataclass(frozen=True, eq=False)
class Weighed(WithWarmStart):
    question: Question
    recipe: Recipe
    trained_on: str
    own: Model | None
    weighing: Weighing

    @property
    def is_stale(self) -> bool:
        return self.warm_start.is_stale or is_stale(self.own)

    @staticmethod
    def of(
        question: Question,
        recipe: Recipe,
        trained_on: str,
        own: Model | None,
        weighing: Weighing,
        warm_start: WarmStart,
    ) -> "_WeighedTags | _WeighedClasses":
        kind = _WeighedTags if question.job is TaskType.SPANS else _WeighedClasses
        return kind(question, recipe, trained_on, own, weighing, warm_start=warm_start)

    @staticmethod
    def load(
        learner: Learner, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays
    ) -> Model:
        """Load any model of this learner, with or without evidence."""
        rest = {name: array for name, array in arrays.items() if not name.startswith(PREFIX)}
        ours = {name.removeprefix(PREFIX): arrays[name] for name in arrays.keys() - rest.keys()}
        if not ours:
            return learner.load(question, recipe, trained_on, arrays)
        own = learner.load(question, recipe, str(ours["own"]), rest) if rest else None
        terms = Terms(*(ours[field.name] for field in fields(Terms)))
        weighing = Weighing(
            terms, ours["claim_weights"], float(ours["own_weight"]), str(ours["source"])
        )
        return Weighed.of(question, recipe, trained_on, own, weighing, WarmStart.load(ours))

    def scores(self, features: Features) -> FloatArray:
        features.check(self.recipe)
        weighing = self.weighing
        scores = own_scores(self.question, self.own, features)
        said = claims(self.question, weighing.terms, features)
        scores[said[:, -1]] *= weighing.own_weight
        return np.asarray(scores + csr_matrix(said) @ weighing.claim_weights)

    def arrays(self) -> Arrays:
        ours = vars(self.weighing) | vars(self.warm_start)
        ours |= vars(ours.pop("terms"))
        ours["own"] = self.own.trained_on if self.own else ""
        arrays = {PREFIX + name: np.asarray(value) for name, value in ours.items()}
        return {**arrays, **self.own.arrays()} if self.own else arrays


class _WeighedTags(Weighed, TagModel):
    @property
    def tags(self) -> IntArray:  # type: ignore[override]
        return np.arange(column_count(self.question))

    @property
    def transitions(self) -> FloatArray:  # type: ignore[override]
        return chain.rules(self.tags)


class _WeighedClasses(Weighed, ClassModel):
    pass


def own_scores(question: Question, model: Model | None, tasks: Features) -> Floats:
    """Any learner's probabilities as log odds. A label that it does not know counts as unlikely."""
    scores = np.full((len(tasks.item_rows), column_count(question)), -WITHOUT_MODEL, np.float32)
    if model is None:
        if question.job is TaskType.SPANS:
            scores[:, bio.OUTSIDE] = 0
        return scores
    posterior = model.posterior(tasks)
    odds = np.log(posterior.probabilities + TINY)
    if not posterior.exclusive:
        odds -= np.log(1 - posterior.probabilities + TINY)
    scores[:, posterior.columns] = odds.clip(-SUREST, SUREST)
    return scores
