"""Why the tasks at the head of each queue are there, and how long they should take."""

import numpy as np

from labelthrift.core.values import Extent, IntArray
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.lessons import classes, spans
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import DEFAULT_STREAM, RoundState
from labelthrift.engine.settings import Models, RoundSettings
from labelthrift.service.store.records import Queued

SHOWN_ALONE, SHOWN_OF_EACH, MOST_SHOWN = 8, 3, 30
MOST_DOUBTS = 3
# The entropy of a choice of about nine to one.
LEAST_DOUBT = 0.3
WHY = {
    "cost-cause": "The most uncertainty per second in a topic whose turn it is.",
    "cause": "The most uncertainty in a topic whose turn it is.",
    "coverage": "Per second, it settles the most doubt about the rest of the project.",
    "entropy": "The most uncertainty.",
    "closest-init-pa": "A close call for the model.",
}
CONTROL = "A control: drawn at random, to measure F1 and the saving."
AT_RANDOM = "Next in the random order."
IDLE = "Drawn at random, for somebody who is away or has not begun."
RESERVE = "In reserve from an earlier ranking."


def explain_heads(
    pool: Pool,
    models: Models | None,
    settings: RoundSettings,
    state: RoundState,
    working: list[int],
) -> tuple[Queued, ...]:
    shown = SHOWN_ALONE if len(state.queues) == 1 else SHOWN_OF_EACH
    places = [
        (owner, task, place < queue.head)
        for owner, queue in sorted(state.queues.items())
        for place, task in enumerate(queue.tasks[:shown])
    ][:MOST_SHOWN]
    rows = pool.rows(task for _, task, _ in places)
    doubts: list[tuple[Extent, ...]] = [()] * len(rows)
    if models and isinstance(models.predictor, Crf):
        heads = pool.select(rows)
        _, features, entropy = spans.assess(models.predictor, heads)
        for place in range(len(rows)):
            tokens = heads.index.tokens_of(place)
            worst: IntArray = np.sort(tokens.start + (-entropy[tokens]).argsort()[:MOST_DOUBTS])
            worst = worst[entropy[worst] >= LEAST_DOUBT]
            starts, ends = heads.index.starts[worst].tolist(), heads.index.ends[worst].tolist()
            doubts[place] = tuple(zip(starts, ends, strict=True))
    elif models:
        features = classes.given_time_features(pool)[rows]

    explained = []
    for place, (owner, task, in_head) in enumerate(places):
        people = working if owner == DEFAULT_STREAM else [owner]
        seconds = None
        if models:
            (seconds,) = models.times.seconds(features[[place]], people, settings.assisted).tolist()
        why = AT_RANDOM if state.at_random else WHY[settings.strategy_name] if in_head else RESERVE
        why = IDLE if state.queues[owner].idle else why
        why = CONTROL if task in state.controls else why
        explained.append(Queued(owner, task, seconds, why, doubts[place]))
    return tuple(explained)
