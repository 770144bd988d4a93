"""Who may need help. The model or the clock may suspect somebody, and only a colleague convicts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.evaluation.comparisons import Comparisons
from labelthrift.evaluation.judged import Judged
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.people.rates import Concern, Outcome
from labelthrift.people.spells import spells

# Somebody's error rates count towards the usual ones from this many annotations on.
FEWEST = 10
# Somebody is suspected if they seem to get this share wrong of what their colleagues get right.
TROUBLE: dict[Concern, tuple[Outcome, float]] = {
    "misses": (Outcome.MISSED, 0.3),
    "mislabels": (Outcome.SWAPPED, 0.25),
}
# A sentence gives at most this much evidence, as log odds, since the model may be wrong about all
# of a text at once.
MOST_EVIDENCE = 2.5
# Nobody's slips are expected to be rarer than this.
LEAST_USUAL_RATE = 0.03
# A suspicion is proven once colleagues have shown this many of its tasks to be wrong,
FEWEST_BLAMED = 3
# and those errors put the F1 of the whole run below this. Haste takes more, as it needs no model.
PROVEN_BELOW: dict[Concern, float] = {"unread": 0.8, "misses": 0.92, "mislabels": 0.92}


class Suspicion(NamedTuple):
    """A run of one person's work."""

    concern: Concern
    places: IntArray  # in the order of work
    is_current: bool  # it reaches the person's latest work
    is_proven: bool


def suspicions(
    log: WorkLog, facets: Sequence[Judged], compared: Comparisons
) -> Iterator[Suspicion]:
    """Find the runs of each person's work that seem unread, or to miss or mislabel much."""
    work = log.work
    team: IntArray = log.in_order[~work.is_by_lead[log.in_order]]
    evidence = _evidence(log, [facet for facet in facets if facet.can_judge], team)

    def runs(concern: Concern, places: IntArray, is_suspected: BoolArray) -> Iterator[Suspicion]:
        """Yield each unbroken run of suspected places, with whether colleagues have proven it."""
        ends = np.flatnonzero(np.diff(is_suspected, prepend=False, append=False)).reshape(-1, 2)
        for first, stop in ends.tolist():
            run = places[first:stop]
            is_proven = compared.is_blamed[run].sum() >= FEWEST_BLAMED and (
                compared.f1(run, run, compared.sure_errors) < PROVEN_BELOW[concern]
            )
            yield Suspicion(concern, run, stop == len(places), bool(is_proven))

    for person in np.unique(work.people[team]):
        places: IntArray = team[work.people[team] == person]
        for hasty in runs("unread", places, work.is_hasty[places]):
            yield hasty
            if hasty.is_proven:  # that explains its errors
                places = np.setdiff1d(places, hasty.places, assume_unique=True)
        for concern, by_annotation in evidence.items():
            yield from runs(concern, places, spells(by_annotation[places]))


def _evidence(log: WorkLog, facets: Sequence[Judged], team: IntArray) -> dict[Concern, FloatArray]:
    """For each annotation, how much better each kind of trouble explains it than the usual rates.

    Those are the median person's, so a mistake that all make is laid on nobody. The models say how
    hard each text is.
    """
    work = log.work
    _, firsts, sizes = np.unique(work.people[team], return_index=True, return_counts=True)
    typical = team[firsts[sizes >= log.pool.needed(FEWEST)]]
    log_odds = {concern: np.zeros(len(work.submitted)) for concern in TROUBLE}
    for facet in facets if len(typical) else ():
        usual = np.quantile(facet.personal_rates[typical], 0.5, axis=0, method="lower")
        usual[: Outcome.INVENTED] = usual[: Outcome.INVENTED].clip(min=LEAST_USUAL_RATE)
        for concern, (outcome, share) in TROUBLE.items():
            rates = usual.copy()
            rates[outcome] += share * (1 - usual[Outcome.MISSED] - usual[Outcome.SWAPPED])
            log_odds[concern] += facet.evidence(rates, usual)
    most = MOST_EVIDENCE * log.pool.task_worth
    return {concern: odds.clip(-most, most) for concern, odds in log_odds.items()}
