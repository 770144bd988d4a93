"""What is kept about suggestions from round to round. It is stored: a new field needs a default."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from labelthrift.core.values import Answer, Judgement

# Labels are taken as given until people probably let through this share of the model's mistakes,
LEAST_ALLOWED_FOR = 0.25
# and certainly this share.
LEAST_CERTAIN = 0.1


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
    """It is made when a task is queued, and checked against the task's annotation."""

    shown: tuple[Answer, ...] = ()
    is_left_blank: bool = False  # by lot, whatever the model proposes
    text_hash: int = 0  # of the text that the proposals are about
    proposals: tuple[Proposal, ...] = ()
    # For each question, how many more answers the model expects than it finds likely.
    unfound: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Share:
    """An estimated share, with its 90% interval."""

    value: float
    low: float
    high: float


class LetThrough(NamedTuple):
    """The shares of the model's mistakes that learning allows for."""

    kept: float = 0.0
    overlooked: float = 0.0


@dataclass(frozen=True)
class TrackRecord:
    """How one question's proposals have fared. Old trials fade, so the counts are no integers."""

    # These count the proposals, flattened from: blank or shown, refused or taken, confidence.
    recent: tuple[float, ...] = ()
    lasting: tuple[float, ...] = ()  # only likely ones, while suggestions were on
    # For blank tasks and then for the others: the answers that people added, and those expected.
    added: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    least_confidence: float = 0.5  # from which a proposal is more likely right than wrong
    right: float | None = None  # the share of such proposals that were right lately
    is_good_enough: bool | None = None  # None until there are enough trials
    kept: Share | None = None  # of the wrong suggestions, those that people leave in
    overlooked: Share | None = None  # of the answers that they would add to a blank task
    is_paused: bool = False  # people let too many mistakes through

    @property
    def let_through(self) -> LetThrough:
        """It is rounded, so that a model need not be fitted again for every small change."""
        shares = [each or Share(0, 0, 0) for each in (self.kept, self.overlooked)]
        if not any(it.value >= LEAST_ALLOWED_FOR and it.low >= LEAST_CERTAIN for it in shares):
            return LetThrough()
        return LetThrough(*(round(each.value, 1) for each in shares))


@dataclass(frozen=True)
class Suggestions:
    offers: dict[int, Offer] = field(default_factory=dict)  # by task
    records: dict[str, TrackRecord] = field(default_factory=dict)  # by the question's name
    active: tuple[str, ...] = ()  # the questions for which the model's answers are shown
    left_blank: tuple[int, ...] = ()  # the labelled tasks that were blank by lot

    def aided(self, annotations: Collection[Judgement]) -> set[int]:
        """The ids of those that could have had suggestions, and so cannot measure the model.

        One that had none counts too, unless it was blank by lot or a lead's. Otherwise only the
        tasks in which the model found nothing would be left.
        """
        ids, blank = [each.id for each in annotations if each.assisted], {*self.left_blank}
        period = range(min(ids), max(ids) + 1) if ids else range(0)
        return {
            each.id
            for each in annotations
            if each.assisted or (each.id in period and not (each.task_id in blank or each.by_lead))
        }

    def shown_in(self, task: int) -> tuple[Answer, ...]:
        return self.offers[task].shown if task in self.offers else ()

    def summary(self) -> "Suggestions":
        """Only the conclusions, which are small enough to poll."""
        records = {name: replace(it, recent=(), lasting=()) for name, it in self.records.items()}
        return Suggestions({}, records, self.active)

    def record_of(self, question: str) -> TrackRecord:
        return self.records.get(question) or TrackRecord()
