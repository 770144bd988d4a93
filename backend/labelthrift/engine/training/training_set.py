"""What the labelled tasks teach one model, in a form that is the same for every job."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.values import BoolArray, Extent, FloatArray, IntArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.learners.protocol import Examples, Model, Refit
from labelthrift.engine.learners.registry import learner_for
from labelthrift.engine.queues.state import Classes
from labelthrift.engine.settings import WarmUp
from labelthrift.engine.training.facets import answers_to
from labelthrift.engine.training.late_labels import offered_to
from labelthrift.engine.training.work import Work

# The last axis of match counts: the model's right answers, all of its answers, and people's.
RIGHT, PREDICTED, MARKED = range(3)
# The last axis of suspicions: the annotator may have missed the label, or given it wrongly.
MISSING, DOUBTFUL = range(2)


class Suspicions(NamedTuple):
    table: FloatArray  # for each item, label and side
    rows: IntArray  # of each item's task in the pool
    about: Callable[[int], tuple[Extent, ...]]  # an item's place in its text


class Mistake(NamedTuple):
    row: int
    about: tuple[Extent, ...]
    given: str | None  # by the annotator
    predicted: str | None


class TrainingSet(ABC):
    """Every `rows` argument holds labelled rows of the pool."""

    warm_up: WarmUp
    repairs: Counter[str]  # what had to be changed or left out, and how often
    example_rows: IntArray  # the row of each example: a task for spans, and otherwise an instance
    blank_rows: IntArray = np.zeros(0, np.int64)  # where people gave no class, and a model must

    def __init__(self, question: Question, tasks: Features, work: Work, known: Classes) -> None:
        self.question = question
        self.tasks = tasks
        self.work = work
        self.learner = learner_for(tasks.recipe)
        self.classes = known
        self._offered = offered_to(work.submitted, question.labels, known)
        # Texts from elsewhere train every model. A label that none of them has was not offered.
        self.earlier_rows = work.labelled_rows[tasks.index.task_ids[work.labelled_rows] < 0]
        earlier = work.submitted[: len(self.earlier_rows)]
        used = {mark.label for each in earlier for mark in answers_to(question, each)}
        self._offered[: len(earlier)] = [label in used for label in question.labels]
        for place, each in enumerate(work.submitted):
            if each.unjudged:
                self._offered[place] &= ~np.isin(question.labels, each.unjudged)

    def offered(self, rows: IntArray) -> BoolArray:
        """For each task and label: whether the label was in the config when it was annotated."""
        return self._offered[self.work.places(rows)]

    def fit(
        self, rows: IntArray, start: Model | None = None, refit: Refit = Refit.FULL
    ) -> Model | None:
        """A model of these tasks and the earlier texts. None if they teach nothing."""
        examples = self.examples(self._with_earlier(rows))
        return self.learner.fit(replace(examples, refit=refit), start)

    def _with_earlier(self, rows: IntArray) -> IntArray:
        return np.concatenate([self.earlier_rows, rows])

    @abstractmethod
    def examples(self, rows: IntArray) -> Examples: ...

    @abstractmethod
    def match_counts(self, model: Model | None, rows: IntArray) -> IntArray:
        """For each task and label: the answers that are right, predicted, and marked by people."""

    @abstractmethod
    def mistakes(self, model: Model, rows: IntArray) -> list[Mistake]: ...

    def suspicions(self, model: Model, rows: IntArray) -> FloatArray:
        """For each task and label: how firmly the model disagrees, from 0 to 1."""
        items = self.item_suspicions(model, rows)
        found = np.zeros((len(self.tasks.index), *items.table.shape[1:]))
        np.maximum.at(found, items.rows, items.table)
        return found[rows]

    @abstractmethod
    def item_suspicions(self, model: Model, rows: IntArray) -> Suspicions: ...

    def marked_entities(self) -> list[FloatArray]:
        """The entities of each submitted annotation, in the form of `Pool.time_features`."""
        return []
