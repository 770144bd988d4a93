"""One round of active learning: learn, then rank. Live projects and simulations both run it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Annotation, Job
from labelthrift.engine.learners.protocol import Model
from labelthrift.engine.lessons.class_lessons import ClassLessons
from labelthrift.engine.lessons.late_labels import following_config
from labelthrift.engine.lessons.lessons import Lessons
from labelthrift.engine.lessons.span_lessons import SpanLessons
from labelthrift.engine.lessons.work import TIME_FITS, Work
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues import controls
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.planner import Planner
from labelthrift.engine.queues.ranker import Ranker
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import Learned, RoundSettings
from labelthrift.engine.stopping.stop_set import watch
from labelthrift.engine.time_models.model import UNFITTED


def run_round(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    state: RoundState,
    now: float,
    start: Model | None = None,
) -> tuple[Learned, RoundState]:
    this_round = Round(pool, annotations, settings, state, now)
    learned = this_round.learn(start)
    return learned, this_round.rank(learned)


def lessons_of(pool: Pool, work: Work, settings: RoundSettings, state: RoundState) -> Lessons:
    return (SpanLessons if settings.job is Job.SPANS else ClassLessons)(pool, work, settings, state)


class Round:
    """Every annotation must be of a task in the pool. Only `learn` needs their labels."""

    def __init__(
        self,
        pool: Pool,
        annotations: Sequence[Annotation],
        settings: RoundSettings,
        state: RoundState,
        now: float,
    ) -> None:
        self.pool = pool
        self.annotations = annotations
        self.settings = settings
        self.now = now
        self.labelled = {each.task_id for each in annotations if not each.skipped}
        classes = following_config(state.classes, settings, annotations, now)
        self.state = replace(state.noting_random_tasks(self.labelled), classes=classes)

    def learn(self, start: Model | None = None) -> Learned:
        """`start` is the last model. It is passed over if it has another recipe."""
        work, model, times = Work(self.pool, self.annotations), None, UNFITTED
        lessons = lessons_of(self.pool, work, self.settings, self.state)
        start = start if start and start.recipe == self.pool.recipe else None
        if (
            lessons.warm_up.is_over
            and (model := lessons.fit(work.labelled_rows, start))
            and work.submitted
        ):
            times = TIME_FITS[self.settings.time_model](work.timings(lessons.time_features()))
        return Learned(
            model=model,
            times=times,
            annotations=work.training,
            labelled_tasks=len(np.unique(lessons.example_rows)),
            examples=len(lessons.example_rows),
            untimed=work.untimed,
            repairs=lessons.repairs,
            warm_up=lessons.warm_up,
            classes=lessons.classes,
        )

    def rank(self, learned: Learned) -> RoundState:
        """The next queues, controls and advice on stopping."""
        stopping = watch(self.pool, learned, self.labelled, self.settings, self.state.stopping)
        classes = learned.classes or self.state.classes
        return replace(self.with_queues(learned), classes=classes, stopping=stopping)

    def with_queues(self, learned: Learned) -> RoundState:
        """A task that anybody has labelled or skipped is in no queue."""
        pool, settings, state, model = self.pool, self.settings, self.state, learned.model
        joined_after = state.joined_after
        if joined_after is None:
            joined_after = max((each.id for each in self.annotations), default=0)
        task_ids = pool.index.task_ids
        is_test = settings.test_tasks.hold(task_ids)
        activity = Activity(self.annotations, joined_after, withheld=task_ids[is_test].tolist())
        order = controls.control_order(task_ids[~is_test], settings.seed)
        drawn, pending = controls.draw(
            order, state.controls, activity, settings.control_share, self.now
        )
        # Queues are drawn afresh when this fingerprint changes. Leave out the tab owners and the
        # control share, because neither changes anybody's ranking.
        ordering = replace(settings, tab_owners=(), control_share=0.0)
        plan = fingerprint(ordering, bool(settings.tab_owners), model is None, pool.recipe.encoder)
        ranker = Ranker(pool, activity, learned, settings)
        queues, holds = Planner(
            previous=state,
            activity=activity,
            open_tasks=set(task_ids[ranker.is_open].tolist()),
            ranking=ranker,
            at_random=ranker.at_random,
            tab_owners=settings.tab_owners,
            plan=plan,
            pool_version=fingerprint(
                task_ids.tobytes(), pool.index.text_hashes.tobytes(), pool.is_readable.tobytes()
            ),
            model_version=model.trained_on if model else "",
            now=self.now,
            least_depth=settings.least_depth,
        ).queues(pending)
        return replace(
            state,
            queues=queues,
            holds=holds,
            controls=drawn,
            joined_after=joined_after,
            plan=plan,
            ranked_at=self.now,
            at_random=ranker.model is None,
        )
