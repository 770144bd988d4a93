"""Estimate the true answers and people's error rates together, by expectation maximisation.

It is the model of Dawid and Skene, with a classifier as the prior of each item. So it needs no task
to be labelled twice. The classifier must not have trained on the item, or it would only repeat it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.vectors import Floats
from labelthrift.people.observations import Observations
from labelthrift.people.rates import CAREFUL, CERTAIN, Outcome, Rates

ITERATIONS = 25
CAREFUL_ITERATIONS = 12
# Error rates are believed from this gain in log likelihood on.
EVIDENCE_OF_ERRORS = 8.0
# The estimate starts from these rates. From rates of 0 it would never find a mistake.
FIRST_GUESS = Rates(0.1, 0.1, 0.003, 0.02)
# The rates of a wider group count as much as this many of a narrower one's own answers.
SHRINKAGE = 10
# No model is trusted to rule an answer out with a lower probability than this.
LEAST_PROBABILITY = 1e-6
# The model's sharpness and bias are expected to lie within about 1 of where they are.
CALIBRATION_PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class Estimated:
    """The probable true answers of some work, and the error rates that go with them."""

    prior: Floats  # by item: the model's probabilities, calibrated
    truth: Floats  # by item: the same after what people gave
    given: Floats  # the log likelihoods of the observations that led to it
    counts: FloatArray  # for each annotation, how often it is expected to have had each outcome
    rates: list[FloatArray]  # for the team and then each grouping, with a row for each annotation
    calibration: FloatArray  # the model's sharpness, and its bias towards giving something


def estimate(
    seen: Observations,
    probabilities: Floats,
    groupings: Sequence[IntArray],
    is_certain: BoolArray,
    is_silent: BoolArray,
) -> Estimated:
    """Estimate the truth and the error rates from what was `seen` and a model's `probabilities`.

    The other arguments have an entry for each annotation. A silent one has no say in the truth.
    The annotations of a group share their rates. Each grouping is narrower than the one before it.
    """
    logs = np.log(probabilities.clip(min=LEAST_PROBABILITY), dtype=np.float32)
    # The calibrated log odds are sharpness * log p, plus a bias for each answer that is not blank.
    features = np.stack([logs, np.broadcast_to(seen.labels >= 0, logs.shape)], dtype=np.float32)
    is_fixed = (is_certain | is_silent)[:, None]

    def fitted(calibration: FloatArray, first: Rates, steps: int) -> tuple[Estimated, float]:
        """Run EM, and return the estimate with its log likelihood. Careful rates stay fixed."""
        rates = [np.tile(first, (len(is_certain), 1))] * (1 + len(groupings))
        for _ in range(steps):
            scores = np.tensordot(calibration.astype(np.float32), features, 1)
            given = seen.log_likelihoods(np.where(is_certain[:, None], CERTAIN, rates[-1]))
            given[is_silent[seen.places]] = 0
            joint = scores + seen.by_item(given)
            prior = softmax(scores, axis=1)
            truth = softmax(joint, axis=1)
            counts = seen.counts(truth, len(is_certain))
            if first is not CAREFUL:
                rates = _shrunk_rates(np.where(is_fixed, 0, counts), groupings)
            calibration = calibration + _newton_step(features, calibration, prior, truth)
        likelihood = (logsumexp(joint, axis=1) - logsumexp(scores, axis=1)).sum(dtype=np.float64)
        return Estimated(prior, truth, given, counts, rates, calibration), float(likelihood)

    # A weak model disagrees with everybody. So people count as careful unless their mistakes
    # explain the labels much better than the model's own doubt does.
    careful, if_careful = fitted(np.array([1.0, 0.0]), CAREFUL, CAREFUL_ITERATIONS)
    fallible, if_fallible = fitted(careful.calibration, FIRST_GUESS, ITERATIONS)
    return fallible if if_fallible - if_careful > EVIDENCE_OF_ERRORS else careful


def true_answers(counts: FloatArray) -> FloatArray:
    """How many answers there were to give, from the counts of each outcome."""
    return np.asarray(counts[..., [Outcome.KEPT, Outcome.MISSED, Outcome.SWAPPED]].sum(axis=-1))


def _shrunk_rates(counts: FloatArray, groupings: Sequence[IntArray]) -> list[FloatArray]:
    """Work out each group's rates as (errors + k * the wider group's rate) / (chances + k).

    It returns those of the team and then of each grouping, with a row for each annotation.
    """
    answers = true_answers(counts)
    blanks = counts[:, Outcome.LEFT] + counts[:, Outcome.INVENTED]
    errors = counts[:, : len(CAREFUL)]
    chances = np.column_stack([answers, answers, blanks, answers])
    chances[:, Outcome.MOVED] *= 2  # a span has two ends
    # This is k. It grows with the chances of an error, as most words are no entity.
    weights = SHRINKAGE * (chances.sum(axis=0) + 1) / (answers.sum() + 1)
    rates = []
    wider = np.array(CAREFUL)
    for groups in (np.zeros(len(counts), np.int64), *groupings):
        _, members = np.unique(groups, return_inverse=True)
        wrong, possible = (
            np.column_stack([np.bincount(members, column) for column in table.T])[members]
            for table in (errors, chances)
        )
        wider = np.maximum((wrong + weights * wider) / (possible + weights), CAREFUL)
        rates.append(wider)
    return rates


def _newton_step(
    features: Floats, calibration: FloatArray, prior: Floats, truth: Floats
) -> FloatArray:
    """Take a step of Newton's method on the calibration, which moves `prior` towards `truth`.

    It sharpens or flattens the model's probabilities, and shifts them towards giving more or less.
    Without this, the mistakes of a model that is too sure of itself would be laid on people.
    """
    centred = (features - (features * prior).sum(axis=2, keepdims=True)).reshape(2, -1)
    gradient = centred @ truth.ravel() - CALIBRATION_PENALTY * (calibration - (1, 0))
    curvature = (centred * prior.ravel()) @ centred.T + CALIBRATION_PENALTY * np.eye(2)
    # A full step can overshoot where the model is nearly certain of everything.
    limits = np.array([calibration[0] / 3, 1])
    return np.asarray(np.linalg.solve(curvature, gradient).clip(-limits, limits))
