"""Learn to mark spans, and say what the CRF makes of the pool."""

from collections import Counter

import numpy as np

from labelthrift.corpus import bio
from labelthrift.corpus.values import FloatArray, IntArray
from labelthrift.learners.crf import Crf
from labelthrift.learners.index import TokenIndex
from labelthrift.learners.training import train
from labelthrift.learning.lessons import MARKED, PREDICTED, RIGHT
from labelthrift.learning.settings import Learned, Models, Predictor, RoundSettings, WarmUp
from labelthrift.learning.work import Work
from labelthrift.pool import Pool
from labelthrift.strategies.protocol import WordDoubts
from labelthrift.timing.features import marked_features, time_features

WARM_UP_TASKS = 20


class SpanLessons:
    def __init__(self, pool: Pool, work: Work, settings: RoundSettings) -> None:
        self.pool = pool
        self.work = work
        self.labels = settings.labels
        self.repairs: Counter[str] = Counter()
        self.tagged = []  # for each submitted annotation
        starts, ends = pool.index.starts, pool.index.ends
        for annotation, row in zip(work.submitted, work.rows, strict=True):
            tokens = pool.index.tokens_of(row)
            tags, repaired = bio.encode(annotation.spans, starts[tokens], ends[tokens], self.labels)
            self.tagged.append(tags)
            self.repairs.update(repaired)

    def tags(self, rows: IntArray) -> IntArray:
        tagged = (self.tagged[self.work.examples[row]] for row in rows.tolist())
        return np.concatenate([np.zeros(0, dtype=np.int64), *tagged])

    def fit(self, rows: IntArray, previous: Crf | None = None) -> Crf | None:
        tags = self.tags(rows)
        if not tags.any():
            return None
        return train(self.pool.index.select(rows), tags, self.labels, previous)

    def tally(self, predictor: Predictor | None, rows: IntArray) -> IntArray:
        index = self.pool.index.select(rows)
        marked = _entities(index, self.tags(rows))
        found = set()
        if isinstance(predictor, Crf):
            found = _entities(index, predictor.best_tags(index))
        tally = np.zeros((len(rows), len(self.labels), 3), dtype=np.int64)
        for column, entities in ((RIGHT, found & marked), (PREDICTED, found), (MARKED, marked)):
            for place, label, *_ in entities:
                tally[place, label, column] += 1
        return tally

    def time_features(self) -> FloatArray:
        return marked_features(self.pool.text_features[self.work.rows], self.tagged)


def learn(pool: Pool, work: Work, settings: RoundSettings, previous: Crf | None) -> Learned:
    lessons, rows = SpanLessons(pool, work, settings), work.labelled_rows
    warm_up = WarmUp(len(rows), settings.warm_up or WARM_UP_TASKS)
    models = None
    if warm_up.done >= warm_up.needed and (crf := lessons.fit(rows, previous)):
        models = Models(crf, work.time_model(settings.time_model, lessons.time_features()))
    counts = len(work.submitted), len(rows), len(rows), work.untimed
    return Learned(models, *counts, lessons.repairs, warm_up)


def assess(crf: Crf, pool: Pool) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each task's entropy and time features, and each token's entropy."""
    expected = crf.assess(pool.index)
    features = time_features(pool.text_features, expected.entities, expected.entity_words)
    return expected.entropy, features, expected.token_entropy


def word_doubts(
    pool: Pool, token_entropy: FloatArray, rows: IntArray, labelled: IntArray, in_hand: IntArray
) -> WordDoubts:
    """For the candidates at `rows`. The last two arguments are rows too."""
    words, token_rows = pool.words, pool.index.token_rows
    entropy = words.highest_in_tasks(token_entropy)
    return WordDoubts(
        entropy=entropy[rows],
        mass=words.total(token_entropy * np.isin(token_rows, rows)),
        labelled=words.total(np.isin(token_rows, labelled).astype(np.float64)),
        in_hand=np.bincount(entropy[in_hand].indices, minlength=words.count).astype(np.float64),
    )


def predictions(crf: Crf, pool: Pool, rows: IntArray) -> list[IntArray]:
    """For each of these tasks, each token's label counted from 1, or 0."""
    index = pool.index.select(rows)
    labels = (crf.best_tags(index) + 1) // 2
    return [labels[index.tokens_of(row)] for row in range(len(index))]


def _entities(index: TokenIndex, tags: IntArray) -> set[tuple[int, ...]]:
    """Each one's task, label, first token and last token."""
    firsts, lasts = bio.entities(tags, np.diff(index.token_rows, prepend=-1) != 0)
    table = np.column_stack([index.token_rows[firsts], (tags[firsts] - 1) // 2, firsts, lasts])
    return set(map(tuple, table.tolist()))
