"""The tasks whose labels are likeliest to be wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.evaluation.judged import Doubt, Judged
from labelthrift.evaluation.records import Suspect
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.labels.resolve import resolve
from labelthrift.training.training_set import Item

# More than this many would make the figures slow to store and to show. Others follow as these go.
MOST_LISTED = 2000
# A new label has few examples, so a task is listed for it from this low probability on.
LEAST_FOR_NEW_LABEL = 0.05
# Any other task is listed from this chance of a mistake on.
LEAST_CHANCE = 0.3


def sureness_of(log: WorkLog, facets: Sequence[Judged]) -> FloatArray:
    """For each submitted annotation, the chance that it is right. NaN if it was not judged."""
    sureness = np.prod(
        [np.ones(len(log.work.submitted)), *(facet.sureness() for facet in facets)], axis=0
    )
    # The first row is false throughout, and gives the shape where there is no facet.
    is_judged = np.any([sureness < 0, *(facet.is_judged for facet in facets)], axis=0)
    return np.where(is_judged, sureness, np.nan)


def to_recheck(log: WorkLog, facets: Sequence[Judged], sureness: FloatArray) -> tuple[Suspect, ...]:
    """List the tasks whose labels may be wrong. Those that may lack a new label come first.

    A task can be there twice, for a new label and for a mistake, so that neither hides the other.
    """
    work = log.work.submitted
    lacking = np.max([np.zeros(len(work)), *(facet.most_lacking() for facet in facets)], axis=0)
    places = {
        replace(work[place], sureness=sureness[place]): place
        for place in np.flatnonzero(~np.isnan(sureness)).tolist()
    }
    # Each row says whether it is about a new label, its chance, and its annotation's place.
    listed = []
    for resolved in resolve(places).values():
        counting = resolved.counting
        place = places[counting]
        chance = 1 - sureness[place]
        if lacking[place] >= LEAST_FOR_NEW_LABEL:
            listed.append((True, lacking[place], place))
        if not resolved.is_certain and (chance >= LEAST_CHANCE or counting.unread):
            listed.append((False, chance, place))
    listed.sort(key=lambda row: row[:2], reverse=True)
    return tuple(_suspect(log, facets, *row) for row in listed[:MOST_LISTED])


def _suspect(
    log: WorkLog, facets: Sequence[Judged], is_new_label: bool, chance: float, place: int
) -> Suspect:
    """Describe a listed annotation by its likeliest mistake in any facet."""
    nothing = Doubt(0, "", Item((), None, None))
    doubts = (next(facet.doubts(place, least=0, lacking=is_new_label), nothing) for facet in facets)
    _, control, item = max(doubts, key=lambda doubt: doubt.chance)
    annotation = log.work.submitted[place]
    is_missing = is_new_label or item.given is None
    return Suspect(
        task=annotation.task_id,
        label=(item.likely if is_missing else item.given) or "",
        missing=is_missing,
        new_label=is_new_label,
        chance=round(float(chance), 3),
        control=control,
        about=item.about,
        saved_at=annotation.updated_at,
        annotator=annotation.owner,
        likely=item.likely,
        unread=annotation.unread,
        seconds=round(float(log.honest_seconds[place]), 1),
    )
