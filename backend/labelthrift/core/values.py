"""The values that every layer shares. Offsets are code points; times are epoch seconds."""

import re
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from labelthrift.core.hashing import text_hash

BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
# Stands between the parts of a text that is made of several fields. Unicode keeps this character
# for a program's own use, and it is replaced in users' texts.
PART_BREAK = "\ufdd0"
Extent = tuple[int, int]  # the start and the end of a span


class Job(StrEnum):
    """What annotators are asked to do."""

    SPANS = "spans"
    CHOICES = "choices"
    TYPING = "typing"
    RELATIONS = "relations"

    @property
    def spans_per_instance(self) -> int:
        """How many of the spans that come with a task one decision is about."""
        return {Job.TYPING: 1, Job.RELATIONS: 2}.get(self, 0)


@dataclass(frozen=True)
class Question:
    """What a model is to learn."""

    job: Job
    labels: tuple[str, ...]
    exclusive: bool = False  # each instance has exactly one of the labels


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    text: str
    given: tuple[Extent, ...] = ()  # the spans that come with it, distinct and in order

    @property
    def content_hash(self) -> int:
        return text_hash(f"{self.given}{self.text}")


@dataclass(frozen=True, slots=True, order=True)
class Span:
    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True, order=True)
class Answer:
    """A label for the whole text, for one span, or for a pair of spans in the text's order."""

    about: tuple[Extent, ...]
    label: str


@dataclass(frozen=True, slots=True)
class Annotation:
    id: int
    task_id: int
    annotator: int
    spans: tuple[Span, ...]
    lead_time: float | None
    submitted_at: float
    skipped: bool = False
    ground_truth: bool = False
    answers: tuple[Answer, ...] = ()
    updated_at: float = 0.0
    assisted: bool = False  # it started from a pre-annotation
    trains: bool = True  # False for a test task, and for work that the manager left out

    @property
    def labels(self) -> set[str]:
        return {each.label for each in self.spans} | {each.label for each in self.answers}

    @property
    def seconds(self) -> float | None:
        return usable_seconds(self.lead_time)

    def marks(self, job: Job) -> set[Answer]:
        """What the annotator decided. A span that they marked is an answer about its offsets."""
        if job is Job.SPANS:
            return {Answer(((span.start, span.end),), span.label) for span in self.spans}
        return set(self.answers)


class Submitted(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def ground_truth(self) -> bool: ...


def precedence(annotation: Submitted) -> tuple[bool, int]:
    """Sorts last the annotation that counts for a task: its ground truth, or else its latest."""
    return annotation.ground_truth, annotation.id


def usable_seconds(lead_time: float | None) -> float | None:
    """None for a lead time that is missing or impossible, which imports and scripts can leave."""
    return lead_time if lead_time is not None and 0 < lead_time < inf else None


def label_text(name: str) -> str:
    """A label such as card_arrival or CardArrival, as words."""
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z][a-z])", " ", name)
