"""Annotators' spans as BIO tags, to fit models on and to judge them by."""

from collections import Counter
from dataclasses import replace

import numpy as np

from labelthrift.core import bio
from labelthrift.core.bio import Entity
from labelthrift.core.questions import Question
from labelthrift.core.ranges import bounds_of, expand
from labelthrift.core.scores import score
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.sizes import LONG_SENTENCE, as_much_text
from labelthrift.features.time_features import entity_counts
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf.model import Crf
from labelthrift.learners.protocol import Examples, Model, Refit
from labelthrift.learners.scoring import refitted
from labelthrift.people.observations import Observations
from labelthrift.people.rates import Outcome
from labelthrift.training.settings import RoundSettings, WarmUp
from labelthrift.training.state import Classes, RoundState
from labelthrift.training.training_set import Item, Mistake, TrainingSet
from labelthrift.training.work import Work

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
        name = question.name
        labels = {*question.labels}
        spans = [
            [span for span in judgement.spans if span.question == name and span.label in labels]
            for judgement in work.submitted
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
        examples = self._to_learn(rows, refit)
        lacking = ~self.offered(rows)
        if not any(stage.targets.any() for stage in examples.stages):
            return None
        if examples.sources:  # those can say that a label is unknown
            return refitted(self.learner, examples, start)
        if lacking.any() and isinstance(start, Crf) and len(start.tags) <= 1 + 2 * lacking.shape[1]:
            filled = _filled_in(examples, start, lacking)  # it marks what it was given last time
            if start.warm_start.followed_by(filled):
                return refitted(self.learner, filled, start)
        for lacks in np.unique(lacking[:, lacking.any(axis=0)], axis=1).T:
            wanted = (lacks == lacking.T).all(axis=1)
            others = self.examples(rows[~lacks])
            is_taught = wanted[bio.label_of(others.targets[others.targets != bio.OUTSIDE])].any()
            if is_taught and (model := self.learner.fit(others, None)):
                examples = _filled_in(examples, model, lacking & wanted)
        return refitted(self.learner, examples, start)

    def match_counts(self, model: Model | None, rows: IntArray) -> IntArray:
        marked, found = self._entities(model, rows)
        match_counts = score(found, marked, len(rows), len(self.question.labels))
        match_counts[~self.offered(rows)] = 0
        return match_counts

    def mistakes(self, model: Model, rows: IntArray) -> list[Mistake]:
        """A missed entity and a wrong one that overlap are one mistake."""
        (marked, found) = self._entities(model, rows)
        offered = self.offered(rows)
        index = self.tasks.index.select(rows)
        labels = self.question.labels
        missed, wrong = (
            [entity for entity in sorted(own) if offered[entity[:2]]]
            for own in (marked - found, found - marked)
        )
        at_token = {token: entity for entity in wrong for token in range(entity[2], entity[3] + 1)}

        def mistake(entity: Entity, given: str | None, predicted: str | None) -> Mistake:
            place, _, first, last = entity
            about = ((int(index.starts[first]), int(index.ends[last])),)
            return Mistake(int(rows[place]), about, given, predicted)

        rivals = {
            entity: next(filter(None, map(at_token.get, range(entity[2], entity[3] + 1))), None)
            for entity in missed
        }
        alone = sorted({*wrong} - {*rivals.values()})
        return [
            *(
                mistake(entity, labels[entity[1]], rival and labels[rival[1]])
                for entity, rival in rivals.items()
            ),
            *(mistake(entity, None, labels[entity[1]]) for entity in alone),
        ]

    def observations(self, places: IntArray) -> Observations:
        rows = self.work.rows[places]
        index = self.tasks.index
        tokens, owners = expand(index.task_bounds[rows], index.task_bounds[rows + 1])
        tags = self._tagged[expand(self._bounds[places], self._bounds[places + 1])[0]]
        offered = self._offered[places][owners]
        return Observations.of_tags(
            places[owners], tokens, tags, index.opens_sentence[tokens], offered
        )

    def item(self, seen: Observations, at: int, truth: Floats, likely: int) -> Item:
        """It takes in the whole span, as it was given or as it is likely to be."""

        def continues(token: int) -> bool:
            if token == len(seen.places) or seen.places[token] != seen.places[at]:
                return False
            tags = np.array([seen.given[token], truth[seen.item_numbers[token]].argmax()])
            return bool(bio.is_inner(tags).any())

        first = at
        last = at
        index = self.tasks.index
        while continues(first) and first and seen.places[first - 1] == seen.places[at]:
            first -= 1
        while continues(last + 1):
            last += 1
        # Where only the ends differ, both answers have the label.
        given = seen.given[first : last + 1].max() if seen.given[at] == 0 else seen.given[at]
        if not likely and seen.outcomes[at, likely] == Outcome.MOVED:
            likely = int(truth[seen.item_numbers[first : last + 1]].argmax(axis=1).max())
        labels = (
            self.question.labels[seen.labels[column]] if column else None
            for column in (given, likely)
        )
        extent = int(index.starts[seen.items[first]]), int(index.ends[seen.items[last]])
        return Item((extent,), *labels)

    def _probabilities(self, seen: Observations, model: Model) -> FloatArray:
        posterior = model.posterior(self._tasks_of(seen))
        found = np.zeros((len(seen.distinct), len(seen.labels)))
        found[:, posterior.columns] = posterior.probabilities
        return found

    def _source(self, seen: Observations, given: IntArray, observed: Floats) -> Examples:
        return Examples(self.question, self._tasks_of(seen), given, observed=observed)

    def _tasks_of(self, seen: Observations) -> Features:
        return self.tasks.select(np.unique(self.work.rows[seen.places]))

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
    rows = np.flatnonzero(lacking.any(axis=1))
    tags = examples.targets.copy()
    tasks = examples.features.select(rows)
    shifts = examples.features.item_bounds[rows] - tasks.item_bounds[:-1]
    for place, label, *ends in bio.entities(model.decisions(tasks), tasks.item_rows):
        first, last = ends + shifts[place]
        if lacking[rows[place], label] and not tags[first : last + 1].any():
            bio.mark(tags, first, last + 1, label)
    return replace(examples, targets=tags)
