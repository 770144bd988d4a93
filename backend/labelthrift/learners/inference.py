"""What a project's models say about some tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Direction, Question, TaskType, asked_only
from labelthrift.core.values import Answer, BoolArray, FloatArray
from labelthrift.features.features import Features
from labelthrift.features.views import view_for
from labelthrift.learners.protocol import Model, Posterior

DIRECTION = "direction"  # the facet that learns it


@dataclass(frozen=True, eq=False)
class Fitted:
    """The model of one facet of a question."""

    question: Question
    model: Model
    tasks: int = 0  # that gave an example
    examples: int = 0  # instances, or else tasks


class Predictions:
    """The models' answers for some tasks, each worked out once.

    A question about spans that annotators mark is put to the spans that the models find.
    """

    def __init__(self, models: Sequence[Fitted], tasks: Features) -> None:
        self.models = models
        self.tasks = tasks
        # These keep what has been worked out. A cache of a method would refer back to this object,
        # and so hold its large arrays until the garbage collector happens to run.
        self._views: dict[Fitted, Features] = {}
        self._posteriors: dict[Fitted, Posterior] = {}
        self._found: dict[Fitted, list[tuple[int, Answer]]] = {}

    def answers(self) -> list[list[Answer]]:
        """Each task's predicted answers. A span is an answer about its own offsets."""
        questions = [fitted.question for fitted in self.models]
        marks = self._marks(lambda question: question.facet != DIRECTION)
        ways = self._marks(lambda question: question.facet == DIRECTION)
        usual = {question.name: question.direction for question in questions}
        by_task: list[list[Answer]] = []
        for of_task, directions in zip(marks, ways, strict=True):
            learned = {direction.about: direction.label for direction in directions}
            by_task.append([])
            for answer in asked_only(of_task, questions):
                # A link is predicted in text order. Give it forwards, backwards or both ways round.
                direction = learned.get(answer.about, usual[answer.question])
                if len(answer.about) < 2 or direction != Direction.BACKWARD:
                    by_task[-1].append(answer)
                if len(answer.about) == 2 and direction != Direction.FORWARD:
                    by_task[-1].append(replace(answer, about=answer.about[::-1]))
        return by_task

    def confidence(self) -> FloatArray:
        """Each task's confidence, which is that of its least certain item."""
        lowest = np.ones(len(self.tasks.index))
        for fitted in self.models:
            if fitted.question.facet != DIRECTION:
                view = self.view(fitted)
                asked = self._asked(fitted)
                np.minimum.at(lowest, view.item_rows[asked], fitted.model.confidence(view)[asked])
        return lowest

    def expected_entities(self) -> list[FloatArray]:
        """The entities that each model of spans expects, in the form of `Pool.time_features`."""
        return [
            expected_entities(self.view(fitted), self.posterior(fitted))
            for fitted in self.models
            if fitted.question.job is TaskType.SPANS
        ]

    def view(self, fitted: Fitted) -> Features:
        """Give the features that this model reads, with any spans that other models find."""
        if fitted not in self._views:
            names = fitted.question.marked_in
            markers = (other for other in self.models if other.question.name in names)
            spans = (span for marker in markers for span in self.found(marker))
            self._views[fitted] = view_for(fitted.question, self.tasks, spans)
        return self._views[fitted]

    def posterior(self, fitted: Fitted) -> Posterior:
        """Give the model's posterior, in which an item that would not be asked is certain."""
        if fitted not in self._posteriors:
            posterior = fitted.model.posterior(self.view(fitted))
            if fitted.question.conditions:
                posterior = posterior.only(self._asked(fitted))
            self._posteriors[fitted] = posterior
        return self._posteriors[fitted]

    def found(self, fitted: Fitted) -> list[tuple[int, Answer]]:
        """List this model's answers, each with its task's row."""
        if fitted not in self._found:
            self._found[fitted] = answers_of_model(fitted, self.view(fitted))
        return self._found[fitted]

    def _asked(self, fitted: Fitted) -> BoolArray:
        """For each item, whether the models' other answers would show the question."""
        question = fitted.question
        view = self.view(fitted)
        if view.instances is None or not question.conditions:
            return np.ones(len(view.item_rows), dtype=bool)
        names = {name for condition in question.conditions for name in condition.questions}
        marks = self._marks(lambda other: other.name in names)
        about = view.instances.about
        return np.array(
            [question.is_asked(marks[row], about(item)) for item, row in enumerate(view.item_rows)],
            dtype=bool,
        )

    def _marks(self, is_wanted: Callable[[Question], bool]) -> list[list[Answer]]:
        """Each task's answers from the models of the wanted questions."""
        marks: list[list[Answer]] = [[] for _ in self.tasks.index.task_ids]
        for fitted in self.models:
            if is_wanted(fitted.question):
                for row, answer in self.found(fitted):
                    marks[row].append(answer)
        return marks


def answers_of_model(fitted: Fitted, view: Features) -> list[tuple[int, Answer]]:
    """List one model's answers, each with its task's row."""
    question = fitted.question
    return [
        (row, Answer(view.about(first, last), question.labels[label], question.name))
        for row, label, first, last in view.answers_in(fitted.model.decisions(view))
    ]


def expected_entities(tokens: Features, posterior: Posterior) -> FloatArray:
    """A row per task: how many entities a model of spans expects, and how many words in them."""
    kinds = bio.begins(posterior.columns), posterior.columns != bio.OUTSIDE
    return np.column_stack([tokens.sum_by_task(posterior.probabilities @ kind) for kind in kinds])
