"""Keep each person's error rates current, from models that have not seen their work."""

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.values import IntArray
from labelthrift.engine.people.estimation import SHRINKAGE, estimate, true_answers
from labelthrift.engine.people.rates import Outcome, Rates, TeamRates
from labelthrift.engine.training.training_set import TrainingSet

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


def current_rates(training_set: TrainingSet) -> TeamRates:
    """One person's mistakes cannot be told from the model's, so it takes two."""
    work, last = training_set.work, training_set.rates
    team = work.heard[~work.is_certain[work.heard]]
    if len(team) < FEWEST_ANNOTATIONS or len(np.unique(work.people[team])) < 2:
        return TeamRates()
    if abs(len(team) - last.annotations) < min(GROWTH * last.annotations, MOST_BETWEEN):
        return last
    rows = _latest_rows(training_set, team)
    folds = salted(training_set.tasks.index.task_ids[rows], "error rates") % FOLDS
    seen = training_set.observations(work.heard_of(rows))
    models = [(rows[folds == it], training_set.fit(rows[folds != it])) for it in np.unique(folds)]
    if not len(seen.items) or any(model is None for _, model in models):
        return TeamRates(annotations=len(team))
    probabilities = training_set.probabilities(seen, models)
    found = estimate(seen, probabilities, [work.people], work.is_certain, work.is_unread)

    of_team, of_people = found.rates
    people = {it: team[work.people[team] == it] for it in np.unique(work.people[team]).tolist()}
    personal = {person: Rates(*of_people[own[0]].tolist()) for person, own in people.items()}
    counts = np.array([found.counts[own].sum(axis=0) for own in people.values()])
    errors = counts[:, [Outcome.MISSED, Outcome.SWAPPED, Outcome.INVENTED]].sum(axis=1)
    answers = true_answers(counts)
    shares = (errors + SHRINKAGE * errors.sum() / max(answers.sum(), 1)) / (answers + SHRINKAGE)
    are_fallible = bool(np.ptp(shares) >= FALLIBLE_FROM)
    return TeamRates(Rates(*of_team[0].tolist()), personal, len(team), are_fallible)


def _latest_rows(training_set: TrainingSet, team: IntArray) -> IntArray:
    """Each person's last task comes first, then each one's last but one, and so on."""
    work = training_set.work
    ids, people = np.array([work.submitted[at].id for at in team]), work.people[team]
    order = np.lexsort((-ids, people))
    ages = np.arange(len(order)) - people[order].searchsorted(people[order])
    rows = np.array([*dict.fromkeys(work.rows[team[order[ages.argsort(kind="stable")]]])])
    items = np.diff(training_set.tasks.item_bounds)[rows].cumsum()
    return np.sort(rows[: min(max(items.searchsorted(MOST_ITEMS), FEWEST_ANNOTATIONS), MOST_TASKS)])
