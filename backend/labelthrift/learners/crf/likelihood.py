"""The loss of a linear chain on its examples, and the gradient, for all sentences at once."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.ranges import bounds_of
from labelthrift.core.values import IntArray
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf import chain

# A log likelihood, and its gradients by the emissions and by the transitions.
Expectations = tuple[float, Floats, Floats]


class Likelihood:
    """The negative log likelihood of some tagged sentences, as a function of a CRF's scores.

    Tokens are reordered by their position in the sentence, so that each step is one slice.
    """

    def __init__(
        self,
        tags: IntArray,
        tag_count: int,
        sentence_bounds: IntArray,
        miss_margin: float = 0.0,
        counts: Floats | None = None,
        observed: Floats | None = None,
        observed_counts: Floats | None = None,
    ) -> None:
        """Prepare the negative log likelihood of these tags.

        `miss_margin` is added to O inside entities. `counts` weighs each token's sentence. With
        `observed`, as `Examples` has it, the loss is that of what people gave. It sums over every
        true tagging that they may have made it from. `observed_counts` weighs that sum alone.
        """
        self.miss_margin = miss_margin
        columns = chain.by_position(sentence_bounds)
        self.order = np.concatenate(columns)
        self.places = self.order.argsort()  # the way back to the tokens' own order
        firsts = bounds_of(np.array([len(column) for column in columns])).tolist()
        self.openers = slice(0, firsts[1])
        # For each later position: the tokens that come just before its own, and those.
        self.steps = [
            (slice(before, before + stop - first), slice(first, stop))
            for before, first, stop in zip(firsts, firsts[1:], firsts[2:], strict=False)
        ]
        # Each follower comes just after its leader in their sentence.
        self.followers = slice(firsts[1], None)
        self.leaders = self.places[self.order[self.followers] - 1]
        self.truth = np.eye(tag_count, dtype=np.float32)[tags[self.order]]
        counts = np.ones(len(tags), np.float32) if counts is None else counts
        self.counts = counts[self.order, None]
        self.counted = self.truth * self.counts
        self.true_pairs = self.counted[self.leaders].T @ self.truth[self.followers]
        self.observed = None if observed is None else observed[self.order]
        self.observed_counts = (
            self.counts if observed_counts is None else observed_counts[self.order, None]
        )

    def __call__(self, emissions: Floats, transitions: Floats) -> Expectations:
        """The loss, log Z - the truth's score, and its gradients by both arguments.

        Those are the expected counts of the tags and of their pairs, less the true counts.
        """
        scores = emissions[self.order]
        true_score, true_tags, true_pairs = self._of_truth(scores, transitions)
        scores[:, bio.OUTSIDE] += self.miss_margin * (1 - self.truth[:, bio.OUTSIDE])
        total, tags, pairs = self._of_all_taggings(scores, transitions, self.counts)
        return total - true_score, (tags - true_tags)[self.places], pairs - true_pairs

    def _of_truth(self, scores: Floats, transitions: Floats) -> Expectations:
        """Give the score of the true tagging, and its counts of the tags and of their pairs.

        With `observed` the truth is unknown, so all taggings count by how well they explain it.
        """
        if self.observed is not None:
            return self._of_all_taggings(scores + self.observed, transitions, self.observed_counts)
        score = np.vdot(scores, self.counted) + np.vdot(transitions, self.true_pairs)
        return float(score), self.counted, self.true_pairs

    def _of_all_taggings(self, scores: Floats, transitions: Floats, counts: Floats) -> Expectations:
        """Forward-backward: log Z, and the expected counts of the tags and of their pairs."""
        highest = scores.max(axis=1, keepdims=True)
        gains = np.exp(scores - highest)
        step = np.exp(transitions)
        forward = gains.copy()
        totals = np.empty_like(highest)
        for before, here in [(None, self.openers), *self.steps]:
            if before is not None:
                forward[here] *= forward[before] @ step
            totals[here] = forward[here].sum(axis=1, keepdims=True)
            forward[here] /= totals[here]
        ahead = gains / totals
        backward = np.ones_like(forward)
        for before, here in reversed(self.steps):
            ahead[here] *= backward[here]
            backward[before] = ahead[here] @ step.T

        total = ((np.log(totals) + highest) * counts).sum(dtype=np.float64)
        forward *= counts
        pairs = step * (forward[self.leaders].T @ ahead[self.followers])
        return float(total), forward * backward, pairs
