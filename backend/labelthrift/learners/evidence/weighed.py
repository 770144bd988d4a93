"""Our own model and the evidence as one model. Without evidence on a text, ours decides alone."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import FloatArray
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.features.terms import Terms
from labelthrift.features.vectors import Floats
from labelthrift.learners.evidence.claims import claims
from labelthrift.learners.protocol import TINY, Arrays, Learner, Model
from labelthrift.learners.scoring import ScoringModel, column_count, is_stale
from labelthrift.learners.warm_start import WarmStart

# Our model never counts as surer than these log odds, so that evidence can overrule it.
SUREST = 10.0
# A label that our model does not know has these log odds against it.
WITHOUT_MODEL = 3.0
PREFIX = "weighing "  # of its arrays' names, beside those of our own model


@dataclass(frozen=True, eq=False)
class Weighed(ScoringModel):
    """A model whose scores are a weighted sum of our own model's and the evidence's claims."""

    ARRAYS = ("source", "claim_weights", "own_weight")
    own: Model | None
    terms: Terms
    source: str  # a fingerprint of the evidence that was weighed
    claim_weights: Floats  # a row for each column of `claims`, and a column for each of the scores
    own_weight: float  # of our own model, on the texts that the other model has seen

    @property
    def is_stale(self) -> bool:
        return self.warm_start.is_stale or is_stale(self.own)

    def without_hints(self) -> "Weighed":
        """The same model, as it is on a text that the other model has not answered."""
        weights = self.claim_weights.copy()
        weights[column_count(self.question) :] = 0
        return replace(self, claim_weights=weights, own_weight=1.0)

    def scores(self, features: Features) -> FloatArray:
        """Our own log odds times their weight, plus the weight of each claim about the item."""
        features.check(self.recipe)
        scores = own_scores(self.question, self.own, features)
        said = claims(self.question, self.terms, features)
        scores[said[:, -1]] *= self.own_weight
        return np.asarray(scores + csr_matrix(said) @ self.claim_weights)

    def arrays(self) -> Arrays:
        """Give the arrays to save: those of the weighing under a prefix, and our own model's."""
        trained_on = np.array(self.own.trained_on if self.own else "")
        ours = {**super().arrays(), **vars(self.terms), "own": trained_on}
        arrays = {PREFIX + name: array for name, array in ours.items()}
        return {**arrays, **self.own.arrays()} if self.own else arrays


def load_weighed(
    learner: Learner, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays
) -> Model:
    """Load any model of this learner, with or without evidence."""
    rest = {name: array for name, array in arrays.items() if not name.startswith(PREFIX)}
    ours = {name.removeprefix(PREFIX): arrays[name] for name in arrays.keys() - rest.keys()}
    if not ours:
        return learner.load(question, recipe, trained_on, arrays)
    own_model = learner.load(question, recipe, str(ours["own"]), rest) if rest else None
    terms = Terms(*(ours[field.name] for field in fields(Terms)))
    weighing = str(ours["source"]), ours["claim_weights"], float(ours["own_weight"])
    warm_start = WarmStart.load(ours)
    return Weighed(question, recipe, trained_on, own_model, terms, *weighing, warm_start=warm_start)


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
