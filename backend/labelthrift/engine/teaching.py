"""Pass on what a project's model knows, by having it label the rest of the pool.

The tasks that a strategy chooses suit our own model. Another model learns no more from them than
from random ones, unless it also gets our model's labels of the other tasks (Tsvigun et al. 2022).
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from operator import attrgetter

import numpy as np

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, IntArray, Judgement, Span, precedence
from labelthrift.engine.features.hints import NO_HINTS
from labelthrift.engine.inference import Fitted, Predictions
from labelthrift.engine.learners.protocol import Refit
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.controls import lots
from labelthrift.engine.queues.state import Classes, RoundState
from labelthrift.engine.round import Round
from labelthrift.engine.settings import RoundSettings
from labelthrift.engine.training.late_labels import offered_to

# The model labels unlabelled tasks of up to this many tokens in all.
MOST_TOKENS = 70_000
# With fewer tasks to test on, a model has no F1.
FEWEST_TESTS = 10
# With too few test tasks or controls, one in so many of the other labelled tasks is held out too.
HOLD_OUT_PARTS = 5
# People's labels give way to the model's where they are less likely than this to be all right.
LEAST_SURENESS = 0.5


@dataclass(frozen=True)
class HeldOutTasks:
    kind: str  # what they are, such as "controls"
    annotations: tuple[Judgement, ...] = ()


@dataclass(frozen=True)
class Labelling:
    task_id: int
    answers: tuple[Answer, ...]
    by_people: bool


def unlabelled_sample(pool: Pool, labelled: Collection[int], seed: int) -> IntArray:
    """The rows that the model is to label. Those that were encoded first are among them."""
    task_ids = pool.index.task_ids
    rows = np.flatnonzero(~np.isin(task_ids, [*labelled]) & ~pool.is_earlier)
    rows = rows[lots(task_ids[rows], seed).argsort()]
    return np.sort(rows[: pool.index.lengths[rows].cumsum().searchsorted(MOST_TOKENS) + 1])


class Teaching:
    def __init__(
        self,
        pool: Pool,
        annotations: Sequence[Judgement],
        settings: RoundSettings,
        state: RoundState,
        sureness: Mapping[int, float],
        holds_out: bool,
    ) -> None:
        """`sureness` is by annotation. If it `holds_out`, nothing learns from `held_out`."""
        self.pool, self._settings, self._state, self._sureness = pool, settings, state, sureness
        checked = Round(pool, annotations, settings, state, state.ranked_at).annotations
        self._submitted = [each for each in checked if not each.skipped]
        self.held_out = self._tasks_to_test_on() if holds_out else HeldOutTasks("")
        task_ids, copies = pool.index.task_ids, pool.index.copy_hashes
        is_test = settings.test_tasks.hold(task_ids)
        is_test[pool.rows(each.task_id for each in self.held_out.annotations)] = True
        self._is_hidden = np.isin(copies, copies[is_test]) | ~pool.is_readable
        hidden = set(task_ids[self._is_hidden].tolist())
        self._work = [it for it in self._submitted if it.trains and it.task_id not in hidden]
        self._earlier = tuple(each for each in pool.earlier if each.task_id not in hidden)

    @cached_property
    def teacher(self) -> tuple[Fitted, ...]:
        """The project's model, fitted afresh without the held-out tasks."""
        return self._fitted(self.pool, self._work, self._settings)

    @cached_property
    def standalone(self) -> tuple[Fitted, ...]:
        """The teacher, made to know by itself what it has from another model's predictions."""
        if not len(self.taught_rows):
            return self.teacher
        last = max((each.id for each in self._submitted), default=0)
        marking = {each.name for each in self._settings.questions if each.job is TaskType.SPANS}
        answers = self.answers(self.teacher, self.taught_rows)
        taught = [
            Judgement(
                id=last + number,
                task_id=task,
                annotator=0,
                spans=tuple(
                    Span(it.about[0][0], it.about[0][1], it.label, it.question)
                    for it in own
                    if it.question in marking
                ),
                lead_time=None,
                submitted_at=self._state.ranked_at,
                answers=tuple(each for each in own if each.question not in marking),
                confirmed=True,
            )
            for number, (task, own) in enumerate(answers.items(), 1)
        ]
        # No strategy waits for a random sample here, since these tasks are one.
        settings = replace(self._settings, strategy=None, warm_up=2)
        return self._fitted(self.pool.with_hints(NO_HINTS), [*self._work, *taught], settings)

    @cached_property
    def taught_rows(self) -> IntArray:
        """The unlabelled tasks on which `standalone` learns from another model's predictions."""
        return np.asarray(self._rest[self.pool.hints.covers(self.pool.index)[self._rest]])

    def answers(self, models: Sequence[Fitted], rows: IntArray) -> dict[int, list[Answer]]:
        tasks = self.pool.select(rows)
        found = Predictions(models, tasks).answers()
        return dict(zip(tasks.index.task_ids.tolist(), found, strict=True))

    def tests_of(self, question: Question) -> list[Labelling]:
        """People's labels of the held-out tasks."""
        whole = (each for each in self.held_out.annotations if self._is_whole(each, question))
        return [Labelling(each.task_id, _known_marks(each, question), True) for each in whole]

    def exported_answers(self, question: Question) -> list[tuple[Answer, ...]]:
        """What an exported model would answer to each of `tests_of`."""
        tests = self.tests_of(question)
        tasks = self.pool.with_hints(NO_HINTS).select(self.pool.rows(it.task_id for it in tests))
        found = Predictions(self.standalone, tasks).answers() if tests else []
        return [tuple(each for each in own if each.question == question.name) for own in found]

    def labellings(self, question: Question) -> list[Labelling]:
        """People's best labels, and the teacher's where those are lacking or probably wrong."""
        best = self._best([*self._earlier, *self._work])
        good = {
            task: each
            for task, each in best.items()
            if self._is_whole(each, question) and self._sureness_of(each) >= LEAST_SURENESS
        }
        rows = np.union1d(self._rest, self.pool.rows(best.keys() - good.keys()))
        by_model = [
            Labelling(task, tuple(it for it in own if it.question == question.name), False)
            for task, own in self.answers(self.teacher, rows).items()
            if question.is_asked(own, ())
        ]
        own = [Labelling(task, _known_marks(it, question), True) for task, it in good.items()]
        return own + [each for each in by_model if each.answers or not question.exclusive]

    @cached_property
    def _rest(self) -> IntArray:
        labelled = {each.task_id for each in self._submitted if each.trains}
        rows = unlabelled_sample(self.pool, labelled, self._settings.seed)
        return np.asarray(rows[~self._is_hidden[rows]])

    def _fitted(
        self, pool: Pool, work: Sequence[Judgement], settings: RoundSettings
    ) -> tuple[Fitted, ...]:
        this_round = Round(replace(pool, earlier=self._earlier), work, settings, self._state, 0)
        return this_round.learn(refit=Refit.FULL).models

    def _sureness_of(self, annotation: Judgement) -> float:
        is_certain = annotation.by_lead or annotation.confirmed or annotation.task_id < 0
        return 1.0 if is_certain else self._sureness.get(annotation.id, 1.0)

    def _best(self, annotations: Sequence[Judgement]) -> dict[int, Judgement]:
        """For each task: a lead's annotation, its ground truth, the likeliest, or the latest."""
        latest = {
            (it.task_id, it.annotator): it.id for it in sorted(annotations, key=attrgetter("id"))
        }

        def rank(each: Judgement) -> tuple[float, ...]:
            is_replaced = each.id != latest[each.task_id, each.annotator]
            return *precedence(each)[:2], -1 if is_replaced else self._sureness_of(each), each.id

        return dict(sorted({each.task_id: each for each in sorted(annotations, key=rank)}.items()))

    def _is_whole(self, annotation: Judgement, question: Question) -> bool:
        """Whether its author saw the question with all of its labels, and answered it."""
        known = self._state.classes.get(question.key, Classes())
        was_offered = offered_to([annotation], question.labels, known).all().item()
        if annotation.task_id < 0:  # a label that no earlier text has was not looked for
            was_offered = self._earlier_labels >= {*question.labels} or question.exclusive
        is_answered = _known_marks(annotation, question) or not (
            question.exclusive and question.job is TaskType.CHOICES
        )
        is_asked = question.job is not TaskType.CHOICES or question.is_asked(annotation.marks, ())
        return bool(was_offered and is_answered and is_asked and not annotation.unjudged)

    @cached_property
    def _earlier_labels(self) -> set[str]:
        return {mark.label for each in self.pool.earlier for mark in each.marks}

    def _tasks_to_test_on(self) -> HeldOutTasks:
        """Work that started from suggestions would flatter the model that made them."""
        rows = self.pool.rows(each.task_id for each in self._submitted)
        usable = [
            each
            for each, is_readable in zip(self._submitted, self.pool.is_readable[rows], strict=True)
            if is_readable and not each.unread
            if any(self._is_whole(each, question) for question in self._settings.questions)
        ]
        is_test = self._settings.test_tasks.hold(np.array([it.task_id for it in usable], np.int64))
        tests = [*self._best([*compress(usable, is_test)]).values()]
        aided = self._state.suggestions.aided(usable)
        best = self._best([each for each in compress(usable, ~is_test) if each.trains])
        blank = [each for each in best.values() if each.id not in aided]
        controls = [each for each in blank if each.task_id in self._state.controls]
        leads = [each for each in controls if each.by_lead]
        for kind, own in (("test tasks", tests), ("controls", leads), ("controls", controls)):
            if len(own) >= FEWEST_TESTS:
                return HeldOutTasks(kind, (*own,))
        others = [each for each in blank if each.task_id not in self._state.controls]
        part = others[HOLD_OUT_PARTS - 1 :: HOLD_OUT_PARTS]
        return HeldOutTasks("labelled tasks", (*tests, *controls, *part))


def _known_marks(annotation: Judgement, question: Question) -> tuple[Answer, ...]:
    """Without the labels that have left the config, which no model can give."""
    return tuple(sorted(it for it in question.marks_of(annotation) if it.label in question.labels))
