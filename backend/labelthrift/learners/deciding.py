"""From scores to uncertainty, decisions and confidence, for a chain of tags and for classes."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, softmax

from labelthrift.core.questions import Question
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf import chain
from labelthrift.learners.protocol import Posterior, entropy_of, lead_of


class TagModel(ABC):
    tags: IntArray  # the BIO tags that it knows, one per column of its scores
    transitions: FloatArray

    @abstractmethod
    def scores(self, features: Features) -> FloatArray:
        """A row per token."""

    def posterior(self, features: Features) -> Posterior:
        """The marginals of each token's tag. A token's uncertainty is the entropy of its tag."""
        probabilities = self._marginals(features)
        return Posterior(entropy_of(probabilities), probabilities, self.tags)

    def decisions(self, features: Features) -> IntArray:
        bounds = features.index.sentence_bounds
        return self.tags[chain.best_path(self.scores(features), self.transitions, bounds)]

    def confidence(self, features: Features) -> FloatArray:
        return np.asarray(self._marginals(features).max(axis=1))

    def _marginals(self, features: Features) -> FloatArray:
        bounds = features.index.sentence_bounds
        return chain.marginals(self.scores(features), self.transitions, bounds)


class ClassModel(ABC):
    question: Question

    @abstractmethod
    def scores(self, features: Features) -> FloatArray:
        """A row per instance, with the log odds of each label."""

    def posterior(self, features: Features) -> Posterior:
        """The probability of each label.

        An instance's uncertainty is the odds of the next best answer against the best.
        """
        scores = self.scores(features)
        columns = np.arange(len(self.question.labels))
        if not self.question.exclusive:
            return Posterior(np.exp(-np.abs(scores)).sum(axis=1), expit(scores), columns, False)
        return Posterior(np.exp(-lead_of(scores)), softmax(scores, axis=1), columns)

    def decisions(self, features: Features) -> IntArray:
        scores = self.scores(features)
        if self.question.exclusive:
            best = np.eye(scores.shape[1], dtype=np.int64)[scores.argmax(axis=1)]
            # Where all scores are equal, the model gives no answer.
            return np.where(np.ptp(scores, axis=1, keepdims=True) > 0, best, 0)
        return (scores > 0).astype(np.int64)

    def confidence(self, features: Features) -> FloatArray:
        """The chance of the best class, or of the least certain yes or no."""
        probabilities = self.posterior(features).probabilities
        if self.question.exclusive:
            return np.asarray(probabilities.max(axis=1))
        return np.asarray(np.maximum(probabilities, 1 - probabilities).min(axis=1))


def class_loss(
    scores: Floats, targets: IntArray, exclusive: bool, observed: Floats | None = None
) -> tuple[Floats, Floats]:
    """The log loss of each score, and its gradient. A label that was not offered has neither.

    With `observed`, as `Examples` has it, the loss is that of what people gave, up to a constant.
    """
    truth = targets > 0
    scores = np.where(targets != 0, scores, np.float32(-50))
    if observed is not None:
        given = scores + observed
        if not exclusive:
            return np.logaddexp(0, scores) - np.logaddexp(0, given), expit(scores) - expit(given)
        losses = logsumexp(scores, axis=1, keepdims=True) - logsumexp(given, axis=1, keepdims=True)
        return losses, softmax(scores, axis=1) - softmax(given, axis=1)
    if not exclusive:
        return np.logaddexp(0, scores) - truth * scores, expit(scores) - truth
    logs = log_softmax(scores, axis=1)
    return -logs * truth, np.exp(logs) * truth.sum(axis=1, keepdims=True, dtype=np.float32) - truth
