"""The round in a notebook, without Label Studio. These names are public."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from joblib import cpu_count

from labelthrift.core import values
from labelthrift.core.errors import LabelthriftError, OptionError
from labelthrift.core.language import detect_language
from labelthrift.core.questions import Question, TaskType, label_text
from labelthrift.core.selections import AUTO, NONE
from labelthrift.core.values import Judgement, Task
from labelthrift.encoders.choice import choose_encoder
from labelthrift.encoders.encoder import load_encoder
from labelthrift.engine.round import run_round
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.labelstudio.schema import AnswerTag, DataTag, Schema
from labelthrift.labelstudio.task_data import storable, why_unusable
from labelthrift.learners.inference import Fitted
from labelthrift.model.card import Provenance
from labelthrift.model.exported import save
from labelthrift.model.public import Model
from labelthrift.model.trained import ProjectModel
from labelthrift.options import OFF, ProjectOptions
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState

__all__ = ["Loop", "Turn"]

# A text's class, its classes, or its spans as (start, end, label).
Labels = str | Iterable[str] | Iterable[tuple[int, int, str]]
# A notebook has one question and one annotator, which need a name and an id inside.
NAME = "label"
ANNOTATOR = 1


@dataclass(frozen=True)
class Turn:
    next: list[int]  # positions among the texts, the best first
    model: Model | None  # None until there is enough to learn from
    stop_advised: bool
    _trained_on: tuple[Task, ...] = field(repr=False)

    def save(self, folder: str | PathLike[str]) -> None:
        """Export the model into a new or empty folder, for `labelthrift.model.load`."""
        if self.model is None:
            raise LabelthriftError("There is no model yet. Label the next texts first.")
        save(self.model._trained, Path(folder), Provenance(len(self._trained_on)), self._trained_on)


class Loop:
    """Indexes and encodes the texts once. Then each `turn` learns, and chooses the next texts."""

    def __init__(
        self,
        texts: Iterable[str],
        labels: Iterable[str],
        job: str = "choices",
        *,
        encoder: str = AUTO,
        language: str = AUTO,
        strategy: str = AUTO,
        seed: int = 0,
    ) -> None:
        """Set up the one question that has these labels, and index and encode the texts."""
        if isinstance(texts, str) or isinstance(labels, str):
            raise LabelthriftError("Give `texts` and `labels` as lists of strings.")
        if job not in (TaskType.CHOICES, TaskType.SPANS):
            raise LabelthriftError('Give `job` as "choices" or "spans".')
        self._texts = list(map(storable, texts))
        names = tuple(dict.fromkeys(map(str, labels)))
        tasks = [
            Task(position, text)
            for position, text in enumerate(self._texts)
            if not why_unusable(text)
        ]
        if not (tasks and names):
            raise LabelthriftError("Give at least one text and one label.")
        options = _options(TaskType(job), encoder=encoder, language=language, strategy=strategy)
        described = tuple(map(label_text, names)) if job == TaskType.CHOICES else ()
        question = Question(
            TaskType(job), names, name=NAME, descriptions=described, usually_one=bool(described)
        )
        kind = "choices" if job == TaskType.CHOICES else "labels"
        self._schema = Schema((DataTag("text", "$text"),), (AnswerTag(question, "text", kind),))
        self._settings = RoundSettings((question,), options.strategy, control_share=0, seed=seed)

        language = options.language or detect_language(task.text for task in tasks)
        self._pool = Pool.build(tasks, Recipe.of_questions([question], language))
        self._encoder = None
        if options.encoder != NONE:
            chosen = choose_encoder(options.encoder, language, question.job)
            self._encoder = load_encoder(chosen, cpu_count())
            self._pool = self._encoder.added_to(
                self._pool, [task.text for task in tasks], described
            )
        self._usable = {task.id for task in tasks}
        self._state = RoundState()
        self._models: tuple[Fitted, ...] = ()

    def turn(
        self,
        labelled: Mapping[int, Labels] | None = None,
        seconds: Mapping[int, float] | None = None,
        count: int = 20,
    ) -> Turn:
        """Learn from the labels so far, and choose the next `count` texts.

        `labelled` has all the labels so far, and `seconds` any times that they took, by the
        position of the text.
        """
        labelled = labelled or {}
        annotations = [
            self._annotation(number, position, labels, (seconds or {}).get(position))
            for number, (position, labels) in enumerate(labelled.items(), 1)
        ]
        # Nobody has a task open, so only the finished part of the last queue is kept.
        state = self._state.with_only_served(labelled.keys())
        settings = replace(self._settings, least_depth=count)
        learned, self._state = run_round(
            self._pool, annotations, settings, state, len(annotations), self._models
        )
        self._models = learned.models
        model = None
        if learned.models:
            trained = ProjectModel.of(learned.models, self._schema, self._pool)
            model = Model(replace(trained, encoder=self._encoder))
        stopping = self._state.stopping_of(settings.questions[0])
        texts = tuple(
            Task(annotation.task_id, self._texts[annotation.task_id]) for annotation in annotations
        )
        return Turn(self._state.queued[:count], model, stopping.advised, texts)

    def _annotation(
        self, number: int, position: int, labels: Any, seconds: float | None
    ) -> Judgement:
        """Check one text's labels, and make an annotation of them.

        `number` is its place in the order of work, which serves as both its id and its time.
        """
        if position not in self._usable:
            raise LabelthriftError(
                f"No text is at position {position!r}. Count from 0, and label no empty text."
            )
        (question,) = self._settings.questions
        text = self._texts[position]
        given = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
        annotation = Judgement(number, int(position), ANNOTATOR, (), seconds, number)
        if question.job is TaskType.SPANS:
            annotation = replace(
                annotation, spans=tuple(_span(span, position, text) for span in given)
            )
        else:
            answers = tuple(values.Answer((), str(label), NAME) for label in given)
            annotation = replace(annotation, answers=answers)
        if unknown := {mark.label for mark in annotation.marks} - {*question.labels}:
            raise LabelthriftError(
                f'Text {position} has the label "{min(unknown)}". Add it to the loop\'s `labels`.'
            )
        return annotation


def _options(job: TaskType, **given: str) -> ProjectOptions:
    """Read the loop's arguments as options, with errors that name an argument and no flag."""
    try:
        options = ProjectOptions().changed(given)
        if options.strategy == OFF:
            raise OptionError("strategy", "", " cannot be off here. Give random.")
        options.check_fit(job)
    except OptionError as error:
        raise LabelthriftError(error.worded(f"`{error.option}`")) from None
    return options


def _span(span: Any, position: int, text: str) -> values.Span:
    """Read a span that was given as (start, end, label), or refuse it."""
    with suppress(TypeError, ValueError):
        start, end, label = span
        if 0 <= start < end <= len(text):
            return values.Span(int(start), int(end), str(label), NAME)
    raise LabelthriftError(
        f"Text {position} has the span {span!r}. Give (start, end, label), in characters."
    )
