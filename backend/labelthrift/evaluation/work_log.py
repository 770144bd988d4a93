"""A project's labelled tasks in the order of work, with their time and their part in a measure."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from labelthrift.core.hashing import lots
from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, IntArray, Judgement
from labelthrift.features.pool import Pool
from labelthrift.features.time_features import as_blank
from labelthrift.learners.time_models import robust
from labelthrift.selection.controls import control_order, sample_of
from labelthrift.training.folds import folds_of
from labelthrift.training.questions import timings_of, training_sets_of
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState
from labelthrift.training.work import Work

# What holds for this many unlabelled tasks, drawn at random, is taken to hold for all.
SAMPLED_REST = 2000


class WorkLog:
    """`rows` are the labelled rows of the pool, in the order of work.

    Each is among the `sample` of controls, the work `prior` to `connect`, or the `chosen` work,
    unless it was labelled outside the queues.
    """

    def __init__(
        self,
        pool: Pool,
        annotations: list[Judgement],
        settings: RoundSettings,
        state: RoundState,
        beyond: int = 0,
    ) -> None:
        """Sort the labelled tasks by their part in a measure, and work out their seconds.

        The project has `beyond` more unlabelled tasks than the pool has.
        """
        self.pool = pool
        self.settings = settings
        # The model's opinion of rival answers must not choose the answers that it is scored on.
        annotations = [
            judgement if judgement.sureness is None else replace(judgement, sureness=None)
            for judgement in annotations
        ]
        self.skipped_tasks = [judgement.task_id for judgement in annotations if judgement.skipped]
        self.work = work = Work(pool, _with_corrections_apart(annotations))
        self.questions = training_sets_of(pool, work, settings, state)
        for question in self.questions:
            question.update_rates()
        # The test tasks are withheld from training, so they get a table of their own to score on.
        is_test = settings.test_tasks.hold(pool.index.task_ids[work.rows])
        tests = Work(
            pool,
            [replace(test, withheld=False) for test in compress(work.submitted, is_test)],
        )
        self.tests = training_sets_of(pool, tests, settings, state, like=work)
        self.test_rows = tests.labelled_rows
        self.timings = timings_of(pool, work, self.questions)
        # For each submitted annotation: the seconds that honest work on it takes, and that it took.
        _, self.honest_seconds = robust.clip(self.timings)
        recorded = work.column("lead_time", float)
        self.seconds = np.where(work.is_hasty, recorded, self.honest_seconds)
        # A correction's time is not known, and it is not that of labelling the task.
        self.seconds[[judgement.editor == judgement.annotator for judgement in work.submitted]] = 0
        self.task_seconds = np.bincount(work.rows, self.seconds, len(pool.index))

        began_at: dict[int, float] = {}
        # The places of the submitted judgements, in the order of work.
        self.in_order: IntArray = work.ids.argsort(kind="stable")
        for place in self.in_order:
            if work.submitted[place].trains:
                began_at.setdefault(int(work.rows[place]), work.submitted[place].submitted_at)
        # Divide the labelled rows into the controls, the prior work and the chosen work.
        self.rows = np.fromiter(began_at, dtype=np.int64)
        labelled = pool.index.task_ids[self.rows]
        is_control = np.isin(labelled, list(state.controls))
        first_draw = min((control.drawn_at for control in state.controls.values()), default=np.inf)
        # Allow a second, because we know Label Studio's clock only roughly.
        is_prior = np.fromiter(began_at.values(), dtype=np.float64) < first_draw + 1
        self.sample = self.rows[is_control]
        # With a lead, a model is scored against the lead's labels alone.
        is_right = work.is_by_lead[work.places(self.sample)] | (not settings.has_lead)
        # People keep some wrong suggestions, so such a control would flatter the model.
        aided = state.suggestions.aided(work.submitted)
        is_assisted = np.isin(work.ids[work.places(self.sample)], [*aided])
        self.is_left_blank = np.isin(pool.index.task_ids[work.rows], state.suggestions.left_blank)
        self.assisted_tests = int((is_test & work.is_assisted).sum())
        self.controls = self.sample[is_right & ~is_assisted]
        self.assisted_controls = self.sample[is_right & is_assisted]
        # Only some of the controls may be a sample, and only of some tasks, after an import.
        task_ids = pool.index.task_ids
        may_be_drawn = task_ids[~settings.test_tasks.hold(task_ids) & ~pool.is_earlier]
        finished = {
            judgement.task_id
            for judgement in annotations
            if judgement.by_lead or judgement.skipped or not settings.has_lead
        }
        sampled, self.last_sampled_task = sample_of(
            control_order(may_be_drawn, settings.seed),
            state.controls,
            scored=set(task_ids[self.controls].tolist()),
            waiting=set(may_be_drawn.tolist()) - finished,
        )
        self.is_sampled = np.isin(task_ids[self.controls], [*sampled])
        self.prior = self.rows[is_prior & ~is_control]
        is_outside = np.isin(labelled, state.outside)
        self.chosen = self.rows[~(is_prior | is_control | is_outside)]
        # No model picked these, so they are not the hardest tasks.
        is_random = np.isin(labelled, state.random_tasks)
        self.unpicked = self.rows[is_control | is_prior | is_outside | is_random]

        # A random sample stands for the unlabelled tasks.
        unlabelled = np.setdiff1d(np.flatnonzero(~pool.is_earlier), work.rows)
        self.unlabelled = len(unlabelled) + beyond
        by_lot = lots(pool.index.task_ids[unlabelled], settings.seed).argsort()
        self.rest = unlabelled[by_lot[:SAMPLED_REST]]

    def folds(self, count: int) -> IntArray:
        """Give each task of the pool a fold. Those of the controls are the first `count`.

        A whole text has no neighbours, so there the other work has folds of its own. With many
        classes, a model that missed a fold of that too would be much worse than ours.
        """
        originals = self.pool.index.originals
        controls = originals[[*self.controls, *self.assisted_controls]]
        is_apart = ~np.isin(originals, controls) & (self.settings.job is TaskType.CHOICES)
        return folds_of(self.pool, self.rows, count) + np.where(is_apart, count, 0)

    def trained_share(self, count: int) -> float:
        """The share of the work that trains each model which scores a fold of the controls."""
        # Each model misses one of the `count` folds that hold controls.
        return (
            1 - float((self.folds(count)[self.rows] < count).sum()) / max(len(self.rows), 1) / count
        )

    @cached_property
    def seconds_if_blank(self) -> FloatArray:
        """Each task's seconds without what suggestions saved, so that the order is judged alone."""
        if not self.work.is_assisted.any():
            return np.asarray(self.task_seconds, np.float64)
        model = robust.fit(self.timings)
        features = self.timings.features
        factors = model.seconds(as_blank(features)) / model.seconds(features)
        seconds = np.bincount(self.work.rows, self.seconds * factors, len(self.pool.index))
        return seconds.astype(np.float64)

    def seconds_of(self, rows: IntArray) -> float:
        """Add up the seconds that people spent on these rows of the pool."""
        return float(self.task_seconds[rows].sum())


def _with_corrections_apart(judgements: Iterable[Judgement]) -> Iterator[Judgement]:
    """Split a corrected annotation in two, so that its author is judged on what they had given."""
    for judgement in judgements:
        if judgement.editor and judgement.uncorrected:
            yield judgement.as_submitted
            yield replace(judgement, annotator=judgement.editor, lead_time=None, times=False)
        else:
            yield judgement
