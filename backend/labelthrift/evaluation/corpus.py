"""Estimate how good all labels would be if the model did the rest now.

People's errors follow from their quality. While nobody has checked them, they lie between none and
all that the model suspects. The model's errors go with its doubt, at the rate that models show on
labelled tasks which they have not seen. So the estimate allows for the order leaving easy tasks.
"""

from collections.abc import Sequence
from math import hypot
from typing import Any

import numpy as np

from labelthrift.core.questions import marks_of
from labelthrift.core.scores import MARKED, PREDICTED, errors_and_answers
from labelthrift.core.values import FloatArray
from labelthrift.evaluation.audit import auditors_of, is_beyond_checking, is_taken_as_right
from labelthrift.evaluation.held_out import HeldOut, predictions_by_fold
from labelthrift.evaluation.proof import independent_trials
from labelthrift.evaluation.records import INTERVAL, Corpus, Estimate, Measurement, Stage
from labelthrift.learners.inference import Predictions
from labelthrift.learners.protocol import TINY

# A model is also wrong where it is sure. So a task's errors go with this power of its doubt, and
# with the remaining power of its size.
POWER_OF_DOUBT = 0.85
# Chosen tasks are the hard ones, so all together weigh only as much as so many random ones.
WEIGHT_OF_CHOSEN = 20
# The logarithm of the errors in the rest departs from its estimate with this deviation, beyond
# what the luck of the sample explains.
MISFIT = 0.25
# People's errors may be taken for the model's, or hide those that it has learned from them. Where
# they could explain all differences from the model, that adds this deviation.
MISFIT_BY_PEOPLE = 0.5
# The model's errors fall as this power of the hours of work.
LEARNING = 0.3
# The stages after which people have done these shares of the rest are worked out.
SHARES_OF_REST = np.append(0, np.geomspace(0.01, 1, 14))
DRAWS = 2000


class Rest:
    """The errors that the model would make in the unlabelled tasks, in the order of their worth.

    Each array has an entry for each of a sample of those tasks, and adds up to the total of all.
    Errors are the answers that are wrong or missing, and `answers` those that are given or true.
    """

    def __init__(
        self, held_out: Sequence[HeldOut], rest: Predictions, seconds: FloatArray, slips: float
    ) -> None:
        """Estimate each task's errors as its doubt * the labelled tasks' errors per doubt.

        `seconds` are those of the tasks of `rest`, and people get a share `slips` wrong.
        """
        log = held_out[0].log
        counts = np.sum(
            [question.training_set.totals(question.match_counts) for question in held_out], axis=0
        )
        labelled_doubt = np.zeros(len(log.rows))
        for rows, predicted in predictions_by_fold(held_out):
            labelled_doubt[np.isin(log.rows, rows)] = _doubt(predicted)
        is_random = np.isin(log.rows, log.unpicked)
        weights = np.where(
            is_random, 1, WEIGHT_OF_CHOSEN / max((~is_random).sum(), WEIGHT_OF_CHOSEN)
        )

        # A ratio estimate: the rest has as many errors per doubt as the labelled tasks have.
        errors, answers = errors_and_answers(counts)
        errors = errors + 1 / len(errors)  # One error is added, in case the sample has none.
        per_doubt = weights @ errors / (weights @ labelled_doubt)
        # The estimate's relative error comes of the sample's luck, of misfit, and of people's
        # slips.
        luck = np.linalg.norm(weights * (errors - per_doubt * labelled_doubt)) / (weights @ errors)
        # A count of a few errors is uncertain, however well they follow the doubt.
        luck = max(luck, errors.sum() ** -0.5)
        peoples_share = np.minimum(slips * (weights @ answers) / (weights @ errors), 1)
        self.deviation = hypot(luck, MISFIT, MISFIT_BY_PEOPLE * peoples_share)
        self.trials_per_task = independent_trials(errors, answers + 1 / len(errors)) / len(errors)
        missed_less_wrong = (
            weights @ (counts[:, MARKED] - counts[:, PREDICTED]) / (weights @ errors)
        )

        # The sample stands for all unlabelled tasks. Sort it by errors per second, the most first.
        scale = log.unlabelled / max(len(seconds), 1)
        expected = per_doubt * _doubt(rest)
        given = np.array([*map(len, rest.answers())])
        by_worth = (-expected / seconds).argsort()
        self.errors = scale * expected[by_worth]
        self.answers = np.maximum(
            scale * 2 * given[by_worth] + missed_less_wrong * self.errors, self.errors
        )
        self.hours = scale * seconds[by_worth] / 3600


