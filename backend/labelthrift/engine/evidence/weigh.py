"""Learn how far to trust the evidence. The constants were chosen on dev splits."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import BoolArray, FloatArray
from labelthrift.engine.evidence.claims import claims, column_count
from labelthrift.engine.evidence.weighed import Weighing, own_scores
from labelthrift.engine.features.hints import Hints
from labelthrift.engine.features.terms import Terms
from labelthrift.engine.features.vectors import Floats
from labelthrift.engine.learners.crf import chain
from labelthrift.engine.learners.crf.likelihood import Likelihood
from labelthrift.engine.learners.deciding import class_loss
from labelthrift.engine.learners.descent import minimise
from labelthrift.engine.learners.protocol import Examples, Model

# Before any work, a term adds these log odds to its label.
TERM_TRUST = 8.0
# Another model adds these to its answer. It is trusted less than a team's own list.
MODEL_TRUST = 4.0
# Our own model starts with this weight beside the other model.
OWN_WEIGHT = 0.5
# The labels may move a source's trust by about this share of it.
TRUST_SPREAD = 0.4
# They may move our own model's weight by about this much.
OWN_SPREAD = 0.15
# They may move the weight of one claim for one column by about this much.
CLAIM_SPREAD = 0.25
# A source is taken to be useless once that explains the work better by these log odds.
BENEFIT_OF_DOUBT = 2.0
STEPS = 20

# Examples, each with a model that did not train on them.
Unseen = Iterable[tuple[Examples, Model | None]]


def weigh(question: Question, terms: Terms, hints: Hints, unseen: Unseen, source: str) -> Weighing:
    """Each source is tried as a good one and as a useless one, and the better fit is kept."""
    parts = [_Part(question, terms, *each) for each in unseen if len(each[0].targets)]
    of_terms, of_hints, patterns = _patterns(question, gives := hints.gives(question))
    fits = []
    for has_terms, has_hints in product(*({True, not it} for it in (len(terms.keys), gives.any()))):
        usual = has_terms * of_terms + has_hints * of_hints
        loss, weights, own = _fitted(parts, patterns, usual, OWN_WEIGHT if has_hints else 1.0)
        loss -= BENEFIT_OF_DOUBT * (has_terms + has_hints)
        fits.append((loss, Weighing(terms, weights, own, source)))
    return min(fits, key=lambda each: each[0])[1]


def _fitted(
    parts: list["_Part"], patterns: Floats, usual: Floats, usual_own: float
) -> tuple[float, Floats, float]:
    """The loss and the weights. Whole patterns move together, so that a few examples tell much."""

    def weights_at(point: Floats) -> tuple[Floats, float]:
        own, shares, singly = np.split(point, [1, 1 + len(patterns)])
        moved = np.tensordot(shares, patterns, 1) + CLAIM_SPREAD * singly.reshape(usual.shape)
        return usual + moved, usual_own + OWN_SPREAD * float(own[0])

    def loss(point: Floats) -> tuple[float, Floats]:
        total, by_claims, by_own = (
            sum(each)
            for each in zip(*(part.loss(*weights_at(point)) for part in parts), strict=True)
        )
        by_shares = np.tensordot(patterns, by_claims, 2)
        gradient = [OWN_SPREAD * by_own], by_shares, CLAIM_SPREAD * np.ravel(by_claims)
        return float(total), np.concatenate(gradient, dtype=np.float32)

    point = np.zeros(1 + len(patterns) + usual.size, np.float32)
    if not parts:
        return 0.0, usual, usual_own
    point = minimise(loss, point, 0.5, STEPS)
    return loss(point)[0] + 0.5 * float(point @ point), *weights_at(point)


def _patterns(question: Question, gives: BoolArray) -> tuple[Floats, Floats, Floats]:
    """The weights of each source before any work, and the ways that many may change at once."""
    size = column_count(question)
    same, nothing = np.eye(size), np.zeros((size, size))
    of_model: FloatArray = same
    when_seen: FloatArray = np.zeros(size)
    any_label = []
    if question.job is TaskType.SPANS:
        tags = np.arange(size)
        inside = tags != bio.OUTSIDE
        of_model, when_seen = (
            same - same[bio.OUTSIDE],
            np.where(inside & gives[bio.label_of(tags)], -1.0, 0.0),
        )
        # A source may know where entities are, and not what they are.
        any_label = [(bio.begins(tags)[:, None] == bio.begins(tags)) * inside]
    elif not question.exclusive:
        of_model, when_seen = 2 * same, np.where(gives, -1.0, 0.0)

    def of_terms(block: FloatArray) -> FloatArray:
        return np.vstack([TERM_TRUST * block, nothing, np.zeros(size)])

    def of_hints(block: FloatArray, last: FloatArray) -> FloatArray:
        return np.vstack([nothing, MODEL_TRUST * block, MODEL_TRUST * last])

    patterns = [of_terms(same), of_hints(of_model, 0 * when_seen), of_hints(nothing, when_seen)]
    patterns += [it for own in any_label for it in (of_terms(own), of_hints(own, 0 * when_seen))]
    table = np.array(patterns, np.float32)
    return table[0], table[1] + table[2], TRUST_SPREAD * table


class _Part:
    def __init__(
        self, question: Question, terms: Terms, examples: Examples, model: Model | None
    ) -> None:
        self.question, self.targets, tasks = question, examples.targets, examples.features
        said, scores = claims(question, terms, tasks), own_scores(question, model, tasks)
        self.claims, self.seen = csr_matrix(said, dtype=np.float32), scores * said[:, -1:]
        self.unseen = scores - self.seen
        self.chain = None
        if question.job is TaskType.SPANS:
            self.rules = chain.rules(np.arange(scores.shape[1])).astype(np.float32)
            self.chain = Likelihood(self.targets, scores.shape[1], tasks.index.sentence_bounds)

    def loss(self, claim_weights: Floats, own_weight: float) -> tuple[Any, Any, Any]:
        """With its gradient by each of the two."""
        scores = self.unseen + own_weight * self.seen + self.claims @ claim_weights
        if self.chain:
            total, errors, _ = self.chain(scores, self.rules)
        else:
            losses, errors = class_loss(scores, self.targets, self.question.exclusive)
            total = float(losses.sum(dtype=np.float64))
        return total, self.claims.T @ errors, np.vdot(errors, self.seen)
