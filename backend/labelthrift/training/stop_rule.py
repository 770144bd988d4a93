"""staticPredictions (Bloodgood and Vijay-Shanker): advise stopping once predictions hold still.

*Stability* is how far two models' predictions on the stop set are the same.
"""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from itertools import chain
from statistics import fmean

import numpy as np

from labelthrift.core.values import IntArray

STOP_SET_ITEMS = 2000
WINDOW = 3
# The paper's, for kappa. docs/benchmarks.md shows why it also suits our measure for spans.
THRESHOLD = 0.99
# A model that says the same of everything, or only repeats its examples, agrees with itself for no
# good reason. So stability counts only if this many unlabelled items are predicted each way.
LEAST_EACH_WAY = 5
SETTLED_OVERLAP = 0.9

# For each task of the stop set. For classes: 1 or 0 for each class of each instance. For spans:
# each token's label, counted from 1, or 0.
Predictions = dict[int, tuple[int, ...]]


@dataclass(frozen=True)
class Checkpoint:
    """One model's predictions on the stop set, and how much work it had learned."""

    predictions: Predictions = field(default_factory=dict)
    labels: tuple[str, ...] = ()
    spans: bool = False
    labelled_tasks: int = 0
    labelled_items: int = 0


@dataclass(frozen=True)
class Stopping:
    """How stable one model's predictions have been.

    It is stored, so a new field needs a default. None stands for stability that cannot count.
    """

    checkpoint: Checkpoint = Checkpoint()
    history: tuple[float | None, ...] = ()  # between successive checkpoints, the latest last
    interim: tuple[float | None, ...] = ()  # between the checkpoint and a later model, if any
    # Labels that the last two checkpoints never predict, or clearly disagree on. They can be too
    # rare to show in the stability.
    unsettled: tuple[str, ...] = ()

    @property
    def stability(self) -> float | None:
        """The mean over the last batches. A model in between may lower it, but never raise it."""
        values = [value for value in self.history + self.interim if value is not None]
        if len(values) < WINDOW + len(self.interim):
            return None
        return min(fmean(values[:WINDOW]), fmean(values[-WINDOW:]))

    @property
    def advised(self) -> bool:
        """Whether the predictions have settled, so that stopping is advised."""
        return self.stability is not None and self.stability >= THRESHOLD

    def can_wait(self, labels: tuple[str, ...], labelled_tasks: int, batch_tasks: int) -> bool:
        """Whether the stop set need not be predicted yet.

        Between batches, a model can only withdraw the advice. So without any, none is asked.
        """
        is_between = abs(labelled_tasks - self.checkpoint.labelled_tasks) < batch_tasks
        return (
            is_between
            and labels == self.checkpoint.labels
            and not replace(self, interim=()).advised
        )

    def after(
        self, latest: Checkpoint, labelled: Set[int], batch_tasks: int, batch_items: int
    ) -> "Stopping":
        """Compare the `latest` model with the checkpoint, whose place it takes after a batch."""
        earlier = self.checkpoint
        shared = [
            task
            for task, predicted in latest.predictions.items()
            if len(earlier.predictions.get(task, ())) == len(predicted) > 0
        ]
        # Other labels, a mostly new pool or many deleted annotations make the history void.
        is_void = (
            (earlier.labels, earlier.spans) != (latest.labels, latest.spans)
            or 2 * len(shared) <= len(latest.predictions)
            or latest.labelled_tasks <= earlier.labelled_tasks - batch_tasks
        )
        if is_void:
            return Stopping(latest)
        before = _table(earlier, shared)
        after = _table(latest, shared)
        stability = None
        if _tells_apart(_table(latest, [task for task in shared if task not in labelled])):
            stability = (_entity_stability if latest.spans else kappa)(before, after)
        ends_batch = (
            latest.labelled_tasks - earlier.labelled_tasks >= batch_tasks
            and latest.labelled_items - earlier.labelled_items >= batch_items
        )
        if ends_batch:
            history = (*self.history, stability)[-WINDOW:]
            return Stopping(latest, history, unsettled=_unsettled(latest, before, after))
        return replace(self, interim=() if latest == earlier else (stability,))


def kappa(before: IntArray, after: IntArray) -> float:
    """Cohen's kappa: 1 - disagreement / the disagreement by chance, each summed over the classes.

    The tables hold 1 and 0, with a column per class.
    """
    one = before.mean(axis=0)
    other = after.mean(axis=0)
    by_chance = (one * (1 - other) + other * (1 - one)).sum()
    return float(1 - (before != after).mean(axis=0).sum() / by_chance)


def _entity_stability(before: IntArray, after: IntArray) -> float:
    """Of the tokens that either model puts inside an entity, the share with the same label."""
    return float((before == after)[(before > 0) | (after > 0)].mean())


def _unsettled(latest: Checkpoint, *tables: IntArray) -> tuple[str, ...]:
    """The labels whose two sets of predictions overlap too little, by the Jaccard index."""
    numbers = np.arange(len(latest.labels)) + 1 if latest.spans else 1
    before, after = (table == numbers for table in tables)
    settled = (before & after).sum(axis=0) > SETTLED_OVERLAP * (before | after).sum(axis=0)
    return tuple(
        label for label, is_settled in zip(latest.labels, settled, strict=True) if not is_settled
    )


def _tells_apart(table: IntArray) -> bool:
    """Whether some column has enough predictions each way."""
    positives = np.count_nonzero(table, axis=0)
    return bool((np.minimum(positives, len(table) - positives) >= LEAST_EACH_WAY).any())


def _table(checkpoint: Checkpoint, tasks: list[int]) -> IntArray:
    """Stack these tasks' predictions: a row for each item, and for classes a column for each."""
    values = chain.from_iterable(checkpoint.predictions[task] for task in tasks)
    columns = 1 if checkpoint.spans else len(checkpoint.labels)
    return np.fromiter(values, np.int64).reshape(-1, columns)
