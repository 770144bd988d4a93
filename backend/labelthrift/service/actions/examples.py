"""Finished tasks as the examples of a training set: tokens and labels, whatever the format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import BoolArray, IntArray, Span, Task
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.inference import DIRECTION
from labelthrift.engine.queues.state import Classes
from labelthrift.engine.training.late_labels import offered_to
from labelthrift.engine.training.task_labels import Label, TaskLabels
from labelthrift.labelstudio.marks import marks_in
from labelthrift.labelstudio.results import answers_of
from labelthrift.labelstudio.schema import AnswerTag, Schema
from labelthrift.model.trained import ProjectModel
from labelthrift.service.actions.finished import Finished

TASKS_AT_ONCE = 2000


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
        marking = [each for each in questions if each.job is TaskType.SPANS]
        labels = [label for each in marking for label in each.labels]
        names = {each.name for each in marking}
        spans = [Span(*it.about[0], it.label) for it in self.labels.marks if it.question in names]
        tags, _ = bio.encode(spans, self.starts, self.ends, labels)
        named: list[str | None] = [*bio.names(" ".join(label.split()) for label in labels)]
        if not all(map(self.labels.knows, marking)):
            named[bio.OUTSIDE] = None
        return [named[tag] for tag in tags]


def examples_of(
    tasks: Sequence[Finished],
    schema: Schema,
    model: ProjectModel | None,
    classes: Mapping[str, Classes],
    tokenizer: Tokenizer,
) -> Iterator[Example]:
    """Each task must have a text."""
    without_model = {
        (each.name, label) for each in unmodelled(schema, model) for label in each.labels
    }
    for first in range(0, len(tasks), TASKS_AT_ONCE):
        part = [(it, it.document) for it in tasks[first : first + TASKS_AT_ONCE] if it.document]
        index = TokenIndex.build([Task(0, document.text) for _, document in part], tokenizer)
        for row, (each, document) in enumerate(part):
            at = index.tokens_of(row)
            starts, ends = index.starts[at], index.ends[at]
            unjudged = _not_offered(each, schema, classes) if each.annotations else without_model
            marks = marks_in(each.result, document, schema)
            labels = TaskLabels.of(marks, schema.questions, unjudged, starts, ends)
            yield Example(each, labels, starts, ends, index.opens_sentence[at])


def unmodelled(schema: Schema, model: ProjectModel | None) -> list[Question]:
    """The questions that the model cannot answer."""
    facets = (each.question for each in (model.models if model else ()))
    learned = {each.name for each in facets if each.facet != DIRECTION}
    return [each for each in schema.questions if each.name not in learned]


def as_answered(schema: Schema, tasks: Sequence[Finished]) -> Schema:
    """The schema, with what only people's answers tell.

    They tell the classes of a tag whose config lists none, and whether a taxonomy takes one answer.
    """
    unlisted = [
        AnswerTag(Question(TaskType.CHOICES, (), name=it), "", "") for it, _ in schema.unlearned
    ]
    whole = replace(schema, tags=(*schema.tags, *unlisted))
    used, sizes = defaultdict[str, set[str]](set), defaultdict[str, set[int]](set)
    for each in (it for it in tasks if it.annotations):
        given = defaultdict[tuple[str, object], set[str]](set)
        for answer in answers_of(each.result, whole):
            given[answer.question, answer.about].add(answer.label)
        for (name, about), labels in given.items():
            sizes[name].add(len(labels))
            used[name] |= set() if about else labels

    def completed(tag: AnswerTag) -> AnswerTag:
        question = tag.question
        if not question.labels:
            question = replace(question, labels=(*sorted(used[question.name]),), usually_one=True)
        if question.usually_one and len(question.labels) > 1:
            question = replace(question, exclusive=sizes[question.name] == {1})
        return replace(tag, question=question)

    answered = (each for each in unlisted if used[each.question.name])
    return replace(schema, tags=tuple(map(completed, chain(schema.tags, answered))))


def _not_offered(task: Finished, schema: Schema, classes: Mapping[str, Classes]) -> set[Label]:
    """The labels that entered the config after the task was annotated."""
    found = set()
    for question in schema.questions:
        if (known := classes.get(question.key)) and known.added_at:
            (offered,) = offered_to(task.annotations[-1:], question.labels, known)
            found |= {(question.name, question.labels[at]) for at in np.flatnonzero(~offered)}
    return found
