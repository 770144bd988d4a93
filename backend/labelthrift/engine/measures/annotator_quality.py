"""How good each person's labels are, what they typically get wrong, and who needs help."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.measures.bootstrap import estimate, f1_of
from labelthrift.engine.measures.judged import STRETCH, Judged
from labelthrift.engine.measures.records import Case, Confusion, Person, Stretch
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.people.rates import Concern, Outcome
from labelthrift.engine.people.spells import Spell, spells, spells_of

# Quality is not estimated from fewer annotations than this, or from fewer true answers.
FEWEST = 10
# The page shows this many of a person's latest stretches of work.
LATEST_STRETCHES = 8
# A typical error is looked for in this many of their latest annotations.
LATEST_ANNOTATIONS = 200
# It must have come this often, each time more likely than not, and is shown with as many tasks.
TYPICAL_FROM = 3
# Somebody is in trouble if they get this share wrong of what their colleagues get right.
TROUBLE: dict[Concern, tuple[Outcome, float]] = {
    "misses": (Outcome.MISSED, 0.3),
    "mislabels": (Outcome.SWAPPED, 0.25),
}
# One task gives at most this much evidence, as log odds, since the model may be wrong about all of
# a text at once.
MOST_EVIDENCE = 2.5
# Nobody's slips are expected to be rarer than this.
LEAST_USUAL_RATE = 0.03


def with_quality(
    people: Sequence[Person], log: WorkLog, facets: Sequence[Judged]
) -> tuple[Person, ...]:
    if not (facets := [each for each in facets if each.can_judge]):
        return tuple(people)
    work, found = log.work, []
    match_counts = np.sum([each.match_counts() for each in facets], axis=0)
    judged = np.flatnonzero(np.any([each.is_judged for each in facets], axis=0))
    judged = judged[np.argsort([work.submitted[place].id for place in judged])]
    evidence = _evidence(log, facets, judged)
    for person in people:
        own = judged[work.people[judged] == person.id]
        if min(len(own), match_counts[own].sum() / 3) >= FEWEST and not work.is_by_lead[own].all():
            read = own[~(work.is_unread | work.is_by_lead)[own]]
            person = replace(
                person,
                quality=estimate(match_counts[own]),
                stretches=_stretches(log, own, match_counts),
                typical_error=_typical_error(log, facets, read[-LATEST_ANNOTATIONS:]),
                spells=_spells(log, read, evidence),
            )
        found.append(person)
    return tuple(found)


def _stretches(log: WorkLog, own: IntArray, match_counts: FloatArray) -> tuple[Stretch, ...]:
    parts = np.split(own, range(STRETCH, len(own) - FEWEST + 1, STRETCH))[-LATEST_STRETCHES:]
    return tuple(
        Stretch(log.work.submitted[it[-1]].submitted_at, float(f1_of(match_counts[it].sum(axis=0))))
        for it in parts
    )


def _typical_error(log: WorkLog, facets: Sequence[Judged], own: IntArray) -> Confusion | None:
    cases = defaultdict(list)
    for place in reversed(own.tolist()):
        for item in {doubt.item for each in facets for doubt in each.doubts(place, 0.5)}:
            cases[item.given, item.likely].append(
                Case(log.work.submitted[place].task_id, item.about)
            )
    labels = max(cases, key=lambda each: (len(cases[each]), str(each)), default=None)
    if labels is None or len(cases[labels]) < TYPICAL_FROM:
        return None
    return Confusion(*labels, len(cases[labels]), tuple(cases[labels][:TYPICAL_FROM]))


def _evidence(
    log: WorkLog, facets: Sequence[Judged], judged: IntArray
) -> dict[Concern, FloatArray]:
    """For each annotation, how much better each kind of trouble explains it than the usual rates.

    Those are the median person's, so a mistake that all make is laid on nobody. The models say how
    hard each text is.
    """
    work = log.work
    team = judged[~(work.is_unread | work.is_by_lead)[judged]]
    _, firsts, sizes = np.unique(work.people[team], return_index=True, return_counts=True)
    typical = team[firsts[sizes >= FEWEST]]
    found = {concern: np.zeros(len(work.submitted)) for concern in TROUBLE}
    for each in facets if len(typical) else ():
        usual = np.quantile(each.personal_rates[typical], 0.5, axis=0, method="lower")
        usual[: Outcome.INVENTED] = usual[: Outcome.INVENTED].clip(min=LEAST_USUAL_RATE)
        for concern, (outcome, share) in TROUBLE.items():
            rates = usual.copy()
            rates[outcome] += share * (1 - usual[Outcome.MISSED] - usual[Outcome.SWAPPED])
            found[concern] += each.evidence(rates, usual)
    return {concern: it.clip(-MOST_EVIDENCE, MOST_EVIDENCE) for concern, it in found.items()}


def _spells(log: WorkLog, own: IntArray, evidence: dict[Concern, FloatArray]) -> tuple[Spell, ...]:
    work = [log.work.submitted[place] for place in own]
    return tuple(
        spell
        for concern, of_each in evidence.items()
        for spell in spells_of(concern, work, spells(of_each[own]), log.work.submitted)
    )
