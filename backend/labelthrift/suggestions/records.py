"""What is kept about suggestions from round to round. It is stored: a new field needs a default."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum

from labelthrift.core.values import Answer, Judgement


class Suggest(StrEnum):
    """Whose suggestions the editor shows."""

    NONE = "none"
    AUTO = "auto"  # ours, while they help
    ALWAYS = "always"  # all of ours
    THEIRS = "theirs"  # another model's


@dataclass(frozen=True)
class Proposal:
    """An answer that the model gave for a task, whether or not it was suggested."""

    answer: Answer
    confidence: float


@dataclass(frozen=True)
class Offer:
    """What the model proposes for a queued task, and which answers the editor shows there.

    It is made when the task is queued, and checked against the task's annotation.
    """

    shown: tuple[Answer, ...] = ()
    is_left_blank: bool = False  # by lot, whatever the model proposes
    text_hash: int = 0  # of the text that the proposals are about
    proposals: tuple[Proposal, ...] = ()


@dataclass(frozen=True)
class TrackRecord:
    """How one question's proposals have fared. Old trials fade, so the counts are no integers."""

    # These count the proposals, flattened from: blank or shown, refused or taken, confidence.
    recent: tuple[float, ...] = ()
    lasting: tuple[float, ...] = ()  # only likely ones, while suggestions were on
    least_confidence: float = 0.5  # from which a proposal is more likely right than wrong
    right: float | None = None  # the share of such proposals that were right lately
    is_good_enough: bool | None = None  # None until there are enough trials


@dataclass(frozen=True)
class Suggestions:
    """What is suggested in the queued tasks, and how earlier suggestions have fared."""

    offers: dict[int, Offer] = field(default_factory=dict)  # by task
    records: dict[str, TrackRecord] = field(default_factory=dict)  # by the question's name
    active: tuple[str, ...] = ()  # the questions for which the model's answers are shown
    left_blank: tuple[int, ...] = ()  # the labelled tasks that were blank by lot

    def aided(self, annotations: Collection[Judgement]) -> set[int]:
        """The ids of those that could have had suggestions, and so cannot measure the model.

        One that had none counts too, unless it was blank by lot or a lead's. Otherwise only the
        tasks in which the model found nothing would be left.
        """
        ids = [judgement.id for judgement in annotations if judgement.assisted]
        blank = {*self.left_blank}
        period = range(min(ids), max(ids) + 1) if ids else range(0)
        return {
            judgement.id
            for judgement in annotations
            if judgement.assisted
            or (judgement.id in period and not (judgement.task_id in blank or judgement.by_lead))
        }

    def shown_in(self, task: int) -> tuple[Answer, ...]:
        """Give the answers that are suggested in a task. One without an offer has none."""
        return self.offers[task].shown if task in self.offers else ()

    def summary(self) -> "Suggestions":
        """Only the conclusions, which are small enough to poll."""
        records = {
            name: replace(record, recent=(), lasting=()) for name, record in self.records.items()
        }
        return Suggestions({}, records, self.active)

    def record_of(self, question: str) -> TrackRecord:
        return self.records.get(question) or TrackRecord()
