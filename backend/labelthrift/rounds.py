"""One round of active learning, free of HTTP, queues of jobs and storage: learn, then rank."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelthrift.corpus import bio
from labelthrift.corpus.values import Annotation, FloatArray
from labelthrift.hashing import fingerprint, salted
from labelthrift.learners.crf import Crf
from labelthrift.learners.training import train
from labelthrift.pool import Pool
from labelthrift.queues import controls
from labelthrift.queues.activity import Activity
from labelthrift.queues.planning import Planner, Ranking
from labelthrift.queues.state import RoundState
from labelthrift.strategies.protocol import Candidates
from labelthrift.strategies.registry import DEFAULT_STRATEGY, STRATEGIES
from labelthrift.timing import least_squares, robust
from labelthrift.timing.features import time_features
from labelthrift.timing.model import TimeFit, TimeModel, Timings

WARM_UP_TASKS = 20
# Topics take turns within a batch of this many labelled tasks, however many rounds it spans.
BATCH_SIZE = 20
TIME_FITS: dict[str, TimeFit] = {"robust": robust.fit, "least-squares": least_squares.fit}


@dataclass(frozen=True)
class RoundSettings:
    labels: tuple[str, ...]
    strategy: str = DEFAULT_STRATEGY
    time_model: str = "robust"
    control_share: float = 0.1
    seed: int = 0
    tab_owners: tuple[int, ...] = ()  # the annotators who have a personal queue


@dataclass(frozen=True)
class Models:
    crf: Crf
    times: TimeModel


@dataclass(frozen=True)
class Learned:
    models: Models | None  # None until there is enough to train on
    annotations: int
    labelled_tasks: int
    untimed: int
    repairs: Counter[bio.Repair]


def run_round(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    state: RoundState,
    now: float,
    previous: Crf | None = None,
) -> tuple[Learned, RoundState]:
    """Every annotation must be of a task in the pool. `previous` only saves a needless refit."""
    learned = learn(pool, annotations, settings, previous)
    return learned, rank(pool, annotations, learned.models, settings, state, now)


def learn(
    pool: Pool,
    annotations: Sequence[Annotation],
    settings: RoundSettings,
    previous: Crf | None = None,
) -> Learned:
    """Every lead time counts. A task trains the CRF once: its ground truth, or else its latest."""
    submitted = sorted(
        (each for each in annotations if not each.skipped),
        key=lambda each: (each.task_id, each.ground_truth, each.id),
    )
    rows = pool.rows(each.task_id for each in submitted)
    repairs: Counter[bio.Repair] = Counter()
    tagged = []
    for annotation, tokens in zip(submitted, map(pool.index.tokens_of, rows), strict=True):
        tags, repaired = bio.encode(
            annotation.spans, pool.index.starts[tokens], pool.index.ends[tokens], settings.labels
        )
        tagged.append(tags)
        repairs += repaired
    examples = dict(zip(rows.tolist(), tagged, strict=True))
    seconds = np.array([each.lead_time for each in submitted], dtype=np.float64)

    models = None
    if len(examples) >= WARM_UP_TASKS and any(tags.any() for tags in examples.values()):
        labelled = pool.index.select(np.array(list(examples)))
        features = time_features(
            pool.text_features[rows],
            entities=np.array([bio.begins(tags).sum() for tags in tagged]),
            entity_words=np.array([np.count_nonzero(tags) for tags in tagged]),
        )
        annotators = np.array([each.annotator for each in submitted])
        models = Models(
            train(labelled, np.concatenate(list(examples.values())), settings.labels, previous),
            TIME_FITS[settings.time_model](Timings(features, seconds, annotators)),
        )
    return Learned(models, len(submitted), len(examples), int((~(seconds > 0)).sum()), repairs)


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
    ).queues(pending)
    return RoundState(queues, holds, drawn, joined_after, plan, now)


def ranker(
    pool: Pool, activity: Activity, models: Models | None, settings: RoundSettings
) -> Ranking:
    """Score the pool once, and return what orders its open tasks for any group of people."""
    task_ids = pool.index.task_ids
    lottery = salted(task_ids, f"lottery {settings.seed}")
    is_open = ~np.isin(task_ids, list(activity.finished))
    batch = activity.current_batch(BATCH_SIZE)
    strategy = STRATEGIES[settings.strategy if models else "random"]
    entropy: FloatArray = np.zeros(len(task_ids))
    if models:
        expected = models.crf.assess(pool.index)
        entropy = expected.entropy
        features = time_features(pool.text_features, expected.entities, expected.entity_words)

    def order(people: list[int], in_hand: list[int]) -> list[int]:
        rows = np.flatnonzero(is_open & ~np.isin(task_ids, in_hand))
        served = pool.topics[pool.rows(batch + in_hand)]
        candidates = Candidates(entropy[rows], pool.topics[rows], lottery[rows], served)
        seconds = models.times.seconds(features[rows], people) if models else np.ones(len(rows))
        ranked: list[int] = task_ids[rows[strategy(candidates, seconds)]].tolist()
        return ranked

    return order
