"""Score the pool once, and then order its open tasks for any group of people."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.questions import TaskType
from labelthrift.core.values import BoolArray, FloatArray
from labelthrift.features.pool import Pool
from labelthrift.features.sizes import BATCH_SIZE, batch_tasks
from labelthrift.selection.activity import Activity
from labelthrift.selection.focus import in_turns, leads
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.selection.scored import ScoredTasks
from labelthrift.selection.spread import spread
from labelthrift.strategies import coverage
from labelthrift.strategies.protocol import Candidates
from labelthrift.strategies.registry import RANDOM, STRATEGIES
from labelthrift.training.settings import Learned, RoundSettings
from labelthrift.training.state import RoundState

# Of a pool with more tokens, a model of spans scores a random part, and another after each batch.
MOST_SCORED_TOKENS = 2_000_000
# The same where further questions are about the spans that it finds, whose features are slow.
MOST_TOKENS_WITH_MARKED = 200_000


@dataclass
class Ranker:
    pool: Pool
    activity: Activity
    learned: Learned
    settings: RoundSettings
    state: RoundState
    handed_over: Collection[int] = ()
    recent: RecentScores | None = None

    def __post_init__(self) -> None:
        """Decide whether the order is random, and which tasks are open to be served."""
        is_warming_up = bool(self.settings.questions) and not self.learned.can_order
        self.is_random = self.settings.strategy_name == RANDOM or is_warming_up
        closed = [*self.activity.finished, *self.handed_over]
        self.is_open = ~np.isin(self.pool.index.task_ids, closed)

    def at_random(self) -> Iterator[int]:
        """Yield the open tasks in a fixed random order, for queues that need no ranking."""
        return self._shuffled(self.is_open, "spare")

    def __call__(self, people: list[int], in_hand: list[int]) -> Iterator[int]:
        """Yield task ids, best first, given whose time counts and the tasks that they have open."""
        settings = self.settings
        whole = self.pool
        is_free = self.is_open & ~np.isin(whole.index.task_ids, in_hand)
        if self.is_random:
            yield from self._shuffled(is_free, "lottery")
            return
        scored = self._scored
        part = scored.tasks
        in_whole = whole.rows(part.index.task_ids)
        rows = np.flatnonzero(is_free[in_whole])
        batch = self.activity.current_batch(batch_tasks(whole))
        candidates = Candidates(
            uncertainty=scored.uncertainty(rows),
            seconds=self.learned.times.seconds(scored.time_features[rows], people),
            topics=part.topics[rows],
            lottery=salted(part.index.task_ids[rows], f"lottery {settings.seed}"),
            served_topics=whole.topics[whole.rows(batch + in_hand)],
            entropy=lambda: scored.entropy(rows),
            gap=lambda: scored.gaps(rows),
            units=lambda: scored.units(rows, np.flatnonzero(np.isin(part.index.task_ids, in_hand))),
            per_second=settings.per_second,
        )
        order = STRATEGIES[settings.strategy_name].rank(candidates)
        hunts = [
            (-guess[rows] / candidates.seconds).argsort(kind="stable") for guess in self._leads
        ]
        order = in_turns(order, hunts, turn=len(self.activity.first_labelled) + len(in_hand))
        if self.recent:
            self.recent.note_order(rows[order], part.index.lengths)
        ranked = in_whole[rows[order]]
        if settings.whole_tasks:
            served = [*list(self.activity.first_labelled)[-BATCH_SIZE:], *in_hand]
            ranked = spread(whole.index, ranked, whole.rows(served).tolist())
        yield from map(int, whole.index.task_ids[ranked])
        # Tasks that wait for their vectors come last, so a queue never runs dry because of them.
        yield from self._shuffled(is_free & ~whole.is_readable, "lottery")

    def _shuffled(self, among: BoolArray, salt: str) -> Iterator[int]:
        """Yield the ids of the tasks `among` the pool, in the random order that `salt` fixes."""
        task_ids = self.pool.index.task_ids[among]
        yield from map(int, task_ids[salted(task_ids, f"{salt} {self.settings.seed}").argsort()])

    @cached_property
    def _scored(self) -> ScoredTasks:
        """What the models say of the tasks that are scored. It is worked out once a round."""
        whole = self.pool
        part = self._part()
        earlier = [judgement.task_id for judgement in whole.earlier]
        # Leave the controls out of the labelled set here. Otherwise the strategy avoids texts that
        # resemble them, and the model looks worse on the controls than it is on other texts.
        others = [task for task in self.activity.first_labelled if task not in self.state.controls]
        if self.recent and part is whole.readable and self._may_reuse_scores:
            labelled = len(self.activity.first_labelled)
            self.recent.refresh(part, self.learned.models, labelled)
        else:
            self.recent = None
        return ScoredTasks(
            part,
            self.learned.models,
            self.state,
            self.is_open[whole.rows(part.index.task_ids)],
            lambda: whole.select_readable([*earlier, *others]),
            self.recent,
        )

    @property
    def _may_reuse_scores(self) -> bool:
        """Whether the scores of earlier rounds will do, which is so for coverage of spans.

        Classes are quick to score. Other strategies and a focus need all the probabilities.
        """
        questions = [fitted.question for fitted in self.learned.models]
        are_spans = all(
            question.job is TaskType.SPANS and question.part is None for question in questions
        )
        is_coverage = self.settings.strategy_name == coverage.STRATEGY.name
        return bool(questions) and are_spans and is_coverage and not self.settings.focus

    @cached_property
    def _leads(self) -> list[FloatArray]:
        """Guesses at how much of each label in focus each scored task has."""
        return [lead for label in self.settings.focus for lead in leads(label, self._scored)]

    def _part(self) -> Pool:
        """Choose the tasks to score: all readable ones, or for spans a sample of a large pool."""
        pool = self.pool
        has_marked = any(question.marked_in for question in self.settings.questions)
        most = MOST_TOKENS_WITH_MARKED if has_marked else MOST_SCORED_TOKENS
        rows = np.flatnonzero(self.is_open & pool.is_readable)
        if pool.instances is None and len(pool.index.lexemes) > most:
            salt = f"part {len(self.activity.first_labelled) // batch_tasks(pool)}"
            return pool.select(pool.index.sample(rows, most, salt))
        return pool.readable
