"""Annotators' spans as BIO tags, to fit models on and to judge them by."""

from collections import Counter
from dataclasses import replace

import numpy as np

from labelthrift.core import bio
from labelthrift.core.bio import Entity
from labelthrift.core.questions import Question
from labelthrift.core.ranges import bounds_of, expand
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.learners.protocol import Examples, Model, Refit
from labelthrift.engine.queues.state import Classes, RoundState
from labelthrift.engine.settings import RoundSettings, WarmUp
from labelthrift.engine.sizes import LONG_SENTENCE, as_much_text
from labelthrift.engine.time_models.features import entity_counts
from labelthrift.engine.training.training_set import (
    DOUBTFUL,
    MARKED,
    MISSING,
    PREDICTED,
    RIGHT,
    Mistake,
    Suspicions,
    TrainingSet,
)
from labelthrift.engine.training.work import Work

WARM_UP_TASKS = 20


class SpanTrainingSet(TrainingSet):
    def __init__(
        self,
        question: Question,
        tasks: Features,
        work: Work,
        settings: RoundSettings,
        state: RoundState,
        known: Classes,
    ) -> None:
        super().__init__(question, tasks, work, known)
        self.example_rows = rows = work.labelled_rows
        needed = settings.warm_up or as_much_text(WARM_UP_TASKS, LONG_SENTENCE, tasks)
        self.warm_up = WarmUp(len(rows), needed, is_over=len(rows) >= needed)
        name, labels = question.name, {*question.labels}
        spans = [
            [it for it in each.spans if it.question == name and it.label in labels]
            for each in work.submitted
        ]
        # The tags of every submitted annotation, and where each one's begin.
        self._tagged, repairs = tasks.index.tags(work.rows, spans, question.labels)
        self._bounds = bounds_of(tasks.index.lengths[work.rows])
        self.repairs = Counter[str](repairs)

    def fit(
        self, rows: IntArray, start: Model | None = None, refit: Refit = Refit.FULL
    ) -> Model | None:
        """Tasks that were annotated without a label may lack it, and BIO has no tag for "unknown".

        So a model of the other tasks marks that label in them.
        """
        rows = self._with_earlier(rows)
        examples, lacking = replace(self.examples(rows), refit=refit), ~self.offered(rows)
        if not examples.targets.any():
            return None
        if lacking.any() and isinstance(start, Crf) and len(start.tags) <= 1 + 2 * lacking.shape[1]:
            filled = _filled_in(examples, start, lacking)  # it marks what it was given last time
            if start.warm_start.followed_by(filled):
                return self.learner.fit(filled, start)
        for lacks in np.unique(lacking[:, lacking.any(axis=0)], axis=1).T:
            wanted, others = (lacks == lacking.T).all(axis=1), self.examples(rows[~lacks])
            is_taught = wanted[bio.label_of(others.targets[others.targets != bio.OUTSIDE])].any()
            if is_taught and (model := self.learner.fit(others, None)):
                examples = _filled_in(examples, model, lacking & wanted)
        return self.learner.fit(examples, start)

    def match_counts(self, model: Model | None, rows: IntArray) -> IntArray:
        marked, found = self._entities(model, rows)
        match_counts = np.zeros((len(rows), len(self.question.labels), 3), dtype=np.int64)
        for column, entities in ((RIGHT, found & marked), (PREDICTED, found), (MARKED, marked)):
            for place, label, *_ in entities:
                match_counts[place, label, column] += 1
        match_counts[~self.offered(rows)] = 0
        return match_counts

    def mistakes(self, model: Model, rows: IntArray) -> list[Mistake]:
        """A missed entity and a wrong one that overlap are one mistake."""
        (marked, found), offered = self._entities(model, rows), self.offered(rows)
        index, labels = self.tasks.index.select(rows), self.question.labels
        missed, wrong = (
            [it for it in sorted(own) if offered[it[:2]]]
            for own in (marked - found, found - marked)
        )
        at_token = {token: it for it in wrong for token in range(it[2], it[3] + 1)}

        def mistake(entity: Entity, given: str | None, predicted: str | None) -> Mistake:
            place, _, first, last = entity
            about = ((int(index.starts[first]), int(index.ends[last])),)
            return Mistake(int(rows[place]), about, given, predicted)

        rivals = {
            it: next(filter(None, map(at_token.get, range(it[2], it[3] + 1))), None)
            for it in missed
        }
        alone = sorted({*wrong} - {*rivals.values()})
        return [
            *(
                mistake(it, labels[it[1]], rival and labels[rival[1]])
                for it, rival in rivals.items()
            ),
            *(mistake(it, None, labels[it[1]]) for it in alone),
        ]

    def item_suspicions(self, model: Model, rows: IntArray) -> Suspicions:
        """A label seems missing by its chance on an unmarked token, and wrong by a rival's."""
        tasks, tags, labels = self.tasks.select(rows), self._tags(rows), len(self.question.labels)
        posterior, outside = model.posterior(tasks), tags == bio.OUTSIDE
        probabilities = posterior.probabilities @ (
            bio.label_of(posterior.columns)[:, None] == np.arange(labels)
        )
        table, starts, ends = (
            np.zeros((len(tags), labels, 2)),
            tasks.index.starts,
            tasks.index.ends.copy(),
        )
        table[outside, :, MISSING] = probabilities[outside]
        for _, label, first, last in bio.entities(tags, tasks.item_rows):
            # The chance of O does not count: any name that the model has not seen looks like O.
            rivals = np.delete(probabilities[first : last + 1].min(axis=0), label)
            table[first, label, DOUBTFUL], ends[first] = rivals.max(initial=0), ends[last]
        return Suspicions(
            table, rows[tasks.item_rows], lambda at: ((int(starts[at]), int(ends[at])),)
        )

    def marked_entities(self) -> list[FloatArray]:
        return [entity_counts(self._tagged, np.diff(self._bounds))[len(self.earlier_rows) :]]

    def examples(self, rows: IntArray) -> Examples:
        return Examples(self.question, self.tasks.select(rows), self._tags(rows))

    def _entities(self, model: Model | None, rows: IntArray) -> tuple[set[Entity], set[Entity]]:
        """People's, and the model's."""
        tasks = self.tasks.select(rows)
        found = bio.entities(model.decisions(tasks), tasks.item_rows) if model else []
        return set(bio.entities(self._tags(rows), tasks.item_rows)), set(found)

    def _tags(self, rows: IntArray) -> IntArray:
        places = self.work.places(rows)
        return self._tagged[expand(self._bounds[places], self._bounds[places + 1])[0]]


def _filled_in(examples: Examples, model: Model, lacking: BoolArray) -> Examples:
    """Add the model's entities of the labels that each task lacks, where nothing is marked."""
    rows, tags = np.flatnonzero(lacking.any(axis=1)), examples.targets.copy()
    tasks = examples.features.select(rows)
    shifts = examples.features.item_bounds[rows] - tasks.item_bounds[:-1]
    for place, label, *ends in bio.entities(model.decisions(tasks), tasks.item_rows):
        first, last = ends + shifts[place]
        if lacking[rows[place], label] and not tags[first : last + 1].any():
            bio.mark(tags, first, last + 1, label)
    return replace(examples, targets=tags)
