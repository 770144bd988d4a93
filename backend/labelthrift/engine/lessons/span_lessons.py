"""Annotators' spans as BIO tags, to fit CRFs on and to judge them by."""

from collections import Counter

import numpy as np

from labelthrift.core import bio
from labelthrift.core.hashing import salted
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.learners.crf.learner import train
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.lessons.late_labels import offered_to
from labelthrift.engine.lessons.protocol import DOUBTFUL, MARKED, MISSING, PREDICTED, RIGHT
from labelthrift.engine.lessons.work import Work
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import Predictor, RoundSettings
from labelthrift.engine.time_models.features import marked_features

# A fit of this many takes minutes, and gigabytes. Of more, a fixed random part is used.
MOST_TRAINING_TOKENS = 500_000


class SpanLessons:
    def __init__(self, pool: Pool, work: Work, settings: RoundSettings, state: RoundState) -> None:
        self.pool = pool
        self.work = work
        self.labels = settings.labels
        self.repairs: Counter[str] = Counter()
        self._offered = offered_to(work.submitted, self.labels, state.classes)
        self._tagged = []  # for each submitted annotation
        starts, ends = pool.index.starts, pool.index.ends
        for annotation, row in zip(work.submitted, work.rows, strict=True):
            tokens = pool.index.tokens_of(row)
            tags, repaired = bio.encode(annotation.spans, starts[tokens], ends[tokens], self.labels)
            self._tagged.append(tags)
            self.repairs.update(repaired)

    def offered(self, rows: IntArray) -> BoolArray:
        return self._offered[[self.work.examples[row] for row in rows.tolist()]]

    def within_limit(self, rows: IntArray) -> IntArray:
        order = rows[salted(self.pool.index.task_ids[rows], "training").argsort()]
        count = self.pool.index.lengths[order].cumsum().searchsorted(MOST_TRAINING_TOKENS) + 1
        return np.sort(order[:count])

    def fit(self, rows: IntArray, previous: Crf | None = None) -> Crf | None:
        rows = self.within_limit(rows)
        index, tags, offered = self.pool.index.select(rows), self._tags(rows), self.offered(rows)
        if not tags.any():
            return None
        # crfsuite has no tag for "unknown". So where a label came later, a model of the tasks
        # that were offered it says where the others have it.
        for label in np.flatnonzero(~offered.all(axis=0)).tolist():
            newer = rows[offered[:, label]]
            if 2 * label + 1 in (newer_tags := self._tags(newer)):
                found = train(self.pool.index.select(newer), newer_tags, self.labels)
                _fill_in(tags, found.best_tags(index), index, label, ~offered[:, label])
        return train(index, tags, self.labels, previous)

    def tally(self, predictor: Predictor | None, rows: IntArray) -> IntArray:
        index = self.pool.index.select(rows)
        marked = _entities(index, self._tags(rows))
        found = set()
        if isinstance(predictor, Crf):
            found = _entities(index, predictor.best_tags(index))
        tally = np.zeros((len(rows), len(self.labels), 3), dtype=np.int64)
        for column, entities in ((RIGHT, found & marked), (PREDICTED, found), (MARKED, marked)):
            for place, label, *_ in entities:
                tally[place, label, column] += 1
        tally[~self.offered(rows)] = 0
        return tally

    def suspicions(self, predictor: Predictor | None, rows: IntArray) -> FloatArray:
        """By a token that is in no span, or by a span's most convincing token."""
        found = np.zeros((len(rows), len(self.labels), 2))
        if not isinstance(predictor, Crf):
            return found
        index, tags = self.pool.index.select(rows), self._tags(rows)
        of_label = (predictor.tags[:, None] - 1) // 2 == np.arange(len(self.labels))
        chances = predictor.marginals(index) @ of_label
        outside = tags == bio.OUTSIDE
        np.maximum.at(found[:, :, MISSING], index.token_rows[outside], chances[outside])
        for place, label, first, last in _entities(index, tags):
            # A name that the model has never seen looks like no entity, so only a rival counts.
            rivals = np.delete(chances[first : last + 1].min(axis=0), label)
            found[place, label, DOUBTFUL] = rivals.max(initial=found[place, label, DOUBTFUL])
        return found

    def time_features(self) -> FloatArray:
        return marked_features(self.pool.text_features[self.work.rows], self._tagged)

    def _tags(self, rows: IntArray) -> IntArray:
        tagged = (self._tagged[self.work.examples[row]] for row in rows.tolist())
        return np.concatenate([np.zeros(0, dtype=np.int64), *tagged])


def _fill_in(
    tags: IntArray, found: IntArray, index: TokenIndex, wanted: int, lacking: BoolArray
) -> None:
    for place, label, first, last in _entities(index, found):
        if label == wanted and lacking[place] and not tags[first : last + 1].any():
            tags[first], tags[first + 1 : last + 1] = 2 * label + 1, 2 * label + 2


def _entities(index: TokenIndex, tags: IntArray) -> set[tuple[int, ...]]:
    """Each one's task, label, first token and last token."""
    firsts, lasts = bio.entities(tags, np.diff(index.token_rows, prepend=-1) != 0)
    table = np.column_stack([index.token_rows[firsts], (tags[firsts] - 1) // 2, firsts, lasts])
    return set(map(tuple, table.tolist()))
