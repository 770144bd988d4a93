"""Annotators' spans as BIO tags, to fit models on and to judge them by."""

from dataclasses import replace

import numpy as np

from labelthrift.core import bio
from labelthrift.core.ranges import bounds_of, within
from labelthrift.core.thresholds import LONG_SENTENCE
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.sizes import as_much_text
from labelthrift.features.time_features import entity_counts
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf.model import Crf
from labelthrift.learners.protocol import Examples, Model, Refit
from labelthrift.learners.scoring import refitted
from labelthrift.people.observations import Observations
from labelthrift.people.rates import Outcome
from labelthrift.training.settings import WarmUp
from labelthrift.training.training_set import Item, TrainingSet

WARM_UP_TASKS = 20


class SpanTrainingSet(TrainingSet):
    """The training set of a question that is answered by marking spans."""

    def _read_work(self) -> WarmUp:
        """Turn each annotation's spans into BIO tags, and say how far the random start is."""
        work = self.work
        index = self.tasks.index
        name = self.question.name
        labels = {*self.question.labels}
        spans = [
            [span for span in judgement.spans if span.question == name and span.label in labels]
            for judgement in work.submitted
        ]
        # The tags of every submitted annotation, and where each one's begin.
        self._tagged, repairs = index.tags(work.rows, spans, self.question.labels)
        self._bounds = bounds_of(index.lengths[work.rows])
        self.repairs.update(repairs)
        labelled = len(work.labelled_rows)
        needed = self.settings.warm_up or as_much_text(WARM_UP_TASKS, LONG_SENTENCE, self.tasks)
        return WarmUp(labelled, needed, is_over=labelled >= needed)

    def fit(
        self, rows: IntArray, start: Model | None = None, refit: Refit = Refit.FULL
    ) -> Model | None:
        """Fit a model, after filling in the labels that some tasks were annotated without.

        BIO has no tag for "unknown". So a model of the other tasks marks such a label in them.
        """
        rows = self._with_earlier(rows)
        examples = self._to_learn(rows, refit)
        lacking = ~self.offered(rows)
        if not any(stage.targets.any() for stage in examples.stages):
            return self.taught
        if examples.sources:  # those can say that a label is unknown
            return refitted(self.learner, examples, start)
        if lacking.any() and isinstance(start, Crf) and len(start.tags) <= 1 + 2 * lacking.shape[1]:
            filled = _filled_in(examples, start, lacking)  # it marks what it was given last time
            if start.warm_start.followed_by(filled):
                return refitted(self.learner, filled, start)
        # Labels that the same tasks lack are filled in together.
        for lacks in np.unique(lacking[:, lacking.any(axis=0)], axis=1).T:
            wanted = (lacks == lacking.T).all(axis=1)
            others = self.examples(rows[~lacks])
            is_taught = wanted[bio.label_of(others.targets[others.targets != bio.OUTSIDE])].any()
            if is_taught and (model := self.learner.fit(others, None)):
                examples = _filled_in(examples, model, lacking & wanted)
        return refitted(self.learner, examples, start)

    def observations(self, places: IntArray) -> Observations:
        """Gather the tag that the annotations at these places gave each token."""
        index = self.tasks.index
        tokens, owners = within(index.task_bounds, self.work.rows[places])
        tags = self._tags(places)
        offered = self._offered[places][owners]
        return Observations.of_tags(
            places[owners], tokens, tags, index.opens_sentence[tokens], offered
        )

    def item(self, seen: Observations, at: int, truth: Floats, likely: int) -> Item:
        """Widen a token to its whole span, as it was given or as it is likely to be."""

        def continues(token: int) -> bool:
            """Whether this token goes on with a span of the same annotation, given or likely."""
            if token == len(seen.places) or seen.places[token] != seen.places[at]:
                return False
            tags = np.array([seen.given[token], truth[seen.item_numbers[token]].argmax()])
            return bool(bio.is_inner(tags).any())

        first = last = at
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
        return Item(self.tasks.about(seen.items[first], seen.items[last]), *labels)

    def _source(self, seen: Observations, given: IntArray, observed: Floats) -> Examples:
        """Make the examples of these observations, with the `given` tags as targets."""
        return Examples(self.question, self._features_of(seen), given, observed=observed)

    def _features_of(self, seen: Observations) -> Features:
        """Select the tasks that these observations are about."""
        return self.tasks.select(np.unique(self.work.rows[seen.places]))

    def marked_entities(self) -> list[FloatArray]:
        """Count the entities and their words in each annotation, without the earlier texts."""
        return [entity_counts(self._tagged, np.diff(self._bounds))[len(self.earlier_rows) :]]

    def examples(self, rows: IntArray) -> Examples:
        """Make the examples of these labelled rows, with a BIO tag for each token."""
        return Examples(self.question, self.tasks.select(rows), self._tags(self.work.places(rows)))

    def _tags(self, places: IntArray) -> IntArray:
        """The tags of these submitted annotations, one after another."""
        tokens, _ = within(self._bounds, places)
        return self._tagged[tokens]


def _filled_in(examples: Examples, model: Model, lacking: BoolArray) -> Examples:
    """Add the model's entities of the labels that each task lacks, where nothing is marked."""
    rows = np.flatnonzero(lacking.any(axis=1))
    tags = examples.targets.copy()
    tasks = examples.features.select(rows)
    shifts = examples.features.item_bounds[rows] - tasks.item_bounds[:-1]
    for place, label, *ends in tasks.answers_in(model.decisions(tasks)):
        first, last = ends + shifts[place]
        if lacking[rows[place], label] and not tags[first : last + 1].any():
            bio.mark(tags, first, last + 1, label)
    return replace(examples, targets=tags)
