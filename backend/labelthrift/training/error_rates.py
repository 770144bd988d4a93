"""Keep each person's error rates current, from models that have not seen their work."""

from collections.abc import Mapping

import numpy as np

from labelthrift.core.values import FloatArray, IntArray
from labelthrift.people.estimation import SHRINKAGE, estimate, true_answers
from labelthrift.people.rates import Outcome, Rates, TeamRates
from labelthrift.training.folds import folds_of, out_of_fold
from labelthrift.training.training_set import TrainingSet
from labelthrift.training.work import Work

FOLDS = 2
# With fewer annotations, the models of the folds know too little to judge anybody.
FEWEST_ANNOTATIONS = 40
# The rates are estimated again once the work has changed by this share, or by this many.
GROWTH = 0.25
MOST_BETWEEN = 250
# They come from everybody's latest work, of at most so many tasks and so many of their items.
MOST_TASKS = 2000
MOST_ITEMS = 30_000
# The labels are taken as given unless somebody makes this many more mistakes for each true answer
# than the best. What all seem to get wrong may only show how hard the texts are.
FALLIBLE_FROM = 0.15
# Two people's errors differ from this many standard errors on. It is high because every pair is
# compared, again and again as the work grows. Their texts differ from fewer on.
DEVIATIONS = 3.0
DEVIATIONS_OF_TEXTS = 2.0


def current_rates(training_set: TrainingSet) -> TeamRates:
    """Estimate everybody's error rates, unless those of the last time are still current.

    One person's mistakes cannot be told from the model's, so it takes two, or a hasty run.
    """
    work = training_set.work
    last = training_set.rates
    team = work.heard[~work.is_certain[work.heard]]
    if len(team) < FEWEST_ANNOTATIONS or len(np.unique(work.voices[team])) < 2:
        return TeamRates()
    hasty = int(work.is_hasty[team].sum())
    changes = (len(team) - last.annotations, last.annotations), (hasty - last.hasty, last.hasty)
    if all(abs(change) <= min(GROWTH * before, MOST_BETWEEN) for change, before in changes):
        return last
    rows = _latest_rows(training_set, team)
    seen = training_set.observations(work.heard_of(rows))
    models = out_of_fold(training_set.fit, folds_of(training_set.tasks, rows, FOLDS), rows)
    if not len(seen.items) or any(model is None for _, model in models):
        return TeamRates(annotations=len(team), hasty=hasty)
    probabilities = training_set.probabilities(seen, models)
    estimated = estimate(seen, probabilities, [work.voices], work.is_certain, work.is_unread)

    of_team, of_people = estimated.rates
    judged = np.intersect1d(team, seen.places)
    voices = work.voices[judged]
    people = {voice: judged[voices == voice] for voice in np.unique(voices).tolist()}
    # A density is how many answers the model expects per item of an annotation's text.
    expected = probabilities[:, seen.labels >= 0].sum(axis=1)[seen.item_numbers]
    densities = np.bincount(seen.places, expected) / np.bincount(seen.places).clip(min=1)
    return TeamRates(
        team=Rates(*of_team[0].tolist()),
        personal={voice: Rates(*of_people[places[0]].tolist()) for voice, places in people.items()},
        annotations=len(team),
        are_fallible=_differ(work, people, estimated.counts, densities),
        hasty=hasty,
    )


def _differ(
    work: Work, people: Mapping[int, IntArray], counts: FloatArray, densities: FloatArray
) -> bool:
    """Say whether somebody errs clearly more than a colleague does, on texts like theirs.

    `densities` are how much the model finds in each annotation's text. A model overrates poor texts
    and underrates rich ones, so whoever is dealt the poor ones would seem to miss much.
    """
    totals = np.array([counts[places].sum(axis=0) for places in people.values()])
    errors = totals[:, [Outcome.MISSED, Outcome.SWAPPED, Outcome.INVENTED]].sum(axis=1)
    answers = true_answers(totals) + SHRINKAGE
    usual = errors.sum() / max(true_answers(totals).sum(), 1)
    shares = (errors + SHRINKAGE * usual) / answers
    means = np.array([densities[places].mean() for places in people.values()])
    variances = np.array([densities[places].var() / len(places) for places in people.values()])
    # These have a row for each person, and a column for each colleague.
    luck = np.sqrt(usual * np.add.outer(1 / answers, 1 / answers))
    errs_more = np.subtract.outer(shares, shares) >= np.maximum(FALLIBLE_FROM, DEVIATIONS * luck)
    has_poorer_texts = -np.subtract.outer(means, means) > DEVIATIONS_OF_TEXTS * np.sqrt(
        np.add.outer(variances, variances)
    )
    # Hasty work may be the easy work, so it sets no standard.
    is_standard = np.array([not work.is_hasty[places[0]] for places in people.values()])
    return bool((errs_more & ~has_poorer_texts & is_standard).any())


def _latest_rows(training_set: TrainingSet, team: IntArray) -> IntArray:
    """Choose the tasks to estimate on: everybody's last, then their last but one, and so on."""
    work = training_set.work
    team = team[np.lexsort((-work.ids[team], work.voices[team]))]
    voices = work.voices[team]
    ages = np.arange(len(team)) - voices.searchsorted(voices)  # 0 for somebody's last task
    rows = np.array([*dict.fromkeys(work.rows[team[ages.argsort(kind="stable")]])])
    items = np.diff(training_set.tasks.item_bounds)[rows].cumsum()
    return np.sort(rows[: min(max(items.searchsorted(MOST_ITEMS), FEWEST_ANNOTATIONS), MOST_TASKS)])
