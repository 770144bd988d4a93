"""One round of active learning, free of HTTP, queues of jobs and storage: learn, then rank."""

from collections.abc import Sequence
from dataclasses import replace

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Annotation, Job
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.learners.svm.model import Svm
from labelthrift.engine.lessons import classes, spans
from labelthrift.engine.lessons.late_labels import following_config
from labelthrift.engine.lessons.work import Work
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues import controls
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.planner import Planner
from labelthrift.engine.queues.ranker import Ranker
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import Learned, Models, Predictor, RoundSettings
from labelthrift.engine.stopping.stop_set import watch
from labelthrift.engine.strategies.registry import RANDOM


def run_round(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    state: RoundState,
    now: float,
    previous: Predictor | None = None,
    learned: Learned | None = None,
) -> tuple[Learned, RoundState]:
    """Every annotation must be of a task in the pool. `previous` only saves a needless refit.

    Given what another job has `learned`, nothing is fitted and the annotations need no labels.
    """
    labelled = {each.task_id for each in annotations if not each.skipped}
    state = state.noting_random_tasks(labelled)
    state = replace(state, classes=following_config(state.classes, settings, annotations, now))
    learned = learned or learn(pool, annotations, settings, previous, state)
    stopping = watch(pool, learned, labelled, settings, state.stopping)
    state = replace(state, classes=learned.classes or state.classes, stopping=stopping)
    return learned, rank(pool, annotations, learned.models, settings, state, now)


def learn(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    previous: Predictor | None = None,
    state: RoundState | None = None,
) -> Learned:
    work, state = Work(pool, annotations), state or RoundState()
    if settings.job is Job.SPANS:
        crf = previous if isinstance(previous, Crf) else None
        return spans.learn(pool, work, settings, state, crf)
    svm = previous if isinstance(previous, Svm) else None
    return classes.learn(pool, work, settings, state, svm)


def rank(
    pool: Pool,
    annotations: Sequence[Annotation],
    models: Models | None,
    settings: RoundSettings,
    state: RoundState,
    now: float,
) -> RoundState:
    """The next queues and controls. A task that anybody has labelled or skipped is in no queue."""
    joined_after = state.joined_after
    if joined_after is None:
        joined_after = max((each.id for each in annotations), default=0)
    task_ids = pool.index.task_ids
    is_test = settings.test_tasks.hold(task_ids)
    activity = Activity(annotations, joined_after, withheld=task_ids[is_test].tolist())
    drawn, pending = controls.draw(
        controls.control_order(task_ids[~is_test], settings.seed),
        state.controls,
        activity,
        settings.control_share,
        now,
    )
    # A newcomer's tab changes nobody else's plan, and nor does the share of controls.
    ordering = replace(settings, tab_owners=(), control_share=0.0)
    plan = fingerprint(ordering, bool(settings.tab_owners), models is None)
    ranker = Ranker(pool, activity, models, settings)
    queues, holds = Planner(
        previous=state,
        activity=activity,
        open_tasks=set(task_ids[ranker.is_open].tolist()),
        ranking=ranker,
        at_random=ranker.at_random,
        tab_owners=settings.tab_owners,
        plan=plan,
        pool_version=fingerprint(task_ids.tobytes(), pool.index.text_hashes.tobytes()),
        model_version=models.predictor.trained_on if models else "",
        now=now,
        least_depth=settings.least_depth,
    ).queues(pending)
    return replace(
        state,
        queues=queues,
        holds=holds,
        controls=drawn,
        joined_after=joined_after,
        plan=plan,
        ranked_at=now,
        at_random=models is None or settings.strategy_name == RANDOM,
    )
