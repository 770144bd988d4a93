"""How good each person's labels are, what they typically get wrong, and who needs help."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from labelthrift.core.values import IntArray
from labelthrift.evaluation.comparisons import Comparisons
from labelthrift.evaluation.concerns import FEWEST_BLAMED, Suspicion
from labelthrift.evaluation.judged import STRETCH, Judged
from labelthrift.evaluation.records import Case, Confusion, Estimate, Person, Stretch
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.labels.resolve import Reason
from labelthrift.learners.protocol import TINY
from labelthrift.people.spells import Spell

# Quality is not estimated from fewer compared tasks than this.
FEWEST_COMPARED = 2
# The page shows this many of a person's latest stretches of work.
LATEST_STRETCHES = 8
# A typical error is looked for in this many of the latest tasks that were shown to be wrong.
LATEST_ANNOTATIONS = 200
# It must have come this often, and is shown with as many tasks.
TYPICAL_FROM = 3


def with_quality(
    person: Person,
    log: WorkLog,
    facets: Sequence[Judged],
    compared: Comparisons,
    suspicions: Sequence[Suspicion],
) -> Person:
    """Add what colleagues' work on the same tasks shows of this person."""
    work = log.work
    places: IntArray = log.in_order[work.people[log.in_order] == person.id]
    places = places[~work.is_by_lead[places]]
    if compared.is_compared[places].sum() < FEWEST_COMPARED:
        return person
    blamed = places[compared.is_blamed[places]]
    stretches = np.array_split(places, max(round(len(places) / STRETCH), 1))[-LATEST_STRETCHES:]
    return replace(
        person,
        quality=compared.quality(places),
        compared=int(compared.is_compared[places].sum()),
        errs=len(blamed) >= FEWEST_BLAMED,
        stretches=tuple(
            Stretch(
                work.submitted[part[-1]].submitted_at,
                compared.f1(part, places, compared.likely_errors),
            )
            for part in stretches
        ),
        typical_error=_typical_error(log, facets, blamed[-LATEST_ANNOTATIONS:]),
        spells=tuple(
            _spell(log, run) for run in suspicions if run.is_proven and run.places[0] in places
        ),
    )


def team_quality(log: WorkLog, compared: Comparisons, people: Sequence[Person]) -> Estimate:
    """Estimate the F1 against the truth of those of the team's labels that count.

    Until colleagues have compared some, it lies between no errors and all that the model suspects.
    """
    work = log.work
    of_team = np.flatnonzero(~work.is_by_lead)
    if compared.is_compared[of_team].sum() < FEWEST_COMPARED:
        suspected = min(
            compared.modelled_errors[of_team].sum() / max(2 * compared.given[of_team].sum(), 1), 1
        )
        return Estimate(float(1 - suspected / 2), float(1 - suspected), 1.0)
    # Checks go mostly to those who are suspected, so each person counts by their own quality. The
    # low end is that of all work together, since each one's own is wide for want of checks.
    together = compared.quality(of_team)
    counting = np.flatnonzero(work.is_counting & ~work.is_certain)
    # A task weighs as much as the answers that were given, and as many as it usually should have.
    sizes = compared.given[counting] + compared.given.mean()
    weights = [sizes[work.people[counting] == person.id].sum() + TINY for person in people]
    qualities = [astuple(person.quality or together) for person in people]
    value, _, high = np.average(qualities, axis=0, weights=weights).tolist()
    return Estimate(value, min(together.low, value), high)


def _typical_error(log: WorkLog, facets: Sequence[Judged], places: IntArray) -> Confusion | None:
    """Find the commonest mistake in the annotations at these places, if it came often enough."""
    cases = defaultdict(list)
    for place in reversed(places.tolist()):
        for item in {doubt.item for facet in facets for doubt in facet.doubts(place, least=0.5)}:
            cases[item.given, item.likely].append(
                Case(log.work.submitted[place].task_id, item.about)
            )
    labels = max(cases, key=lambda pair: (len(cases[pair]), str(pair)), default=None)
    if labels is None or len(cases[labels]) < TYPICAL_FROM:
        return None
    return Confusion(*labels, len(cases[labels]), tuple(cases[labels][:TYPICAL_FROM]))


def _spell(log: WorkLog, proven: Suspicion) -> Spell:
    """Describe a proven suspicion as a spell, with the tasks that nobody has made good since."""
    run = [log.work.submitted[place] for place in proven.places.tolist()]
    rows = [log.work.table[work.task_id] for work in run]
    return Spell(
        concern=proven.concern,
        annotator=run[0].owner,
        since=min(work.submitted_at for work in run),
        until=max(work.submitted_at for work in run),
        annotations=tuple(work.id for work in run),
        is_current=proven.is_current,
        undone=tuple(
            row.counting.task_id
            for row in rows
            if row.reason < Reason.GROUND_TRUTH
            and {work.owner for work in row.heard} == {run[0].owner}
        ),
    )
