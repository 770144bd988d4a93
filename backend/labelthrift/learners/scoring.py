"""What our models share: from scores to answers, their arrays, and when they are refitted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.recipe import Recipe
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf import chain
from labelthrift.learners.protocol import (
    Arrays,
    Examples,
    Learner,
    Model,
    Posterior,
    Refit,
    entropy_of,
    lead_of,
)
from labelthrift.learners.warm_start import COLD, WarmStart

# A label that was not offered gets this score, so that it has no probability and no gradient.
RULED_OUT = np.float32(-50)


def column_count(question: Question) -> int:
    """How many scores an item has: one for each BIO tag, or else one for each label."""
    return len(bio.names(question.labels) if question.job is TaskType.SPANS else question.labels)


@dataclass(frozen=True, eq=False)
class ScoringModel(ABC):
    """A model that gives log odds. Those of tokens are joined along each sentence, as in a CRF."""

    # The names of a subclass's fields, in order. They are the arrays that are saved.
    ARRAYS: ClassVar[tuple[str, ...]] = ()
    question: Question
    recipe: Recipe
    trained_on: str
    warm_start: WarmStart = field(default=COLD, kw_only=True)

    @classmethod
    def load(cls, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Self:
        """Rebuild a model from what `arrays` gave."""
        values = (arrays[name] for name in cls.ARRAYS)
        return cls(question, recipe, trained_on, *values, warm_start=WarmStart.load(arrays))

    def arrays(self) -> Arrays:
        """Give the arrays to save: the subclass's own, and those of the warm start."""
        values = {name: getattr(self, name) for name in self.ARRAYS} | vars(self.warm_start)
        return {name: np.asarray(value) for name, value in values.items()}

    @property
    def is_stale(self) -> bool:
        return self.warm_start.is_stale

    @abstractmethod
    def scores(self, features: Features) -> FloatArray:
        """A row per item, with the log odds of each tag or label."""

    def tags_and_transitions(self) -> tuple[IntArray, FloatArray]:
        """For spans: the BIO tag of each column, and the score of each one after each other."""
        tags = np.arange(column_count(self.question))
        return tags, chain.rules(tags)

    def posterior(self, features: Features) -> Posterior:
        """Turn the scores into probabilities.

        A token's uncertainty is the entropy of its tag. An instance's is the odds of the next best
        answer against the best, summed over the labels where those are ticked one by one.
        """
        scores = self.scores(features)
        if self.question.job is TaskType.SPANS:
            tags, transitions = self.tags_and_transitions()
            marginals = chain.marginals(scores, transitions, features.index.sentence_bounds)
            return Posterior(entropy_of(marginals), marginals, tags)
        columns = np.arange(len(self.question.labels))
        if self.question.exclusive:
            return Posterior(np.exp(-lead_of(scores)), softmax(scores, axis=1), columns)
        return Posterior(
            np.exp(-np.abs(scores)).sum(axis=1), expit(scores), columns, exclusive=False
        )

    def decisions(self, features: Features) -> IntArray:
        """Choose the best answers: Viterbi's tags, the top class, or each label above 0."""
        scores = self.scores(features)
        if self.question.job is TaskType.SPANS:
            tags, transitions = self.tags_and_transitions()
            return tags[chain.best_path(scores, transitions, features.index.sentence_bounds)]
        if self.question.exclusive:
            best = np.eye(scores.shape[1], dtype=np.int64)[scores.argmax(axis=1)]
            # Where all scores are equal, the model gives no answer.
            return np.where(np.ptp(scores, axis=1, keepdims=True) > 0, best, 0)
        return (scores > 0).astype(np.int64)

    def confidence(self, features: Features) -> FloatArray:
        """The chance of the best tag or class, or of the least certain yes or no."""
        posterior = self.posterior(features)
        chances = posterior.probabilities
        if posterior.exclusive:
            return np.asarray(chances.max(axis=1))
        return np.asarray(np.maximum(chances, 1 - chances).min(axis=1))


def is_stale(model: Model | None) -> bool:
    """Whether a full fit is due."""
    return isinstance(model, ScoringModel) and model.is_stale


def refitted(learner: Learner, examples: Examples, last: Model | None) -> Model | None:
    """Fit a model, unless `last` has learned all or nearly all examples and owes no full fit."""
    warm_start = COLD
    if isinstance(last, ScoringModel) and last.question == examples.question:
        warm_start = last.warm_start
    owes_full_fit = {Refit.FULL: warm_start.drift, Refit.USUAL: warm_start.is_stale}
    is_current = (last and last.trained_on == examples.fingerprint) or warm_start.can_wait(examples)
    if is_current and not owes_full_fit.get(examples.refit):
        return last
    return learner.fit(examples, last)


def class_loss(
    scores: Floats, targets: IntArray, exclusive: bool, observed: Floats | None = None
) -> tuple[Floats, Floats]:
    """The cross-entropy of the scores, and its gradient: their probabilities less the true ones.

    It is that of a softmax for exclusive classes, and otherwise that of a sigmoid for each label.
    With `observed`, as `Examples` has it, the loss is that of what people gave, up to a constant.
    """
    scores = np.where(targets != 0, scores, RULED_OUT)
    if observed is not None:
        given = scores + observed
        if not exclusive:
            return np.logaddexp(0, scores) - np.logaddexp(0, given), expit(scores) - expit(given)
        losses = logsumexp(scores, axis=1, keepdims=True) - logsumexp(given, axis=1, keepdims=True)
        return losses, softmax(scores, axis=1) - softmax(given, axis=1)
    truth = (targets > 0).astype(np.float32)
    if not exclusive:
        return np.logaddexp(0, scores) - truth * scores, expit(scores) - truth
    logs = log_softmax(scores, axis=1)
    return -logs * truth, np.exp(logs) * truth.sum(axis=1, keepdims=True) - truth
