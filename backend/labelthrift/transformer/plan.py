"""All that one fine-tuning needs. It is saved first, so that a killed run resumes on the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question
from labelthrift.core.values import PART_BREAK, Answer
from labelthrift.engine.teaching import Answers, Teaching
from labelthrift.labelstudio.schema import DataTag
from labelthrift.model.card import Provenance


@dataclass(frozen=True)
class Example:
    text: str
    answers: tuple[Answer, ...]
    by_people: bool = True


@dataclass(frozen=True)
class Plan:
    question: Question
    language: str
    base: str  # a name on the hub, or the absolute path of a folder
    examples: tuple[Example, ...]
    tests: tuple[Example, ...] = ()
    live_answers: tuple[tuple[Answer, ...], ...] = ()  # of the live model, for each of the tests
    live_speed: float | None = None
    provenance: Provenance = field(default_factory=Provenance)
    sources: tuple[DataTag, ...] = ()  # the fields of a task that its text is made of


def examples_of(
    teaching: Teaching, question: Question, texts: Mapping[int, str]
) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
    """Make the examples to train on, and those to test on.

    A line break parts the fields of a text.
    """
    if not any(fitted.question.name == question.name for fitted in teaching.teacher):
        raise LabelthriftError(
            f'There is no model of "{question.name}" yet, once some tasks are set aside to test '
            "on. Label more tasks first."
        )

    def examples(answered: Answers, by_people: bool = True) -> tuple[Example, ...]:
        return tuple(
            Example(texts[task].replace(PART_BREAK, "\n"), answers, by_people)
            for task, answers in answered.items()
        )

    of_people, of_teacher = teaching.labellings(question)
    to_train_on = examples(of_people) + examples(of_teacher, by_people=False)
    return to_train_on, examples(teaching.tests_of(question))
