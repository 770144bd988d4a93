"""Fit a facet's model, and weigh it against a term list and another model's predictions."""

from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import IntArray
from labelthrift.features.vectors import Floats
from labelthrift.learners.evidence.weigh import weigh
from labelthrift.learners.evidence.weighed import Weighed
from labelthrift.learners.protocol import TINY, Model, Refit
from labelthrift.learners.warm_start import WarmStart
from labelthrift.training.folds import folds_of, out_of_fold
from labelthrift.training.training_set import TrainingSet

# Evidence is weighed against models of this many folds, since more would slow each full fit.
FOLDS = 2
# A model of few examples loses much by a missing fold and is quick to fit, so it gets this many.
FOLDS_OF_FEW = 5
# The examples are few below this many tokens.
FEW_TOKENS = 4000


def fit_with_evidence(
    training_set: TrainingSet, rows: IntArray, start: Model | None, refit: Refit
) -> Model | None:
    """Fit the facet's own model. The evidence is weighed again only when a full fit is due."""
    question = training_set.question
    tasks = training_set.tasks
    last = start if isinstance(start, Weighed) else None
    own_model = training_set.fit(rows, last.own if last else start, refit)
    if not training_set.has_evidence:
        return own_model

    terms = training_set.terms
    hints = tasks.hints
    # Predictions may arrive one by one, so only a doubling of those on labelled tasks counts.
    doublings = int(hints.covers(tasks.index)[rows].sum()).bit_length()
    arrays = terms.keys, terms.labels, hints.gives(question)
    source = fingerprint(*(array.tobytes() for array in arrays), doublings, question.exclusive)
    examples = replace(training_set.examples(rows), refit=refit)
    trained_on = fingerprint(own_model and own_model.trained_on, source, hints.table.tobytes())
    if last and last.source == source and (warm_start := last.warm_start.followed_by(examples)):
        weights = last.claim_weights, last.own_weight
    else:
        warm_start = WarmStart.of(examples)
        weights = _weights(training_set, rows)
    about = question, tasks.recipe, trained_on
    return Weighed(*about, own_model, terms, source, *weights, warm_start=warm_start)


def _weights(training_set: TrainingSet, rows: IntArray) -> tuple[Floats, float]:
    """Weigh the evidence against models of folds, since a model is sure of its own examples."""
    tasks = training_set.tasks
    count = FOLDS_OF_FEW if tasks.index.lengths[rows].sum() < FEW_TOKENS else FOLDS
    models = out_of_fold(training_set.fit, folds_of(tasks, rows, count), rows)

    def weighed_on(chosen: IntArray) -> tuple[Floats, float]:
        """Fit the weights on these rows, each beside the model that has not seen it."""
        parts = ((np.intersect1d(held_out, chosen), model) for held_out, model in models)
        unseen = (
            (training_set.examples(held_out), model) for held_out, model in parts if len(held_out)
        )
        return weigh(training_set.question, training_set.terms, tasks.hints, unseen)

    def trust(weights: tuple[Floats, float]) -> float:
        """Say how much these weights favour the evidence over our own model."""
        claim_weights, own_weight = weights
        return float(np.abs(claim_weights).sum()) / max(own_weight, TINY)

    # People keep some wrong suggestions. So work that began with suggestions may show that the
    # evidence is worse than blank work shows, and never that it is better.
    is_blank = ~training_set.work.is_assisted[training_set.work.places(rows)]
    if is_blank.all():
        return weighed_on(rows)
    return min(weighed_on(rows), weighed_on(rows[is_blank]), key=trust)
