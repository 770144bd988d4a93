"""What is kept about suggestions from round to round. It is stored: a new field needs a default."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from labelthrift.core.values import Answer

# While people let through a smaller share of the model's mistakes, their labels are taken as given.
LEAST_ALLOWED_FOR = 0.25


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
    lasting: tuple[float, ...] = ()  # only from the time in which suggestions were on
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
        shares = (each.value if each else 0.0 for each in (self.kept, self.overlooked))
        return LetThrough(*(round(each, 1) * (each >= LEAST_ALLOWED_FOR) for each in shares))


@dataclass(frozen=True)
class Suggestions:
    offers: dict[int, Offer] = field(default_factory=dict)  # by task
    records: dict[str, TrackRecord] = field(default_factory=dict)  # by the question's name
    active: tuple[str, ...] = ()  # the questions for which the model's answers are shown

    def shown_in(self, task: int) -> tuple[Answer, ...]:
        return self.offers[task].shown if task in self.offers else ()

    def summary(self) -> "Suggestions":
        """Only the conclusions, which are small enough to poll."""
        records = {name: replace(it, recent=(), lasting=()) for name, it in self.records.items()}
        return Suggestions({}, records, self.active)

    def record_of(self, question: str) -> TrackRecord:
        return self.records.get(question) or TrackRecord()
