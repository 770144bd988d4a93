"""An exported model, as a program uses it. These names are public."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from labelthrift.core import values
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import span_questions
from labelthrift.core.values import PART_BREAK, Extent, Task
from labelthrift.labelstudio.documents import covers_words, document_of
from labelthrift.labelstudio.task_data import storable
from labelthrift.model.trained import ProjectModel


@dataclass(frozen=True, slots=True, order=True)
class Span:
    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True, order=True)
class Answer:
    """A label for the whole text, for one span, or for a link from one span to another."""

    about: tuple[Extent, ...]
    label: str


@dataclass(frozen=True)
class Prediction:
    spans: tuple[Span, ...]  # from the questions that mark spans
    answers: tuple[Answer, ...]  # from all the others
    confidence: float  # that of the least certain token or instance


@dataclass(frozen=True)
class Model:
    _trained: ProjectModel

    @property
    def job(self) -> str:
        return self._trained.schema.job.value

    @property
    def labels(self) -> tuple[str, ...]:
        return self._trained.schema.questions[0].labels

    @property
    def controls(self) -> tuple[str, ...]:
        """The name of each question. `job` and `labels` are those of the first."""
        return tuple(question.name for question in self._trained.schema.questions)

    def predict(
        self,
        texts: Iterable[str | Mapping[str, object]],
        given: Iterable[Iterable[Sequence[int]]] | None = None,
        control: str | None = None,
    ) -> list[Prediction]:
        """A prediction for each plain text, or for each task's data.

        A model of given spans needs each text's (start, end) in `given`. `control` keeps only the
        answers to one question.
        """
        if isinstance(texts, str):
            raise LabelthriftError("predict() takes a list of texts. Write predict([text]).")
        if control not in (None, *self.controls):
            raise LabelthriftError(f"Give `control` one of {', '.join(self.controls)}.")
        schema = self._trained.schema
        plain = [
            storable(text) if isinstance(text, str) else document_of(text, schema.sources).text
            for text in texts
        ]
        spans = list(given) if given is not None else []
        if not schema.given:
            spans = [()] * len(plain)
        elif len(spans) != len(plain):
            raise LabelthriftError(
                f"A {self.job} model needs `given`: a list of (start, end) for each of the texts."
            )
        tasks = [
            Task(position, text, _extents(spans[position], text))
            for position, text in enumerate(plain)
        ]
        predicted = self._trained.predicted(tasks)
        outcomes = zip(plain, predicted.answers(), predicted.confidence().tolist(), strict=True)
        return [
            self._prediction(
                text,
                [answer for answer in answers if control in (None, answer.question)],
                confidence,
            )
            for text, answers, confidence in outcomes
        ]

    def _prediction(
        self, text: str, predicted: list[values.Answer], confidence: float
    ) -> Prediction:
        """Turn one text's answers into the public types, with the spans apart from the rest."""
        marking = span_questions(self._trained.schema.questions)
        spans = []
        answers = []
        for answer in predicted:
            # Offsets count from the start of the field that they are in.
            shift = text.rfind(PART_BREAK, 0, answer.about[0][0]) + 1 if answer.about else 0
            about = tuple((start - shift, end - shift) for start, end in answer.about)
            if answer.question in marking:
                spans.append(Span(*about[0], answer.label))
            else:
                answers.append(Answer(about, answer.label))
        return Prediction(tuple(sorted(spans)), tuple(answers), confidence)


def _extents(spans: Iterable[Sequence[int]], text: str) -> tuple[Extent, ...]:
    """Put a text's given spans in order without repeats, and refuse one that covers no word."""
    extents = sorted({(span[0], span[1]) for span in spans})
    for start, end in extents:
        if not covers_words(start, end, text):
            raise LabelthriftError(
                f"The given span ({start}, {end}) covers no word of its text of {len(text)} "
                "characters. Give offsets in characters, from 0."
            )
    return tuple(extents)
