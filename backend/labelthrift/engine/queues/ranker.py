"""Score the pool once, and then order its open tasks for any group of people."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.engine.learners.protocol import Doubts
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.spread import spread
from labelthrift.engine.queues.units import NeighbourUnits, WordUnits
from labelthrift.engine.settings import Learned, RoundSettings
from labelthrift.engine.sizes import BATCH_SIZE, batch_tasks
from labelthrift.engine.strategies.protocol import Candidates
from labelthrift.engine.strategies.registry import RANDOM, STRATEGIES

# Of a pool with more tokens, a model of spans scores a random part, and another after each batch.
MOST_SCORED_TOKENS = 2_000_000


class Ranker:
    def __init__(
        self, pool: Pool, activity: Activity, learned: Learned, settings: RoundSettings
    ) -> None:
        self.pool = pool
        self.activity = activity
        self.settings = settings
        self.model = None if settings.strategy_name == RANDOM else learned.model
        self.times = learned.times
        self.is_open = ~np.isin(pool.index.task_ids, list(activity.finished))

    def at_random(self) -> Iterator[int]:
        return self._shuffled(self.is_open, "spare")

    def __call__(self, people: list[int], in_hand: list[int]) -> Iterator[int]:
        """Task ids, best first, given whose time counts and the tasks that they have open."""
        settings, whole = self.settings, self.pool
        is_free = self.is_open & ~np.isin(whole.index.task_ids, in_hand)
        if self.model is None:
            return self._shuffled(is_free, "lottery")
        part, in_whole = self._part, whole.rows(self._part.index.task_ids)
        rows = np.flatnonzero(is_free[in_whole])
        batch = self.activity.current_batch(batch_tasks(whole))
        doubt, time_features = self._per_task
        candidates = Candidates(
            doubt=doubt[rows],
            seconds=self.times.seconds(time_features[rows], people, settings.assisted),
            topics=part.topics[rows],
            lottery=salted(part.index.task_ids[rows], f"lottery {settings.seed}"),
            served_topics=whole.topics[whole.rows(batch + in_hand)],
            entropy=lambda: part.sum_by_task(self._doubts.entropy())[rows],
            gap=lambda: self._gaps()[rows],
            units=lambda: self._units(rows, self._readable(whole.rows(in_hand))),
            per_second=settings.per_second,
        )
        ranked = in_whole[rows[STRATEGIES[settings.strategy_name].rank(candidates)]]
        if settings.whole_tasks:
            served = [*list(self.activity.first_labelled)[-BATCH_SIZE:], *in_hand]
            ranked = spread(whole.index, ranked, whole.rows(served).tolist())
        # Tasks that wait for their vectors come last, so a queue never runs dry because of them.
        unread = self._shuffled(is_free & ~whole.is_readable, "lottery")
        return chain(map(int, whole.index.task_ids[ranked]), unread)

    def _shuffled(self, among: BoolArray, salt: str) -> Iterator[int]:
        task_ids = self.pool.index.task_ids[among]
        return map(int, task_ids[salted(task_ids, f"{salt} {self.settings.seed}").argsort()])

    @cached_property
    def _part(self) -> Pool:
        """The tasks that are scored."""
        pool = self.pool
        if not pool.is_readable.all():
            return self._readable(np.flatnonzero(self.is_open))
        if pool.instances is not None or len(pool.index.lexemes) <= MOST_SCORED_TOKENS:
            return pool
        salt = f"part {len(self.activity.first_labelled) // batch_tasks(pool)}"
        return pool.select(
            pool.index.sample(np.flatnonzero(self.is_open), MOST_SCORED_TOKENS, salt)
        )

    @cached_property
    def _doubts(self) -> Doubts:
        assert self.model is not None
        return self.model.doubts(self._part)

    @cached_property
    def _per_task(self) -> tuple[FloatArray, FloatArray]:
        return self._part.sum_by_task(self._doubts.doubt), self._part.time_features(self._doubts)

    @cached_property
    def _units(self) -> WordUnits | NeighbourUnits:
        whole, part = self.pool, self._part
        is_open = self.is_open[whole.rows(part.index.task_ids)]
        labelled = self._readable(whole.rows(self.activity.first_labelled))
        kind = WordUnits if part.instances is None else NeighbourUnits
        return kind(part, self._doubts, is_open, labelled)

    def _gaps(self) -> FloatArray:
        gaps = np.ones(len(self._part.index))
        np.minimum.at(gaps, self._part.item_rows, self._doubts.gaps())
        return gaps

    def _readable(self, rows: IntArray) -> Pool:
        return self.pool.select(rows[self.pool.is_readable[rows]])
