"""Keep the scores of earlier rounds, so that a round need not score the whole pool again."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.pool import Pool
from labelthrift.features.sizes import BATCH_SIZE
from labelthrift.learners.inference import Fitted, Predictions

# This many tasks from the top of the last order are scored again, with at most this share of the
# pool's tokens. Only they can reach the head of a queue.
LEADERS = 500
LEADERS_SHARE = 0.05
# The other tasks take turns. All are scored again within a batch, or once the work has grown by
# this share if that comes sooner.
MOST_GROWTH = 0.1


class RecentScores:
    """Each token's uncertainty under each model of spans. It is only a cache."""

    def __init__(self) -> None:
        self.uncertainty: list[FloatArray] = []
        self.entities: list[FloatArray] = []  # as `Predictions.expected_entities` gives them
        self.without_controls: list[Fitted] = []  # the models of classes that made the last order
        self._pool: Pool | None = None
        self._questions: list[Question] = []
        self._labelled = 0
        self._next_row = 0
        self._leaders: list[IntArray] = []

    def refresh(self, pool: Pool, models: Sequence[Fitted], labelled: int) -> None:
        """Score the last leaders again, and the tasks whose turn it is.

        The models must be about all the pool's tokens. `labelled` counts the tasks so far.
        """
        questions = [fitted.question for fitted in models]
        size = len(pool.index)
        share_due = (labelled - self._labelled) / min(BATCH_SIZE, max(MOST_GROWTH * labelled, 1))
        # The old scores are of use only for the same pool and questions, and if not all are due.
        if pool is self._pool and questions == self._questions and 0 <= share_due < 1:
            turn = (self._next_row + np.arange(ceil(max(share_due, 1 / BATCH_SIZE) * size))) % size
            rows = np.unique(np.concatenate([turn, *self._leaders]))
            predicted = Predictions(models, pool.select(rows))
            tokens = np.isin(pool.item_rows, rows, kind="table")
            for place, entities in enumerate(predicted.expected_entities()):
                self.uncertainty[place][tokens] = predicted.posterior(models[place]).uncertainty
                self.entities[place][rows] = entities
            self._next_row += len(turn)
        else:
            predicted = Predictions(models, pool)
            self.uncertainty = [predicted.posterior(fitted).uncertainty for fitted in models]
            self.entities = predicted.expected_entities()
        self._pool = pool
        self._questions = questions
        self._labelled = labelled
        self._leaders = []

    def note_order(self, rows: IntArray, lengths: IntArray) -> None:
        """Note the leaders of one of the round's queues. `lengths` are those of all the tasks."""
        fitting = lengths[rows[:LEADERS]].cumsum().searchsorted(LEADERS_SHARE * lengths.sum())
        self._leaders.append(rows[: max(fitting, BATCH_SIZE)])
