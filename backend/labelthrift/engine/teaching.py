"""Pass on what a project's model knows, by having it label the rest of the pool.

The tasks that a strategy chooses suit our own model. Another model learns no more from them than
from random ones, unless it also gets our model's labels of the other tasks (Tsvigun et al. 2022).
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from labelthrift.core.hashing import lots
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, BoolArray, IntArray, Judgement
from labelthrift.engine.round import Round
from labelthrift.features.hints import NO_HINTS
from labelthrift.features.pool import Pool
from labelthrift.labels.hold_out import AIDED, HoldOut, hold_out
from labelthrift.labels.resolve import resolve
from labelthrift.learners.inference import Fitted, Predictions
from labelthrift.training.folds import groups_of
from labelthrift.training.late_labels import offered_to
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import Classes, RoundState
from labelthrift.training.work import Work

# The model labels unlabelled tasks of up to this many tokens in all.
MOST_TOKENS = 70_000

Answers = dict[int, tuple[Answer, ...]]  # to one question, by the task's id


def unlabelled_sample(pool: Pool, labelled: Collection[int], seed: int) -> IntArray:
    """The rows that the model is to label. Those that were encoded first are among them."""
    task_ids = pool.index.task_ids
    rows = np.flatnonzero(~np.isin(task_ids, [*labelled]) & ~pool.is_earlier)
    rows = rows[lots(task_ids[rows], seed).argsort()]
    return np.sort(rows[: pool.index.lengths[rows].cumsum().searchsorted(MOST_TOKENS) + 1])


class Teaching:
    """Provides the labels that another model learns from and is tested on.

    The *teacher* is the project's own model, which labels the tasks that people have not.
    """

    def __init__(
        self,
        pool: Pool,
        annotations: Sequence[Judgement],
        settings: RoundSettings,
        state: RoundState,
        holds_out: bool,
    ) -> None:
        """Set apart the work that may train a model, from the test tasks and their copies.

        If it `holds_out` some tasks to test on, nothing learns from those or their groups.
        """
        self.pool = pool
        self._settings = settings
        self._state = state
        work = Work(pool, annotations)
        self._table = {
            task: resolved for task, resolved in work.table.items() if resolved.is_usable
        }
        task_ids = pool.index.task_ids
        is_named = settings.test_tasks.hold(task_ids)
        copies = pool.index.copy_hashes
        self._is_hidden = np.isin(copies, copies[is_named]) | ~pool.is_readable
        self.held_out = self._tasks_to_test_on(is_named) if holds_out else HoldOut()
        self._is_hidden |= np.isin(copies, copies[pool.rows(self.held_out.hidden)])
        hidden = set(task_ids[self._is_hidden].tolist())
        self._work = [judgement for judgement in work.submitted if judgement.task_id not in hidden]
        self._earlier = tuple(text for text in pool.earlier if text.task_id not in hidden)

    @property
    def tests(self) -> list[Judgement]:
        """People's labels of the held-out tasks."""
        return [self._table[task].counting for task in sorted(self.held_out.tests)]

    @cached_property
    def teacher(self) -> tuple[Fitted, ...]:
        """The project's model, fitted afresh without the held-out tasks."""
        pool = replace(self.pool, earlier=self._earlier)
        # The round is never ranked or stored, so the time that it is given does not matter.
        return Round(pool, self._work, self._settings, self._state, now=0).learn().models

    def tests_of(self, question: Question) -> Answers:
        """Give people's answers to this question, in the held-out tasks that have them whole."""
        return self._whole_answers(self.tests, question)

    def exported_answers(self, question: Question) -> list[tuple[Answer, ...]]:
        """What an exported model would answer to each of `tests_of`."""
        tests = self.tests_of(question)
        tasks = self.pool.with_hints(NO_HINTS).select(self.pool.rows(tests))
        predicted = Predictions(self.teacher, tasks).answers() if tests else []
        return [_answers_to(question, answers) for answers in predicted]

    def labellings(self, question: Question) -> tuple[Answers, Answers]:
        """Give people's answers that count, and the teacher's where people have not answered."""
        table = resolve([*self._earlier, *self._work])
        counting = [resolved.counting for resolved in table.values() if resolved.is_usable]
        by_people = self._whole_answers(counting, question)
        unanswered = (work.task_id for work in counting if work.task_id not in by_people)
        tasks = self.pool.select(np.union1d(self._rest, self.pool.rows(unanswered)))
        by_teacher = {}
        for task, predicted in _predicted(self.teacher, tasks).items():
            answers = _answers_to(question, predicted)
            if question.is_asked(predicted, ()) and (answers or not question.exclusive):
                by_teacher[task] = answers
        return by_people, by_teacher

    def _whole_answers(self, annotations: Sequence[Judgement], question: Question) -> Answers:
        """Give the answers of those annotations that have answered the whole question."""
        return {
            work.task_id: _known_marks(work, question)
            for work in annotations
            if self._is_whole(work, question)
        }

    @cached_property
    def _rest(self) -> IntArray:
        """The rows of the unlabelled tasks that the model is to label, without hidden ones."""
        rows = unlabelled_sample(self.pool, self._table, self._settings.seed)
        return np.asarray(rows[~self._is_hidden[rows]])

    def _is_whole(self, annotation: Judgement, question: Question) -> bool:
        """Whether its author saw the question with all of its labels, and answered it."""
        classes = self._state.classes.get(question.key, Classes())
        was_offered = offered_to([annotation], question.labels, classes).all().item()
        if annotation.task_id < 0:  # a label that no earlier text has was not looked for
            was_offered = self._earlier_labels >= {*question.labels} or question.exclusive
        if not was_offered or annotation.unjudged:
            return False
        if question.job is not TaskType.CHOICES:
            return True
        is_answered = bool(_known_marks(annotation, question)) or not question.exclusive
        return is_answered and question.is_asked(annotation.marks, ())

    @cached_property
    def _earlier_labels(self) -> set[str]:
        return {mark.label for text in self.pool.earlier for mark in text.marks}

    def _tasks_to_test_on(self, is_named: BoolArray) -> HoldOut:
        """Choose the labelled tasks to hold out. `is_named` marks the project's test tasks."""
        pool = self.pool
        task_ids = pool.index.task_ids
        questions = self._settings.questions
        table = {
            task: resolved
            for task, resolved in self._table.items()
            if any(self._is_whole(resolved.counting, question) for question in questions)
        }
        groups = groups_of(pool, pool.rows(self._table))
        may_train = ~self._is_hidden & ~pool.is_earlier
        held_out = hold_out(
            table,
            dict(zip(task_ids[may_train].tolist(), groups[may_train].tolist(), strict=True)),
            named=table.keys() & task_ids[is_named & pool.is_readable].tolist(),
            controls=self._state.controls.keys(),
            aided=self._state.suggestions.aided([row.counting for row in self._table.values()]),
        )
        # Work that started from suggestions would flatter the model that made them.
        return HoldOut() if held_out.kind.endswith(AIDED) else held_out


def _predicted(models: Sequence[Fitted], tasks: Pool) -> dict[int, list[Answer]]:
    """Give the models' answers to all questions, by the task's id."""
    answers = Predictions(models, tasks).answers()
    return dict(zip(tasks.index.task_ids.tolist(), answers, strict=True))


def _answers_to(question: Question, answers: Sequence[Answer]) -> tuple[Answer, ...]:
    return tuple(answer for answer in answers if answer.question == question.name)


def _known_marks(annotation: Judgement, question: Question) -> tuple[Answer, ...]:
    """List an annotation's answers, without the labels that have left the config."""
    return tuple(
        sorted(mark for mark in question.marks_of(annotation) if mark.label in question.labels)
    )
