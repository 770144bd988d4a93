"""Learn how far to trust the evidence. The constants were chosen on dev splits."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import BoolArray
from labelthrift.features.features import Features
from labelthrift.features.hints import Hints
from labelthrift.features.terms import NO_TERMS, Terms
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf import chain
from labelthrift.learners.crf.likelihood import Likelihood
from labelthrift.learners.descent import minimise
from labelthrift.learners.evidence.claims import claims
from labelthrift.learners.evidence.weighed import Weighed, own_scores
from labelthrift.learners.protocol import Examples, Model
from labelthrift.learners.scoring import class_loss, column_count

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
STEPS = 20

# From the claims' weights and our own model's: a log loss, and its gradient by each of the two.
Loss = Callable[[Floats, float], tuple[float, Floats, Any]]


def weigh(
    question: Question, terms: Terms, hints: Hints, unseen: Iterable[tuple[Examples, Model | None]]
) -> tuple[Floats, float]:
    """Fit the `claim_weights` and the `own_weight` of a `Weighed`, under a Gaussian prior.

    `unseen` are people's labels, each with a model that did not train on them. The weights of a
    whole pattern move together, so that a few examples tell much.
    """
    parts = [
        _loss_of(terms, examples, model) for examples, model in unseen if len(examples.targets)
    ]
    patterns = _patterns(question, hints.gives(question))
    usual = patterns[:3].sum(axis=0)
    patterns *= TRUST_SPREAD

    def weights_at(point: Floats) -> tuple[Floats, float]:
        """Turn a point of the search into the claims' weights and our own model's.

        A point says by how many of its spreads each weight or pattern has moved.
        """
        of_own_weight, shares, singly = np.split(point, [1, 1 + len(patterns)])
        moved = np.tensordot(shares, patterns, 1) + CLAIM_SPREAD * singly.reshape(usual.shape)
        return usual + moved, OWN_WEIGHT + OWN_SPREAD * float(of_own_weight[0])

    def loss(point: Floats) -> tuple[float, Floats]:
        """Give the log loss of all parts at this point, and its gradient by the point."""
        losses = [part(*weights_at(point)) for part in parts]
        total, by_claims, by_own = map(sum, zip(*losses, strict=True))
        by_shares = np.tensordot(patterns, by_claims, 2)
        gradient = [OWN_SPREAD * by_own], by_shares, CLAIM_SPREAD * np.ravel(by_claims)
        return float(total), np.concatenate(gradient, dtype=np.float32)

    start = np.zeros(1 + len(patterns) + usual.size, np.float32)
    # A point is measured in spreads, so the Gaussian prior is a penalty of |point|^2 / 2.
    return weights_at(minimise(loss, start, penalty=0.5, steps=STEPS) if parts else start)


def their_model(question: Question, tasks: Features) -> Weighed:
    """Make a model that only repeats the other model's answers."""
    weights = weigh(question, NO_TERMS, tasks.hints, unseen=())
    return Weighed(question, tasks.recipe, "", None, NO_TERMS, "", *weights)


def _patterns(question: Question, gives: BoolArray) -> Floats:
    """The ways that many weights may change at once, each in the shape of `claim_weights`.

    The first is the terms' weights before any work, and the next two add up to the other model's.
    """
    size = column_count(question)
    same = np.eye(size)
    tags = np.arange(size)
    inside = tags != bio.OUTSIDE
    is_spans = question.job is TaskType.SPANS
    # These are the rows of the three kinds of claim.
    terms = slice(size)
    hints = slice(size, -1)
    seen = -1
    patterns = np.zeros((5 if is_spans else 3, 2 * size + 1, size), np.float32)
    patterns[0, terms] = TERM_TRUST * same
    patterns[1, hints] = MODEL_TRUST * same
    # Where the other model has seen a text, it speaks against each label that it does not give.
    if is_spans:
        patterns[1, hints, bio.OUTSIDE] -= MODEL_TRUST
        patterns[2, seen, inside & gives[bio.label_of(tags)]] = -MODEL_TRUST
        # A source may know where entities are, and not what they are.
        any_label = (bio.begins(tags)[:, None] == bio.begins(tags)) & inside
        patterns[3, terms][any_label] = TERM_TRUST
        patterns[4, hints][any_label] = MODEL_TRUST
    elif not question.exclusive:
        patterns[1] *= 2
        patterns[2, seen, gives] = -MODEL_TRUST
    return patterns


def _loss_of(terms: Terms, examples: Examples, model: Model | None) -> Loss:
    """Make the log loss of some examples, under what the evidence and our own model say."""
    question = examples.question
    tasks = examples.features
    said = claims(question, terms, tasks)
    claimed = csr_matrix(said, dtype=np.float32)
    own = own_scores(question, model, tasks)
    # Our own scores are weighed only on the texts that the other model has seen.
    seen = np.where(said[:, -1:], own, 0)
    unseen = own - seen
    if question.job is TaskType.SPANS:
        rules = chain.rules(np.arange(own.shape[1])).astype(np.float32)
        likelihood = Likelihood(examples.targets, own.shape[1], tasks.index.sentence_bounds)

    def loss(claim_weights: Floats, own_weight: float) -> tuple[float, Floats, Any]:
        scores = unseen + own_weight * seen + claimed @ claim_weights
        if question.job is TaskType.SPANS:
            total, errors, _ = likelihood(scores, rules)
        else:
            losses, errors = class_loss(scores, examples.targets, question.exclusive)
            total = float(losses.sum(dtype=np.float64))
        return total, claimed.T @ errors, np.vdot(errors, seen)

    return loss
