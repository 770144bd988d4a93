"""One round of active learning, free of HTTP, queues of jobs and storage: learn, then rank."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from labelthrift.corpus.values import Annotation, FloatArray, Job
from labelthrift.hashing import fingerprint, salted
from labelthrift.learners.crf import Crf
from labelthrift.learners.svm import Svm
from labelthrift.learning import classes, spans
from labelthrift.learning.settings import Learned, Models, Predictor, RoundSettings
from labelthrift.learning.watching import watch
from labelthrift.learning.work import Work
from labelthrift.pool import Pool
from labelthrift.queues import controls
from labelthrift.queues.activity import Activity
from labelthrift.queues.planning import Planner, Ranking
from labelthrift.queues.state import RoundState
from labelthrift.strategies.protocol import Candidates
from labelthrift.strategies.registry import RANDOM, STRATEGIES

# Topics take turns within a batch of this many labelled tasks, however many rounds it spans.
BATCH_SIZE = 20


def run_round(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    state: RoundState,
    now: float,
    previous: Predictor | None = None,
) -> tuple[Learned, RoundState]:
    """Every annotation must be of a task in the pool. `previous` only saves a needless refit."""
    labelled = {each.task_id for each in annotations if not each.skipped}
    state = state.noting_random_tasks(labelled)
    learned = learn(pool, annotations, settings, previous, state)
    stopping = watch(pool, learned, labelled, settings, state.stopping)
    state = replace(state, classes=learned.classes, stopping=stopping)
    return learned, rank(pool, annotations, learned.models, settings, state, now)


def learn(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    previous: Predictor | None = None,
    state: RoundState | None = None,
) -> Learned:
    work = Work(pool, annotations)
    if settings.job is Job.SPANS:
        return spans.learn(pool, work, settings, previous if isinstance(previous, Crf) else None)
    svm = previous if isinstance(previous, Svm) else None
    return classes.learn(pool, work, settings, state or RoundState(), svm)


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
    activity = Activity(annotations, joined_after)
    task_ids = pool.index.task_ids
    drawn, pending = controls.draw(
        controls.control_order(task_ids, settings.seed),
        state.controls,
        activity,
        settings.control_share,
        now,
    )
    # A newcomer's tab changes nobody else's plan, and nor does the share of controls.
    ordering = replace(settings, tab_owners=(), control_share=0.0)
    plan = fingerprint(ordering, bool(settings.tab_owners), models is None)
    queues, holds = Planner(
        previous=state,
        activity=activity,
        open_tasks=set(task_ids.tolist()) - activity.finished,
        ranking=ranker(pool, activity, models, settings),
        tab_owners=settings.tab_owners,
        plan=plan,
        pool_version=fingerprint(task_ids.tobytes(), pool.index.text_hashes.tobytes()),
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


def ranker(
    pool: Pool, activity: Activity, models: Models | None, settings: RoundSettings
) -> Ranking:
    """Score the pool once, and return what orders its open tasks for any group of people."""
    task_ids = pool.index.task_ids
    lottery = salted(task_ids, f"lottery {settings.seed}")
    is_open = ~np.isin(task_ids, list(activity.finished))
    batch = activity.current_batch(BATCH_SIZE)
    models = None if settings.strategy_name == RANDOM else models
    strategy = STRATEGIES[settings.strategy_name if models else RANDOM]
    value: FloatArray = np.zeros(len(task_ids))
    times = models.times if models and (settings.job is Job.SPANS or settings.per_second) else None
    token_entropy: FloatArray = np.zeros(len(pool.index.lexemes))
    match models.predictor if models else None:
        case Crf() as crf:
            value, features, token_entropy = spans.assess(crf, pool)
        case Svm() as svm:
            value, features = classes.assess(svm, pool)
    labelled = pool.rows(activity.first_labelled)

    def order(people: list[int], in_hand: list[int]) -> list[int]:
        rows = np.flatnonzero(is_open & ~np.isin(task_ids, in_hand))
        served = pool.topics[pool.rows(batch + in_hand)]
        words = partial(spans.word_doubts, pool, token_entropy, rows, labelled, pool.rows(in_hand))
        candidates = Candidates(value[rows], pool.topics[rows], lottery[rows], served, words)
        seconds = times.seconds(features[rows], people) if times else np.ones(len(rows))
        ranked: list[int] = task_ids[rows[strategy(candidates, seconds)]].tolist()
        return ranked

    return order
