"""The values that every layer shares. Offsets are code points; times are epoch seconds."""

from collections.abc import Set
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from math import inf

import numpy as np
from numpy.typing import NDArray

from labelthrift.core.hashing import text_hash

Codes = NDArray[np.int8]  # an encoder's vectors, at one byte a dimension
BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
# Stands between the parts of a text that is made of several fields. Unicode keeps this character
# for a program's own use, and it is replaced in users' texts.
PART_BREAK = "\ufdd0"
# An annotation that nobody has updated was last saved within this time of its creation.
SAVING_SECONDS = 1
Extent = tuple[int, int]  # the start and the end of a span


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    text: str
    given: tuple[Extent, ...] = ()  # the spans that come with it, distinct and in order
    document: int = 0  # the id of the document that it is a passage of, if any

    @property
    def content_hash(self) -> int:
        """A hash that is equal for tasks with the same text and the same given spans."""
        return text_hash(f"{self.given}{self.text}")


@dataclass(frozen=True, slots=True, order=True)
class Span:
    start: int
    end: int
    label: str
    question: str = ""  # the name of the question that it answers

    @property
    def as_answer(self) -> "Answer":
        return Answer(((self.start, self.end),), self.label, self.question)


@dataclass(frozen=True, slots=True, order=True)
class Answer:
    """A label for the whole text, for one span, or for a link from one span to another."""

    about: tuple[Extent, ...]
    label: str
    question: str = ""

    def trimmed(self, text: str) -> "Answer":
        """The same answer, without the spaces around its spans."""
        return replace(self, about=tuple(trimmed(extent, text) for extent in self.about))

    def rivals(self, other: "Answer") -> bool:
        """Whether both answer one question about the same text, or about spans that overlap."""
        pairs = zip(self.about, other.about, strict=False)
        return self.question == other.question and all(
            start < other_end and other_start < end
            for (start, end), (other_start, other_end) in pairs
        )


@dataclass(frozen=True, slots=True)
class Offered:
    """The suggestions that an annotation started from, by what its author did with each."""

    accepted: tuple[Answer, ...] = ()
    corrected: tuple[Answer, ...] = ()  # another answer took their place
    deleted: tuple[Answer, ...] = ()

    @classmethod
    def of(cls, suggestions: Set[Answer], marks: Set[Answer]) -> "Offered":
        """Sort the suggestions by what became of them, given the marks that were submitted."""
        added = marks - suggestions
        wrong = suggestions - marks
        corrected = {suggestion for suggestion in wrong if any(map(suggestion.rivals, added))}
        groups = suggestions & marks, corrected, wrong - corrected
        return cls(*(tuple(sorted(group)) for group in groups))

    @property
    def answers(self) -> tuple[Answer, ...]:
        return self.accepted + self.corrected + self.deleted


NOTHING_OFFERED = Offered()


class Source(StrEnum):
    """Where a judgement comes from. Exports name it, so the values are public."""

    TEAM = "team"
    LEAD = "lead"  # a person whose labels are right by definition
    FILE = "file"  # labelled texts from before the project
    MODEL = "model"


class Standing(IntEnum):
    """What has been decided about a judgement. A higher standing overrules a lower one."""

    LEFT_OUT = 0  # the manager has it train nothing, or it was submitted unread
    TO_REDO = 1  # the manager wants somebody else to label its task
    USUAL = 2
    APPROVED = 3  # the manager chose it, or said that it is right


@dataclass(frozen=True, slots=True)
class Judgement:
    """What one source said of one task. Each annotation in Label Studio is one."""

    id: int
    task_id: int
    annotator: int  # who submitted it, and spent the lead time
    spans: tuple[Span, ...]
    lead_time: float | None
    submitted_at: float
    skipped: bool = False
    ground_truth: bool = False
    answers: tuple[Answer, ...] = ()
    updated_at: float = 0.0
    offered: Offered = NOTHING_OFFERED
    unjudged: tuple[str, ...] = ()  # labels that its source was not asked about
    editor: int | None = None  # somebody else who has corrected it by Update
    # The spans and answers that the annotator had given before that, where we saw them.
    uncorrected: tuple[tuple[Span, ...], tuple[Answer, ...]] | None = None
    source: Source = Source.TEAM
    standing: Standing = Standing.USUAL
    sureness: float | None = None  # the measured chance that it is right, where it has rivals
    withheld: bool = False  # no model may learn its task, as for a test task
    times: bool = True  # False where its lead time is ignored
    unread: bool = False  # it came in a hasty run that a colleague's work has shown to be wrong

    @property
    def owner(self) -> int:
        """The person who answers for its labels."""
        return self.editor or self.annotator

    @property
    def by_lead(self) -> bool:
        return self.source is Source.LEAD

    @property
    def as_submitted(self) -> "Judgement":
        """The judgement as its annotator gave it, before somebody else corrected it.

        It stands as left out, because the correction has replaced it.
        """
        spans, answers = self.uncorrected or (self.spans, self.answers)
        return replace(
            self,
            spans=spans,
            answers=answers,
            editor=None,
            uncorrected=None,
            source=Source.TEAM,
            standing=Standing.LEFT_OUT,
            updated_at=self.submitted_at,
        )

    @property
    def was_updated(self) -> bool:
        return self.updated_at > self.submitted_at + SAVING_SECONDS

    @property
    def trains(self) -> bool:
        """Whether a model may learn it. Another judgement of its task may still overrule it."""
        return not self.withheld and self.standing is not Standing.LEFT_OUT

    @property
    def seconds(self) -> float | None:
        """The lead time to learn from, or None if it is ignored, missing or impossible."""
        return usable_seconds(self.lead_time) if self.times else None

    @property
    def assisted(self) -> bool:
        """Whether it started from suggestions. Spans that are given are none."""
        return bool(self.offered.answers)

    @property
    def marks(self) -> list[Answer]:
        """All that its source decided. A span that was marked is an answer about itself."""
        return [*(span.as_answer for span in self.spans), *self.answers]

    @property
    def said(self) -> frozenset[Answer]:
        """Its marks, in a form that is equal for two sources that agree."""
        return frozenset(self.marks)


def trimmed(extent: Extent, text: str) -> Extent:
    """Strip the white space that a double click selects, since no model marks that."""
    start, end = extent
    return end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())


def usable_seconds(lead_time: float | None) -> float | None:
    """The lead time, or None if it is missing or impossible, as after an import."""
    return lead_time if lead_time is not None and 0 < lead_time < inf else None
