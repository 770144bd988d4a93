"""The loss of a linear chain on its examples, and the gradient, for all sentences at once."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.ranges import bounds_of
from labelthrift.core.values import IntArray
from labelthrift.engine.features.vectors import Floats
from labelthrift.engine.learners.crf import chain

# Training adds this to the score of O inside entities. A model of few examples misses far more
# entities than it invents, and this makes it work harder on those.
MISS_MARGIN = 1.5


class Likelihood:
    """Tokens are reordered by their position in the sentence, so that each step is one slice."""

    def __init__(self, tags: IntArray, tag_count: int, sentence_bounds: IntArray) -> None:
        columns = chain.by_position(sentence_bounds)
        self.order = np.concatenate(columns)
        self.places = self.order.argsort()
        firsts = bounds_of(np.array([len(each) for each in columns])).tolist()
        self.openers = slice(0, firsts[1])
        self.steps = [
            (slice(before, before + stop - first), slice(first, stop))
            for before, first, stop in zip(firsts, firsts[1:], firsts[2:], strict=False)
        ]
        self.followers = slice(firsts[1], None)
        self.leaders = self.places[self.order[self.followers] - 1]
        self.truth = np.eye(tag_count, dtype=np.float32)[tags[self.order]]
        self.true_pairs = self.truth[self.leaders].T @ self.truth[self.followers]

    def __call__(self, emissions: Floats, transitions: Floats) -> tuple[float, Floats, Floats]:
        """The loss, and its gradients by the emissions and by the transitions."""
        scores = emissions[self.order]
        true_score = np.vdot(scores, self.truth) + np.vdot(transitions, self.true_pairs)
        scores[:, bio.OUTSIDE] += MISS_MARGIN * (1 - self.truth[:, bio.OUTSIDE])
        highest = scores.max(axis=1, keepdims=True)
        gains, step = np.exp(scores - highest), np.exp(transitions)

        forward, totals = gains.copy(), np.empty_like(highest)
        for before, here in [(None, self.openers), *self.steps]:
            if before is not None:
                forward[here] *= forward[before] @ step
            totals[here] = forward[here].sum(axis=1, keepdims=True)
            forward[here] /= totals[here]
        ahead, backward = gains / totals, np.ones_like(forward)
        for before, here in reversed(self.steps):
            ahead[here] *= backward[here]
            backward[before] = ahead[here] @ step.T

        loss = (np.log(totals) + highest).sum(dtype=np.float64) - true_score
        pairs = step * (forward[self.leaders].T @ ahead[self.followers])
        return float(loss), (forward * backward - self.truth)[self.places], pairs - self.true_pairs
