"""The list of labels that may be wrong."""

from dataclasses import dataclass

from labelthrift.evaluation.records import Measurement, Suspect
from labelthrift.store.projects import ProjectStore
from labelthrift.store.reviews import open_suspects
from labelthrift.web.excerpts import Excerpt, excerpt, readable_texts

# The list has this many. Others move up as these are dealt with.
MOST_LISTED = 50


@dataclass(frozen=True)
class SuspectList:
    person: int  # whose labels these are, or 0 for everybody's
    rows: list[tuple[Suspect, Excerpt]]
    count: int
    to_redo: list[Suspect]  # those of the rows that are not being redone yet
    being_redone: frozenset[int]
    can_stop: bool  # some are being redone because of the button
    kept: list[int]  # the latest tasks that were confirmed


def suspect_list(store: ProjectStore, figures: Measurement, person: int) -> SuspectList:
    """Gather the likeliest of the open suspects, and the state of their redoing."""
    suspects = [
        suspect
        for suspect in open_suspects(figures, store.reviews)
        if person in (0, suspect.annotator)
    ]
    listed = suspects[:MOST_LISTED]
    redone = frozenset(store.get().report.redo)
    reviews = store.reviews.by_task()
    redo_asked = {task for task, review in reviews.items() if review.redo_after}
    in_hand = redone | redo_asked
    confirmed_at = {
        task: review.confirmed_at for task, review in reviews.items() if review.confirmed_at
    }
    texts = readable_texts(store.mirror, [suspect.task for suspect in listed])
    return SuspectList(
        person=person,
        rows=[
            (suspect, excerpt(texts[suspect.task], suspect.about))
            for suspect in listed
            if suspect.task in texts
        ],
        count=len(suspects),
        # The dictionary keeps one suspect for each task.
        to_redo=[*{row.task: row for row in listed if row.task not in in_hand}.values()],
        being_redone=redone,
        can_stop=not redo_asked.isdisjoint(redone),
        kept=sorted(confirmed_at, key=confirmed_at.__getitem__, reverse=True)[:MOST_LISTED],
    )
