"""The tasks whose labels are likeliest to be wrong."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from labelthrift.core.values import FloatArray
from labelthrift.engine.measures.judged import Doubt, Judged
from labelthrift.engine.measures.records import Suspect
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.training.training_set import Item

# More than this many would make the figures slow to store and to show. Others follow as these go.
MOST_LISTED = 2000
# A new label has few examples, so a task is listed for it from this low probability on.
LEAST_FOR_NEW_LABEL = 0.05
# Any other task is listed from this chance of a mistake on.
LEAST_CHANCE = 0.3


def sureness_of(log: WorkLog, facets: Sequence[Judged]) -> FloatArray:
    """For each submitted annotation, the chance that it is right. NaN if it was not judged."""
    found = np.prod([np.ones(len(log.work.submitted)), *(it.sureness() for it in facets)], axis=0)
    is_judged = np.any([found < 0, *(each.is_judged for each in facets)], axis=0)
    return np.where(is_judged, found, np.nan)


def to_recheck(
    log: WorkLog, facets: Sequence[Judged], sureness: FloatArray, listed_since: float | None
) -> tuple[Suspect, ...]:
    """A task is judged by its best annotation. Those that lack a new label come first.

    One that was saved again since `listed_since` is left out, because somebody has checked it.
    """
    work, listed = log.work.submitted, []
    lacking = np.max([np.zeros(len(work)), *(each.most_lacking() for each in facets)], axis=0)
    judged = np.flatnonzero(~np.isnan(sureness)).tolist()
    for _, places in groupby(judged, lambda place: work[place].task_id):
        place = max(places, key=lambda it: (not work[it].unread, sureness[it]))
        each, chance = work[place], 1 - sureness[place]
        is_checked = listed_since and each.updated_at > max(listed_since, each.submitted_at + 1)
        if lacking[place] >= LEAST_FOR_NEW_LABEL:
            listed.append((True, lacking[place], place))
        elif not (is_checked or each.confirmed) and (chance >= LEAST_CHANCE or each.unread):
            listed.append((False, chance, place))
    listed.sort(key=lambda each: each[:2], reverse=True)
    return tuple(_suspect(log, facets, *each) for each in listed[:MOST_LISTED])


def _suspect(
    log: WorkLog, facets: Sequence[Judged], is_new_label: bool, chance: float, place: int
) -> Suspect:
    nothing = Doubt(0, "", Item((), None, None))
    doubts = (next(each.doubts(place, 0, is_new_label), nothing) for each in facets)
    _, control, item = max(doubts, key=lambda each: each.chance)
    annotation, is_missing = log.work.submitted[place], is_new_label or item.given is None
    return Suspect(
        task=annotation.task_id,
        label=(item.likely if is_missing else item.given) or "",
        missing=is_missing,
        new_label=is_new_label,
        chance=round(float(chance), 3),
        control=control,
        about=item.about,
        saved_at=annotation.updated_at,
        annotator=annotation.annotator,
        likely=item.likely,
        unread=annotation.unread,
        seconds=round(float(log.honest_seconds[place]), 1),
    )
