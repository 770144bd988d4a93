"""Finished tasks as the examples of a training set: tokens and labels, whatever the format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import BoolArray, IntArray, Span, Task
from labelthrift.features.index import TokenIndex
from labelthrift.labelstudio.offered import marks_in
from labelthrift.labelstudio.results import answers_of
from labelthrift.labelstudio.schema import AnswerTag, Schema
from labelthrift.learners.inference import DIRECTION
from labelthrift.shipping.finished import TASKS_AT_ONCE, Finished
from labelthrift.store.models import Stored
from labelthrift.training.task_labels import Label, TaskLabels


@dataclass(frozen=True)
class Example:
    finished: Finished
    labels: TaskLabels
    # These have an entry for each token.
    starts: IntArray
    ends: IntArray
    opens_sentence: BoolArray

    @property
    def words(self) -> list[str]:
        text = self.finished.text
        return [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]

    def tags(self, questions: Sequence[Question]) -> list[str | None]:
        """BIO tags, in which the longer of two spans wins. None is for a token that is unknown."""
        marking = [question for question in questions if question.job is TaskType.SPANS]
        labels = [label for question in marking for label in question.labels]
        names = {question.name for question in marking}
        spans = [
            Span(*mark.about[0], mark.label) for mark in self.labels.marks if mark.question in names
        ]
        tags, _ = bio.encode(spans, self.starts, self.ends, labels)
        named: list[str | None] = [*bio.names(" ".join(label.split()) for label in labels)]
        if not all(map(self.labels.knows, marking)):
            named[bio.OUTSIDE] = None
        return [named[tag] for tag in tags]


def examples_of(
    tasks: Sequence[Finished], schema: Schema, unlearned: Set[Label], tokenizer: Tokenizer
) -> Iterator[Example]:
    """Tokenise these tasks, and put their labels onto the tokens. Each must have a text.

    The model cannot give the `unlearned` labels, so it says nothing of those.
    """
    for first in range(0, len(tasks), TASKS_AT_ONCE):
        part = [
            (task, task.document) for task in tasks[first : first + TASKS_AT_ONCE] if task.document
        ]
        index = TokenIndex.build([Task(0, document.text) for _, document in part], tokenizer)
        for row, (task, document) in enumerate(part):
            tokens = index.tokens_of(row)
            starts = index.starts[tokens]
            ends = index.ends[tokens]
            marks = marks_in(task.result, document, schema)
            unjudged = task.unjudged if task.resolved else task.unjudged | unlearned
            labels = TaskLabels.of(marks, schema.questions, unjudged, starts, ends)
            yield Example(task, labels, starts, ends, index.opens_sentence[tokens])


def unlearned_labels(
    schema: Schema, stored: Stored | None, renames: Mapping[str, str]
) -> set[Label]:
    """Find the labels that the model cannot give, as after a change of the config."""
    unlearned = {
        (question.name, label) for question in schema.questions for label in question.labels
    }
    if stored is None:
        return unlearned
    modelled = {
        fitted.question.name for fitted in stored.model.models if fitted.question.facet != DIRECTION
    }
    labels_then = {question.name: question.labels for question in stored.model.schema.questions}
    for question in (question for question in schema.questions if question.name in modelled):
        names = {**renames, **dict(question.shown_names)}
        learned = {names.get(label, label) for label in labels_then[question.name]}
        # A model that was fitted in the middle of a rename has not learned the renamed work.
        learned -= {names.get(label) for label in stored.fit.unknown_labels}
        unlearned -= {(question.name, label) for label in learned}
    return unlearned


def as_answered(schema: Schema, tasks: Sequence[Finished]) -> Schema:
    """The schema, with what only people's answers tell.

    They tell the classes of a tag whose config lists none, and whether a taxonomy takes one answer.
    """
    unlisted = [
        AnswerTag(Question(TaskType.CHOICES, (), name=name), "", "") for name, _ in schema.unlearned
    ]
    whole = replace(schema, tags=(*schema.tags, *unlisted))
    used = defaultdict[str, set[str]](set)
    sizes = defaultdict[str, set[int]](set)
    for task in (task for task in tasks if task.resolved):
        given = defaultdict[tuple[str, object], set[str]](set)
        for answer in answers_of(task.result, whole):
            given[answer.question, answer.about].add(answer.label)
        for (name, about), labels in given.items():
            sizes[name].add(len(labels))
            used[name] |= set() if about else labels

    def completed(tag: AnswerTag) -> AnswerTag:
        """Fill in a tag's missing classes, and whether it takes one, from people's answers."""
        question = tag.question
        if not question.labels:
            question = replace(question, labels=(*sorted(used[question.name]),), usually_one=True)
        if question.usually_one and len(question.labels) > 1:
            question = replace(question, exclusive=sizes[question.name] == {1})
        return replace(tag, question=question)

    answered = (tag for tag in unlisted if used[tag.question.name])
    return replace(schema, tags=tuple(map(completed, chain(schema.tags, answered))))