def corpus_of(
    held_out: Sequence[HeldOut], rest: Predictions, seconds: FloatArray, figures: Measurement
) -> Corpus | None:
    """Estimate the F1 of all labels, now and after more work. None if too little is known.

    F1 = 1 - (people's slips * their answers + the model's errors in the rest) / all answers. Its
    range comes from drawing both kinds of error. `seconds` are of the whole pool.
    """
    log = held_out[0].log
    quality = figures.team_quality
    rest_seconds = seconds[log.pool.rows(rest.tasks.index.task_ids)]
    if not (quality and held_out[0].models) or (log.unlabelled and not len(rest_seconds)):
        return None
    slips = 1 - quality.value
    of_model = Rest(held_out, rest, rest_seconds, slips)
    rows = log.work.table.values()
    # F1 counts an answer twice, once as given and once as true.
    sizes = np.array([2 * len(marks_of(log.settings.questions, row.counting)) for row in rows])
    if not sizes.any():  # Without a single answer, there is no F1 to speak of.
        return None
    team_answers = sizes[[not row.is_certain for row in rows]].sum()
    all_answers = sizes.sum() + of_model.answers.sum()

    # These have an entry for each stage. People take over the tasks with the most errors first.
    tasks_taken = (SHARES_OF_REST * len(rest_seconds)).round().astype(int)
    more_hours, errors_removed, answers_taken = (
        np.append(0, values.cumsum())[tasks_taken]
        for values in (of_model.hours, of_model.errors, of_model.answers)
    )
    errors_left = (errors_removed[-1] - errors_removed) * (
        1 + more_hours / figures.hours
    ) ** -LEARNING

    def f1s(team_slips: Any, model_factor: Any) -> Any:
        """F1 at each stage, for the team's error rate and a factor on the model's errors."""
        return (
            1
            - (team_slips * (team_answers + answers_taken) + model_factor * errors_left)
            / all_answers
        )

    generator = np.random.default_rng(0)
    model_factors = generator.lognormal(0, of_model.deviation, (DRAWS, 1))
    drawn = f1s(1 - _drawn_from(quality, generator), model_factors).clip(min=0)
    likely = f1s(slips, model_factor=1)
    low, high = np.quantile(drawn[:, 0], INTERVAL)

    by, team = auditors_of(log.work.submitted, log.settings.has_lead)
    unchecked: Any = log.unlabelled + sum(
        not is_taken_as_right(row.counting, by, team) for row in rows
    )
    audited = likely
    if by == "team":
        # The second person's own slips count against the labels, and so do unchecked tasks.
        uncheckable = sizes[[is_beyond_checking(row, team) for row in rows]].sum()
        audited = likely - slips - uncheckable / all_answers
    elif by == "alone":  # Their further work is taken as right too.
        audited = f1s(team_slips=0, model_factor=1)
        unchecked -= log.unlabelled * SHARES_OF_REST
    stages = np.column_stack(np.broadcast_arrays(more_hours, likely, audited, unchecked)).tolist()
    by_hand = seconds[np.unique(log.work.rows)].sum() / 3600 + (figures.hours_left or 0)
    # People's slips are among their differences from the model, and are in their new work again.
    gain = errors_removed[1] - 2 * slips * answers_taken[1]
    return Corpus(
        f1=likely[0].item(),
        low=min(low, likely[0]).item(),
        high=max(high, likely[0]).item(),
        hours_by_hand=float(by_hand),
        hours_spent=figures.hours,
        stages=tuple(
            Stage(stage_hours, f1, audited_f1, round(tasks))
            for stage_hours, f1, audited_f1, tasks in stages
        ),
        at_best=float(np.quantile(drawn.max(axis=1), INTERVAL[1])),
        is_corrected=by != "team",
        trials_per_task=of_model.trials_per_task,
        seconds_per_task=float(3600 * by_hand / (log.unlabelled + len(rows))),
        new_task_worth=float(gain / (3600 * more_hours[1])) if more_hours[1] else 0.0,
    )


def _drawn_from(quality: Estimate, generator: np.random.Generator) -> FloatArray:
    """Draw a column of values, evenly from either side of an estimate to the ends of its range."""
    shares = INTERVAL[0], 0.5, INTERVAL[1]
    return np.interp(
        generator.random((DRAWS, 1)), shares, (quality.low, quality.value, quality.high)
    )


def _doubt(predicted: Predictions) -> FloatArray:
    """Give each task a figure that its errors are in proportion to.

    For each model it adds (the sum of 1 - confidence over the items)^p * items^(1 - p), where p is
    `POWER_OF_DOUBT`.
    """
    doubt = np.zeros(len(predicted.tasks.index))
    for fitted in predicted.models:
        view = predicted.view(fitted)
        unsure = view.sum_by_task(1 - fitted.model.confidence(view))
        items = np.bincount(view.item_rows, minlength=len(doubt))
        doubt += unsure.clip(min=0) ** POWER_OF_DOUBT * items ** (1 - POWER_OF_DOUBT)
    return doubt + TINY
