"""Annotators' spans as BIO tags, to fit models on and to judge them by."""

from collections import Counter

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.engine.features.features import Features
from labelthrift.engine.learners.protocol import Examples, Model
from labelthrift.engine.lessons.lessons import (
    DOUBTFUL,
    MARKED,
    MISSING,
    PREDICTED,
    RIGHT,
    Lessons,
    Suspicions,
)
from labelthrift.engine.lessons.work import Work
from labelthrift.engine.queues.state import Classes, RoundState
from labelthrift.engine.settings import RoundSettings, WarmUp
from labelthrift.engine.sizes import LONG_SENTENCE, as_much_text
from labelthrift.engine.time_models.features import entity_counts

WARM_UP_TASKS = 20
# A fit of more tokens than this takes minutes and gigabytes, so a fixed random part is used.
MOST_TRAINING_TOKENS = 500_000
OVER_LIMIT = (
    f"labelled tasks left out because {MOST_TRAINING_TOKENS:,} tokens are trained on at most"
)


class SpanLessons(Lessons):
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
        self.repairs = +Counter({OVER_LIMIT: len(rows) - len(self._within_limit(rows))})
        self._tagged = []  # for each submitted annotation
        for annotation, row in zip(work.submitted, work.rows, strict=True):
            own = (it for it in annotation.spans if it.question == question.name)
            spans = (each for each in own if each.label in question.labels)
            tags, repaired = tasks.index.tags(row, spans, question.labels)
            self._tagged.append(tags)
            self.repairs.update(repaired)

    def fit(self, rows: IntArray, start: Model | None = None) -> Model | None:
        rows = self._within_limit(rows)
        examples, offered = self.examples(rows), self.offered(rows)
        if not examples.targets.any():
            return None
        # Tasks that were annotated before a label was added may lack it, and BIO has no tag for
        # "unknown". So a model of the later tasks marks that label in the earlier ones.
        for label in np.flatnonzero(~offered.all(axis=0)).tolist():
            later = self.examples(rows[offered[:, label]])
            if label in bio.label_of(later.targets) and (model := self.learner.fit(later, None)):
                _fill_in(examples, model, label, lacking=~offered[:, label])
        return self.learner.fit(examples, start)

    def tally(self, model: Model | None, rows: IntArray) -> IntArray:
        tasks = self.tasks.select(rows)
        marked = set(bio.entities(self._tags(rows), tasks.item_rows))
        found = set(bio.entities(model.decisions(tasks), tasks.item_rows) if model else ())
        tally = np.zeros((len(rows), len(self.question.labels), 3), dtype=np.int64)
        for column, entities in ((RIGHT, found & marked), (PREDICTED, found), (MARKED, marked)):
            for place, label, *_ in entities:
                tally[place, label, column] += 1
        tally[~self.offered(rows)] = 0
        return tally

    def item_suspicions(self, model: Model, rows: IntArray) -> Suspicions:
        """A label seems missing by its chance on an unmarked token, and wrong by a rival's."""
        tasks, tags, labels = self.tasks.select(rows), self._tags(rows), len(self.question.labels)
        doubts, outside = model.doubts(tasks), tags == bio.OUTSIDE
        chances = doubts.chances @ (bio.label_of(doubts.columns)[:, None] == np.arange(labels))
        table, starts, ends = (
            np.zeros((len(tags), labels, 2)),
            tasks.index.starts,
            tasks.index.ends.copy(),
        )
        table[outside, :, MISSING] = chances[outside]
        for _, label, first, last in bio.entities(tags, tasks.item_rows):
            # The chance of O does not count: any name that the model has not seen looks like O.
            rivals = np.delete(chances[first : last + 1].min(axis=0), label)
            table[first, label, DOUBTFUL], ends[first] = rivals.max(initial=0), ends[last]
        return Suspicions(
            table, rows[tasks.item_rows], lambda at: ((int(starts[at]), int(ends[at])),)
        )

    def marked_entities(self) -> list[FloatArray]:
        return [entity_counts(self._tagged)]

    def _within_limit(self, rows: IntArray) -> IntArray:
        return self.tasks.index.sample(rows, MOST_TRAINING_TOKENS, "training")

    def examples(self, rows: IntArray) -> Examples:
        return Examples(self.question, self.tasks.select(rows), self._tags(rows))

    def _tags(self, rows: IntArray) -> IntArray:
        tagged = (self._tagged[self.work.examples[row]] for row in rows.tolist())
        return np.concatenate([np.zeros(0, dtype=np.int64), *tagged])


def _fill_in(examples: Examples, model: Model, wanted: int, lacking: BoolArray) -> None:
    """Adds the model's entities of one label to the tasks that lack it, where nothing is marked."""
    tasks, tags = examples.features, examples.targets
    for place, label, first, last in bio.entities(model.decisions(tasks), tasks.item_rows):
        if label == wanted and lacking[place] and not tags[first : last + 1].any():
            bio.mark(tags, first, last + 1, label)
