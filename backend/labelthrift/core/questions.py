"""What a project asks of each text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from labelthrift.core.values import Answer, Extent, Judgement

# The label of a link that has no kind.
LINKED = "linked"


class TaskType(StrEnum):
    """What annotators are asked to do."""

    SPANS = "spans"
    CHOICES = "choices"
    TYPING = "typing"
    RELATIONS = "relations"

    @property
    def spans_per_instance(self) -> int:
        """How many spans one decision is about."""
        return {TaskType.TYPING: 1, TaskType.RELATIONS: 2}.get(self, 0)


class Direction(StrEnum):
    """The way that a link points. Forward is from the earlier span in the text to the later."""

    FORWARD = "forward"
    BACKWARD = "backward"
    BOTH = "both ways"


@dataclass(frozen=True)
class Condition:
    """A question is asked only where one of these other questions has one of these answers."""

    questions: tuple[str, ...]
    labels: tuple[str, ...] = ()  # empty for any answer
    unless: bool = False  # it is asked only where that is not so

    def holds(self, marks: Iterable[Answer], about: tuple[Extent, ...]) -> bool:
        """Whether these marks meet the condition, for the text or the spans in `about`.

        An answer about the whole text counts for each of its spans too.
        """
        # `unless` turns the outcome around.
        return self.unless != any(
            mark.question in self.questions
            and mark.about in ((), about)
            and (mark.label in self.labels or not self.labels)
            for mark in marks
        )


@dataclass(frozen=True)
class Question:
    """What one tag asks. It is stored, so a new field needs a default."""

    job: TaskType
    labels: tuple[str, ...]
    exclusive: bool = False  # each instance has exactly one of the labels
    name: str = ""
    # What a classifier is told about each label before it has any example. Empty for nothing.
    descriptions: tuple[str, ...] = ()
    part: int | None = None  # of a text of several fields, the one in which its spans are marked
    # The questions whose spans it is about; empty if they are given.
    marked_in: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()
    usually_one: bool = False  # it counts as exclusive for as long as nobody gives two labels
    # Wherever the config gives a label an alias: its other name, and the label.
    shown_names: tuple[tuple[str, str], ...] = ()
    # One model learns one *facet* of a question: see engine/training/facets.py.
    facet: str = ""
    direction: Direction = Direction.FORWARD  # of its links, unless a facet learns that

    @property
    def key(self) -> str:
        """The name that tells this facet of this question from all others."""
        return f"{self.job} {self.name} {self.facet}".rstrip()

    @property
    def is_about_given(self) -> bool:
        """Whether it asks about spans that come with the task, and that nobody marks."""
        return self.job.spans_per_instance > 0 and not self.marked_in

    def is_asked(self, marks: Sequence[Answer], about: tuple[Extent, ...]) -> bool:
        """Whether the editor shows the question, once these marks have been made."""
        return all(condition.holds(marks, about) for condition in self.conditions)

    def marks_of(self, annotation: Judgement) -> set[Answer]:
        """The annotator's answers to it. A link counts the same in either direction."""
        spans = (span.as_answer for span in annotation.spans)
        return {
            in_text_order(answer)
            for answer in (spans if self.job is TaskType.SPANS else annotation.answers)
            if answer.question == self.name
        }

    def labels_given(self, annotations: Sequence[Judgement]) -> list[str]:
        """List the label of each answer that these annotations give to the question."""
        # Spans are read directly, because `marks_of` is slow for thousands of them.
        if self.job is TaskType.SPANS:
            name = self.name
            return [
                span.label
                for annotation in annotations
                for span in annotation.spans
                if span.question == name
            ]
        return [answer.label for annotation in annotations for answer in self.marks_of(annotation)]


def asked_only(marks: Iterable[Answer], questions: Iterable[Question]) -> list[Answer]:
    """Leave out the answers to hidden questions, which the editor may have left in a result."""
    conditional = {question.name: question for question in questions if question.conditions}
    kept = list(marks)
    before = None
    while conditional and kept != before:  # leaving an answer out can hide a further question
        before = kept
        kept = [
            mark
            for mark in before
            if mark.question not in conditional
            or conditional[mark.question].is_asked(before, mark.about)
        ]
    return kept


def first_job(questions: Sequence[Question]) -> TaskType:
    """The task type that decides the strategy and the encoder. With no question it is spans."""
    return questions[0].job if questions else TaskType.SPANS


def span_questions(questions: Iterable[Question]) -> set[str]:
    """The names of the questions that are answered by marking spans."""
    return {question.name for question in questions if question.job is TaskType.SPANS}


def narrowed(
    questions: Sequence[Question], names: Sequence[str], job: TaskType | None
) -> list[Question]:
    """The questions that have one of these names and this job, where either is asked for."""
    return [
        question
        for question in questions
        if job in (None, question.job) and (question.name in names or not names)
    ]


def needed_for(questions: Iterable[Question]) -> set[str]:
    """The names of these questions, and of those that mark the spans which they are about."""
    return {name for question in questions for name in (question.name, *question.marked_in)}


def marks_of(questions: Sequence[Question], judgement: Judgement) -> set[Answer]:
    """Gather an annotation's answers to all of these questions."""
    return {mark for question in questions for mark in question.marks_of(judgement)}


def in_text_order(answer: Answer) -> Answer:
    """Turn a link so that its earlier span comes first. Other answers stay as they are."""
    if len(answer.about) < 2 or answer.about[0] < answer.about[1]:
        return answer
    return Answer(answer.about[::-1], answer.label, answer.question)


def label_text(name: str) -> str:
    """A label such as card_arrival or CardArrival, as words."""
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z][a-z])", " ", name)


@dataclass(frozen=True)
class Facet:
    """What is kept beside one model's weights. It is stored, so a new field needs a default."""

    question: Question
    learner: str
    trained_on: str
    tasks: int = 0
    examples: int = 0
