"""Why the tasks at the head of each queue are there, and how long they should take."""

import numpy as np

from labelthrift.core.questions import Job
from labelthrift.core.values import Extent
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import DEFAULT_STREAM, SPARE, RoundState
from labelthrift.engine.reading import Reading
from labelthrift.engine.settings import Learned, RoundSettings
from labelthrift.engine.strategies.registry import RANDOM, STRATEGIES
from labelthrift.engine.time_models.model import UNFITTED
from labelthrift.service.store.records import Queued

SHOWN_ALONE, SHOWN_OF_EACH, MOST_SHOWN = 8, 3, 30
MOST_DOUBTS = 3
# The entropy of a choice of about nine to one.
LEAST_DOUBT = 0.3
CONTROL = "A control: drawn at random, to measure F1 and the saving."
IDLE = "Drawn at random, for somebody who is away or has not begun."
NOT_ENCODED = "Drawn at random, while the encoder catches up."
VARIETY = "Per second, it has the most words that the work so far lacks."
FOCUS = "Or it may have a label in focus."
RESERVE = "In reserve from an earlier ranking."


def explain_heads(
    pool: Pool,
    learned: Learned,
    settings: RoundSettings,
    state: RoundState,
    working: list[int],
) -> tuple[Queued, ...]:
    shown = SHOWN_ALONE if len(state.queues) == 1 else SHOWN_OF_EACH
    places = [
        (owner, task, place < queue.head)
        for owner, queue in sorted(state.queues.items())
        for place, task in enumerate(queue.tasks[:shown])
        if owner != SPARE
    ][:MOST_SHOWN]
    heads = pool.select(pool.rows(task for _, task, _ in places))
    reading, features = Reading(learned.models if heads.is_readable.all() else (), heads), None
    if learned.times is not UNFITTED and heads.is_readable.all():
        features = heads.time_features(reading.expected_entities())
    strategy = STRATEGIES[RANDOM if state.at_random else settings.strategy_name]
    explained = []
    for row, (owner, task, in_head) in enumerate(places):
        people, seconds = working if owner == DEFAULT_STREAM else [owner], None
        if features is not None:
            (seconds,) = learned.times.seconds(features[[row]], people, settings.assisted).tolist()
        why = strategy.why if settings.questions or state.at_random else VARIETY
        why = f"{why} {FOCUS}" if settings.focus and not state.at_random else why
        why = why if in_head or state.at_random else RESERVE
        why = why if state.at_random or heads.is_readable[row] else NOT_ENCODED
        why = CONTROL if task in state.controls else IDLE if state.queues[owner].idle else why
        explained.append(Queued(owner, task, seconds, why, _doubtful_words(reading, row)))
    return tuple(explained)


def _doubtful_words(reading: Reading, row: int) -> tuple[Extent, ...]:
    if not reading.models or reading.models[0].question.job is not Job.SPANS:
        return ()
    index, doubts = reading.view(reading.models[0]).index, reading.doubts(reading.models[0])
    tokens = index.tokens_of(row)
    worst = np.sort(tokens.start + (-doubts.doubt[tokens]).argsort()[:MOST_DOUBTS])
    worst = worst[doubts.doubt[worst] >= LEAST_DOUBT]
    return tuple(zip(index.starts[worst].tolist(), index.ends[worst].tolist(), strict=True))
