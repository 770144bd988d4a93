"""Teach our model another model's labels, so that it has a start on texts that one never saw."""

from math import ceil

import numpy as np

from labelthrift.core.hashing import lots
from labelthrift.core.questions import Question
from labelthrift.core.thresholds import FEWEST_SCORED
from labelthrift.core.values import IntArray
from labelthrift.features.features import Features
from labelthrift.learners.evidence.weigh import their_model
from labelthrift.learners.protocol import Examples, Model
from labelthrift.learners.registry import learner_for
from labelthrift.training.settings import RoundSettings

# It learns from texts of up to this many tokens in all.
MOST_TOKENS = 30_000
# Every round and fold starts from the same taught model, so the latest few are kept.
MOST_KEPT = 16
_KEPT: dict[str, Model | None] = {}


def teaching_rows(tasks: Features, settings: RoundSettings) -> IntArray:
    """Find the tasks on which the other model's labels teach ours.

    The tasks that may become controls or that test are left out, so they stay new texts to it.
    """
    index = tasks.index
    may_teach = (
        tasks.hints.covers(index) & tasks.is_readable & ~settings.test_tasks.hold(index.task_ids)
    )
    controls = max(ceil(settings.control_share * len(index)), FEWEST_SCORED)
    rows = lots(index.task_ids, settings.seed).argsort()[controls:]
    rows = rows[may_teach[rows]]
    return np.sort(rows[index.lengths[rows].cumsum() <= MOST_TOKENS])


def taught_model(question: Question, tasks: Features, settings: RoundSettings) -> Model | None:
    """Fit a model to the other model's labels alone. It is None without those or an encoder."""
    if tasks.vectors is None or not tasks.hints.gives(question).any():
        return None
    texts = tasks.select(teaching_rows(tasks, settings))
    targets = their_model(question, tasks).decisions(texts)
    if not targets.any():
        return None
    if texts.instances is not None:
        # Where one class must apply, an instance without any has no answer.
        answered = np.flatnonzero(targets.any(axis=1) | (not question.exclusive))
        texts = texts.only_instances(answered)
        targets = 2 * targets[answered] - 1
    examples = Examples(question, texts, targets, is_noisy=True)
    if examples.fingerprint not in _KEPT:
        if len(_KEPT) == MOST_KEPT:
            _KEPT.clear()
        _KEPT[examples.fingerprint] = learner_for(tasks.recipe).fit(examples, None)
    return _KEPT[examples.fingerprint]
