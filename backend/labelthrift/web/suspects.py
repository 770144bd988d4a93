"""The list of labels that may be wrong, filtered and in pages."""

from dataclasses import dataclass
from math import ceil
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from labelthrift.evaluation.records import Measurement, Suspect
from labelthrift.store.projects import ProjectStore
from labelthrift.store.reviews import open_suspects
from labelthrift.web.excerpts import Excerpt, excerpt, readable_texts

PER_PAGE = 25


class SuspectFilter(BaseModel):
    """An empty field, as a form sends it, stands for all."""

    person: Annotated[int | None, BeforeValidator(lambda text: text or None)] = None
    label: str = ""
    least: int = Field(0, ge=0, le=100)  # the lowest chance, in percent
    page: int = Field(1, ge=1)

    def of(self, figures: Measurement, store: ProjectStore) -> list[Suspect]:
        """The open suspects that pass the filter. Unread work passes whatever its chance."""
        return [
            suspect
            for suspect in open_suspects(figures, store.reviews)
            if self.person in (None, suspect.annotator)
            and self.label in ("", suspect.label, suspect.likely)
            and (suspect.unread or 100 * suspect.chance >= self.least)
        ]

    def query(self, **changes: object) -> dict[str, object]:
        """The filter as the parameters of a link, with these changes."""
        return self.model_dump(exclude_defaults=True) | changes


@dataclass(frozen=True)
class SuspectList:
    filter: SuspectFilter
    rows: list[tuple[Suspect, Excerpt]]  # of this page
    first: int  # the number of its first row
    pages: int
    count: int
    to_redo: list[Suspect]  # all that pass the filter, and are not being redone yet
    being_redone: frozenset[int]
    can_stop: bool  # some are being redone because of the button
    kept: dict[int, Excerpt]  # the texts of the latest tasks that were confirmed


def suspect_list(store: ProjectStore, figures: Measurement, shown: SuspectFilter) -> SuspectList:
    """Gather one page of the suspects that pass the filter, and the state of their redoing."""
    suspects = shown.of(figures, store)
    redone = frozenset(store.get().report.redo)
    reviews = store.reviews.by_task()
    redo_asked = {task for task, review in reviews.items() if review.redo_after}
    in_hand = redone | redo_asked
    confirmed_at = {
        task: review.confirmed_at for task, review in reviews.items() if review.confirmed_at
    }
    kept = sorted(confirmed_at, key=confirmed_at.__getitem__, reverse=True)[:PER_PAGE]
    pages = max(ceil(len(suspects) / PER_PAGE), 1)
    shown = shown.model_copy(update={"page": min(shown.page, pages)})
    first = (shown.page - 1) * PER_PAGE
    page = suspects[first : first + PER_PAGE]
    texts = readable_texts(store.mirror, [*kept, *(suspect.task for suspect in page)])
    return SuspectList(
        filter=shown,
        rows=[
            (suspect, excerpt(texts[suspect.task], suspect.about))
            for suspect in page
            if suspect.task in texts
        ],
        first=first + 1,
        pages=pages,
        count=len(suspects),
        # The dictionary keeps one suspect for each task.
        to_redo=[*{row.task: row for row in suspects if row.task not in in_hand}.values()],
        being_redone=redone,
        can_stop=not redo_asked.isdisjoint(redone),
        kept={task: excerpt(texts[task], ()) for task in kept if task in texts},
    )
