"""A task's labels as a model learns them, with *unknown* apart from *no*."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from labelthrift.core.questions import LINKED, Question, TaskType
from labelthrift.core.values import Answer, Extent, IntArray

Label = tuple[str, str]  # the name of a question, and one of its labels


@dataclass(frozen=True)
class TaskLabels:
    """A task's marks, and the labels that nobody has judged. Every other label is a "no"."""

    marks: tuple[Answer, ...]  # sorted, with offsets that lie on the bounds of tokens
    unknown: frozenset[Label]

    @classmethod
    def of(
        cls,
        marks: Iterable[Answer],
        questions: Sequence[Question],
        unjudged: Set[Label],
        starts: IntArray,
        ends: IntArray,
    ) -> "TaskLabels":
        """Align a task's marks to its tokens, and work out which labels nobody has judged.

        `unjudged` are the labels that the source could not give. The arrays are of tokens.
        """
        by_name = {question.name: question for question in questions}
        aligned = (_aligned(mark, starts, ends) for mark in marks if _is_offered(mark, by_name))
        kept = sorted({mark for mark in aligned if mark is not None})
        spans = {mark.about[0] for mark in kept if _is_span(mark, by_name)}
        kept = [mark for mark in kept if spans.issuperset(mark.about)]
        unknown = set(unjudged)
        for question in questions:
            if not _is_answered(question, kept, by_name):
                unknown |= {(question.name, label) for label in question.labels}
        # Whoever gave a class to the whole text has judged it.
        unknown -= {(mark.question, mark.label) for mark in kept if not mark.about}
        return cls(tuple(kept), frozenset(unknown))

    def knows(self, question: Question) -> bool:
        """Whether each of its labels that is not marked is a "no"."""
        return self.unknown.isdisjoint((question.name, label) for label in question.labels)


def _is_offered(mark: Answer, questions: Mapping[str, Question]) -> bool:
    """Whether a mark's label is still in the config.

    A given span belongs to no question, and a link need not be of any kind.
    """
    question = questions.get(mark.question)
    return question is None or mark.label in question.labels or mark.label == LINKED


def _is_span(mark: Answer, questions: Mapping[str, Question]) -> bool:
    """Whether a mark is itself a span, and not an answer about one that somebody marked."""
    question = questions.get(mark.question)
    return len(mark.about) == 1 and (question is None or not question.marked_in)


def _aligned(mark: Answer, starts: IntArray, ends: IntArray) -> Answer | None:
    """Move a mark's offsets to the bounds of the tokens that each of its spans touches.

    It is None if one of them touches no token.
    """
    about: list[Extent] = []
    for start, end in mark.about:
        first = ends.searchsorted(start, side="right")
        stop = starts.searchsorted(end)
        if first >= stop or start >= end:
            return None
        about.append((int(starts[first]), int(ends[stop - 1])))
    return replace(mark, about=tuple(about))


def _is_answered(
    question: Question, marks: Sequence[Answer], questions: Mapping[str, Question]
) -> bool:
    """Whether these marks answer the question, so that its other labels count as a "no".

    A hidden question has no answer. Nor has one left blank, where some class must apply.
    """
    if question.job is TaskType.CHOICES:
        subjects: set[tuple[Extent, ...]] = {()}
        if not question.is_asked(marks, ()):
            return False
    elif question.job is TaskType.TYPING:
        spans = (mark for mark in marks if _is_span(mark, questions))
        typed = (
            mark.about for mark in spans if mark.question in (question.marked_in or [mark.question])
        )
        subjects = {about for about in typed if question.is_asked(marks, about)}
    else:
        return True
    answered = {mark.about for mark in marks if mark.question == question.name}
    return subjects <= answered or not question.exclusive
