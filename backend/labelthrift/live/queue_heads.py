"""Why the tasks at the head of each queue are there, and how long they should take."""

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Extent
from labelthrift.features.pool import Pool
from labelthrift.features.time_features import with_edits
from labelthrift.learners.inference import Predictions
from labelthrift.learners.time_models.model import UNFITTED
from labelthrift.store.records import Queued
from labelthrift.strategies.registry import RANDOM, STRATEGIES
from labelthrift.training.settings import Learned, RoundSettings
from labelthrift.training.state import DEFAULT_STREAM, CheckReason, RoundState

# The dashboard explains this many tasks of a shared queue.
SHOWN_ALONE = 8
# With personal queues it explains this many of each, and at most that many in all.
SHOWN_OF_EACH = 3
MOST_SHOWN = 30
MOST_UNCERTAIN_WORDS = 3
# The entropy of a choice of about nine to one.
LEAST_UNCERTAINTY = 0.3
CONTROL = "A control: drawn at random, to measure F1 and the saving."
IDLE = "Drawn at random, for somebody who is away or has not begun."
NOT_ENCODED = "Drawn at random, while the encoder catches up."
VARIETY = "Per second, it has the most words that the work so far lacks."
FOCUS = "Or it may have a label in focus."
CHECKS = {
    CheckReason.LEAD: "The lead is to label it blank, which checks the team or the model.",
    CheckReason.AUDIT: "Drawn at random, for the audit.",
    CheckReason.MEND: "Its labels probably hide errors, so a colleague gets them to mend.",
    CheckReason.REDO: "Somebody else is to label it again.",
    CheckReason.SPOT: "A colleague is to label it too, so that their answers can be compared.",
    CheckReason.UNFINISHED: "Somebody has skipped it, or it needs another annotation.",
}
RESERVE = "In reserve from an earlier ranking."


def explain_heads(
    pool: Pool,
    learned: Learned,
    settings: RoundSettings,
    state: RoundState,
    working: list[int],
) -> tuple[Queued, ...]:
    """Describe the first few tasks of each queue: why each is there, and its predicted time.

    `working` are the people whose pace prices the default stream.
    """
    shown = SHOWN_ALONE if len(state.queues) == 1 else SHOWN_OF_EACH
    places = [
        (owner, task, place < queue.head)
        for owner, queue in sorted(state.queues.items())
        for place, task in enumerate(queue.tasks[:shown])
        if task in pool.index.task_ids  # An audit also draws tasks from outside the window.
    ][:MOST_SHOWN]
    heads = pool.select(pool.rows(task for _, task, _ in places))
    predicted = Predictions(learned.models if heads.is_readable.all() else (), heads)
    features = None
    if learned.times is not UNFITTED and heads.is_readable.all():
        # Suggestions are priced as if all were accepted, since each is likely to be.
        edits = [(len(state.suggestions.shown_in(task)), 0, 0) for _, task, _ in places]
        blank = heads.time_features(predicted.expected_entities())
        features = with_edits(blank, np.array(edits, dtype=np.float64).reshape(-1, 3))
    why_chosen = STRATEGIES[settings.strategy_name].why if settings.questions else VARIETY
    if settings.focus:
        why_chosen += f" {FOCUS}"
    explained = []
    for row, (owner, task, in_head) in enumerate(places):
        people = working if owner == DEFAULT_STREAM else [owner]
        seconds = None
        if features is not None:
            (seconds,) = learned.times.seconds(features[[row]], people).tolist()
        if task in state.checks:
            why = CHECKS[state.checks[task]]
        elif task in state.controls:
            why = CONTROL
        elif state.queues[owner].idle:
            why = IDLE
        elif state.at_random:
            why = STRATEGIES[RANDOM].why
        elif not heads.is_readable[row]:
            why = NOT_ENCODED
        else:
            why = why_chosen if in_head else RESERVE
        explained.append(Queued(owner, task, seconds, why, _uncertain_words(predicted, row)))
    return tuple(explained)


def _uncertain_words(predicted: Predictions, row: int) -> tuple[Extent, ...]:
    """Give the offsets of the words of a task that the first model of spans is least sure of."""
    if not predicted.models or predicted.models[0].question.job is not TaskType.SPANS:
        return ()
    index = predicted.view(predicted.models[0]).index
    posterior = predicted.posterior(predicted.models[0])
    tokens = index.tokens_of(row)
    least_sure = np.sort(
        tokens.start + (-posterior.uncertainty[tokens]).argsort()[:MOST_UNCERTAIN_WORDS]
    )
    least_sure = least_sure[posterior.uncertainty[least_sure] >= LEAST_UNCERTAINTY]
    return tuple(
        zip(index.starts[least_sure].tolist(), index.ends[least_sure].tolist(), strict=True)
    )
