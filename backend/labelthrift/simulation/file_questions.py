"""A file lists no labels, so each question gets those that the annotations give it."""

from collections import Counter
from dataclasses import replace

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question, TaskType, label_text
from labelthrift.files.dataset import Dataset


def labelled_questions(dataset: Dataset, only: str | None) -> tuple[Question, ...]:
    """The file's questions with their labels. With `only`, the one question that has this label."""
    questions = [_labelled(dataset, question) for question in dataset.questions]
    if not questions[0].labels:
        raise LabelthriftError(
            f"The file has no labels for a {dataset.job} job. Give another --job or another file."
        )
    if only is None:
        return tuple(question for question in questions if question.labels)
    alone = [question for question in questions if question.job is dataset.job]
    if not (having := [question for question in alone if only in question.labels]):
        labels = sorted({label for question in alone for label in question.labels})
        raise LabelthriftError(
            f'No label is "{only}". Give --label one of {", ".join(labels)}, or give another --job.'
        )
    return (having[0],)


def found_labels(dataset: Dataset, question: Question) -> set[str]:
    """The labels that the file's gold annotations give to this question."""
    return {mark.label for gold in dataset.gold.values() for mark in question.marks_of(gold)}


def _labelled(dataset: Dataset, question: Question) -> Question:
    """Give a question the labels that the file uses, and find out whether one must apply.

    It is exclusive if no text or span has two labels, and no blank text says no to all of them.
    """
    labels = tuple(sorted(found_labels(dataset, question)))
    if question.job not in (TaskType.CHOICES, TaskType.TYPING) or len(labels) < 2:
        return replace(question, labels=labels)
    label_counts = [
        Counter(mark.about for mark in question.marks_of(gold)) for gold in dataset.gold.values()
    ]
    # Where a file has one question, a text without a class says no to all. Among several
    # questions, it is more likely one that was not asked.
    has_blanks = (
        question.job is TaskType.CHOICES and len(dataset.questions) == 1 and not all(label_counts)
    )
    # Ratings and the sides of a comparison tell a classifier nothing by their names.
    is_named = not all(label.isdecimal() or label in ("left", "right") for label in labels)
    return replace(
        question,
        labels=labels,
        exclusive=not has_blanks
        and all(count == 1 for counts in label_counts for count in counts.values()),
        descriptions=tuple(map(label_text, labels)) if is_named else (),
    )
