"""Score the pool once, and then order its open tasks for any group of people."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.values import FloatArray, IntArray, Job
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.lessons import classes, spans
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.spread import spread
from labelthrift.engine.settings import Models, RoundSettings
from labelthrift.engine.sizes import BATCH_SIZE, batch_tasks
from labelthrift.engine.strategies.protocol import Candidates, WordDoubts
from labelthrift.engine.strategies.registry import RANDOM, STRATEGIES

# Of a larger pool a CRF scores a random part of this size, and another after each batch.
MOST_SCORED_TOKENS = 2_000_000


@dataclass(frozen=True, eq=False)
class _Scores:
    pool: Pool  # the part that was scored
    value: FloatArray
    features: FloatArray
    token_entropy: FloatArray


class Ranker:
    def __init__(
        self, pool: Pool, activity: Activity, models: Models | None, settings: RoundSettings
    ) -> None:
        self.pool = pool
        self.activity = activity
        self.settings = settings
        self.models = None if settings.strategy_name == RANDOM else models
        self.is_open = ~np.isin(pool.index.task_ids, list(activity.finished))

    def at_random(self) -> Iterator[int]:
        task_ids = self.pool.index.task_ids[self.is_open]
        return map(int, task_ids[salted(task_ids, f"spare {self.settings.seed}").argsort()])

    def __call__(self, people: list[int], in_hand: list[int]) -> Iterator[int]:
        """Task ids, best first, given whose time counts and the tasks that they have open."""
        scores, settings, whole = self._scores, self.settings, self.pool
        task_ids = scores.pool.index.task_ids
        rows = np.flatnonzero(self.is_open[whole.rows(task_ids)] & ~np.isin(task_ids, in_hand))
        batch = self.activity.current_batch(batch_tasks(whole))
        candidates = Candidates(
            scores.value[rows],
            scores.pool.topics[rows],
            salted(task_ids[rows], f"lottery {settings.seed}"),
            whole.topics[whole.rows(batch + in_hand)],
            partial(self._word_doubts, rows, whole.rows(in_hand)),
        )
        seconds = np.ones(len(rows))
        if self.models and (settings.job is Job.SPANS or settings.per_second):
            seconds = self.models.times.seconds(scores.features[rows], people, settings.assisted)
        strategy = STRATEGIES[settings.strategy_name if self.models else RANDOM]
        ranked = whole.rows(task_ids)[rows[strategy(candidates, seconds)]]
        if self.models and settings.whole_tasks:
            served = [*list(self.activity.first_labelled)[-BATCH_SIZE:], *in_hand]
            ranked = spread(whole.index, ranked, whole.rows(served).tolist())
        return map(int, whole.index.task_ids[ranked])

    @cached_property
    def _scores(self) -> _Scores:
        pool, nothing = self.pool, np.zeros(0)
        if self.models is None:
            return _Scores(pool, np.zeros(len(pool.index)), nothing, nothing)
        if not isinstance(self.models.predictor, Crf):
            return _Scores(pool, *classes.assess(self.models.predictor, pool), nothing)
        if len(pool.index.lexemes) > MOST_SCORED_TOKENS:
            batches = len(self.activity.first_labelled) // batch_tasks(pool)
            order = salted(pool.index.task_ids, f"part {batches}").argsort()
            order = order[self.is_open[order]]
            count = pool.index.lengths[order].cumsum().searchsorted(MOST_SCORED_TOKENS) + 1
            pool = pool.select(np.sort(order[:count]))
        return _Scores(pool, *spans.assess(self.models.predictor, pool))

    @cached_property
    def _doubts_of_all(self) -> WordDoubts:
        scores, whole = self._scores, self.pool
        index, words = scores.pool.index, scores.pool.words
        is_open = np.repeat(self.is_open[whole.rows(index.task_ids)], index.lengths)
        return WordDoubts(
            entropy=words.highest_in_tasks(scores.token_entropy),
            mass=words.total(scores.token_entropy * is_open),
            labelled=words.occurrences(whole.index, whole.rows(self.activity.first_labelled)),
            in_hand=np.zeros(words.count),
        )

    def _word_doubts(self, rows: IntArray, in_hand: IntArray) -> WordDoubts:
        """`rows` are in the scored part, and `in_hand` in the whole pool."""
        doubts, words = self._doubts_of_all, self._scores.pool.words
        having = (np.sign(words.occurrences(self.pool.index, row[None])) for row in in_hand)
        return WordDoubts(
            doubts.entropy[rows], doubts.mass, doubts.labelled, sum(having, doubts.in_hand)
        )
