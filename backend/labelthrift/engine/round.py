"""One round of active learning: learn, then rank. Live projects and simulations both run it.

`Round.learn` is the policy of refits. A large live project puts its full fits off for the seconds
that they take, and a job then runs that same method. So both come to the same models.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import TaskType
from labelthrift.core.thresholds import FEWEST_SCORED
from labelthrift.core.values import Answer, Judgement
from labelthrift.features.pool import Pool
from labelthrift.learners.inference import Fitted
from labelthrift.learners.protocol import Refit
from labelthrift.learners.time_models import robust
from labelthrift.learners.time_models.model import UNFITTED
from labelthrift.people.rates import TeamRates
from labelthrift.selection import controls
from labelthrift.selection.activity import Activity
from labelthrift.selection.checks import for_colleagues, for_leads
from labelthrift.selection.offers import offers_for
from labelthrift.selection.outside import noting_outside_work
from labelthrift.selection.planner import Planner
from labelthrift.selection.ranker import Ranker
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.selection.stop_set import watch
from labelthrift.strategies.registry import RANDOM
from labelthrift.suggestions.track_record import after_work
from labelthrift.training.late_labels import following_config
from labelthrift.training.questions import QuestionTrainingSet, timings_of, training_sets_of
from labelthrift.training.settings import Learned, RoundSettings, WarmUp
from labelthrift.training.state import CheckReason, RoundState
from labelthrift.training.work import TIME_FITS, Work

# A full fit of more labelled tokens takes seconds, for which annotators should not wait.
MOST_TOKENS_WITHOUT_DELAY = 40_000


def run_round(
    pool: Pool,
    annotations: Sequence[Judgement],
    settings: RoundSettings,
    state: RoundState,
    now: float,
    start: Sequence[Fitted] = (),
    recent: RecentScores | None = None,
) -> tuple[Learned, RoundState]:
    """Learn from the annotations and plan the next queues. `start` are the last models."""
    this_round = Round(pool, annotations, settings, state, now)
    learned = this_round.learn(start)
    return learned, this_round.rank(learned, recent)


class Round:
    """Learns from the work so far, and plans the next queues.

    Every annotation must be of a task in the pool.
    """

    def __init__(
        self,
        pool: Pool,
        annotations: Sequence[Judgement],
        settings: RoundSettings,
        state: RoundState,
        now: float,
        handed_over: Collection[int] = (),
        last_task: int = 0,
    ) -> None:
        """Bring the last round's state up to date with the work since.

        The model has labelled the tasks `handed_over`, so they are served only as controls.
        `last_task` is the project's highest task id, where the pool holds only some of its tasks.
        """
        self.last_task = int(pool.index.task_ids.max(initial=last_task))
        self.handed_over = handed_over
        self.pool = pool
        self.annotations = annotations
        self.settings = settings
        self.now = now
        self._is_as_published = settings.is_as_published(pool.recipe)
        self.labelled = {judgement.task_id for judgement in annotations if not judgement.skipped}
        classes = {
            question.key: following_config(
                state.classes.get(question.key), question, annotations, now
            )
            for question in settings.questions
        }
        task_ids = pool.index.task_ids
        joined_after = state.joined_after
        if joined_after is None:
            joined_after = max((judgement.id for judgement in annotations), default=0)
        self._is_withheld = settings.test_tasks.hold(task_ids) | pool.is_earlier
        self.activity = Activity(annotations, joined_after, task_ids[self._is_withheld].tolist())
        state = noting_outside_work(state, self.activity, int(task_ids.max(initial=0)))
        suggestions = after_work(state.suggestions, settings.questions, annotations)
        state = state.noting_random_tasks(self.labelled)
        self.state = replace(state, classes=classes, suggestions=suggestions)

    @cached_property
    def work(self) -> Work:
        return Work(self.pool, self.annotations)

    @cached_property
    def _training_sets(self) -> list[QuestionTrainingSet]:
        return training_sets_of(self.pool, self.work, self.settings, self.state)

    def learn_without_delay(self, last: Learned) -> Learned:
        """Learn as `learn` does, but put off a full fit that would be slow.

        Our models then build on the `last` ones however far they have drifted. The papers' CRF
        cannot do that, so it stays as it is. The papers' SVMs are always quick.
        """
        rows = self.pool.rows([*self.labelled, *(text.task_id for text in self.pool.earlier)])
        if self.pool.index.lengths[rows].sum() <= MOST_TOKENS_WITHOUT_DELAY:
            return self.learn(last.models)
        if not self._is_as_published:
            return self.learn(last.models, Refit.QUICK)
        return last if self.settings.job is TaskType.SPANS else self.learn(last.models)

    def learn(self, start: Sequence[Fitted] = (), refit: Refit = Refit.USUAL) -> Learned:
        """Fit the models and the time model. Ours build on the last models, which are `start`."""
        if self._is_as_published:
            refit = Refit.FULL
        work = self.work
        questions = self._training_sets
        models = list[Fitted]()
        warm_up = _warm_up(questions, work)
        rates = dict[str, TeamRates]()
        for training_set in questions:
            rates |= training_set.update_rates()
            # A question about marked spans can be put only once a model finds those spans.
            markers = training_set.question.marked_in
            has_spans = not markers or any(fitted.question.name in markers for fitted in models)
            has_evidence = any(facet.has_evidence for facet in training_set.facets)
            if has_spans and (warm_up.is_over or has_evidence):
                models += training_set.fit(work.labelled_rows, start, refit)
        times = UNFITTED
        if work.submitted and (models or not questions):
            times = TIME_FITS[self.settings.time_model](timings_of(self.pool, work, questions))
        elif len(self.pool.index) and not questions:  # variety per second needs seconds at once
            times = robust.prior(self.pool.time_features())
        return Learned(
            models=tuple(models),
            times=times,
            annotations=work.training,
            untimed=work.untimed,
            marks=sum(question.marks for question in questions),
            repairs=sum((question.repairs for question in questions), Counter()),
            warm_up=warm_up,
            classes={question.question.key: question.main.classes for question in questions},
            unknown_labels=tuple(
                sorted({label for question in questions for label in question.unknown_labels})
            ),
            rates=rates,
        )

    def rank(self, learned: Learned, recent: RecentScores | None = None) -> RoundState:
        """The next queues, controls and advice on stopping."""
        stopping = watch(self.pool, learned, self.labelled, self.settings.seed, self.state.stopping)
        classes = learned.classes or self.state.classes
        rates = self.state.rates if learned.rates is None else learned.rates
        ranked = self.with_queues(learned, recent)
        return replace(ranked, classes=classes, stopping=stopping, rates=rates)

    def with_queues(self, learned: Learned, recent: RecentScores | None = None) -> RoundState:
        """Plan the next queues, with their controls, checks and suggestions.

        A task that anybody has labelled or skipped is in none, unless it is a check.
        """
        pool = self.pool
        settings = self.settings
        state = self.state
        models = learned.models
        task_ids = pool.index.task_ids
        activity = self.activity
        order = controls.control_order(task_ids[~self._is_withheld], settings.seed)
        drawn, pending = controls.draw(
            order,
            state.controls,
            activity,
            settings.control_share,
            pool.needed(FEWEST_SCORED),
            self.now,
            self.last_task,
        )
        # Queues are drawn afresh when this fingerprint changes.
        plan = fingerprint(settings.of_the_order, not learned.can_order, pool.recipe.encoder)
        choosing = replace(learned, models=self._without_controls(models, recent))
        # An audit's tasks are served as checks, and handed-over ones only if they are controls.
        pending = [task for task in pending if task not in settings.audit]
        closed = {*self.handed_over, *settings.audit} - {*pending}
        ranker = Ranker(pool, activity, choosing, settings, state, closed, recent)
        checks = for_colleagues(activity, settings)
        queues, holds = Planner(
            previous=state,
            activity=activity,
            settings=settings,
            checks=checks,
            open_tasks=set(task_ids[ranker.is_open].tolist()),
            ranking=ranker,
            at_random=ranker.at_random,
            plan=plan,
            pool_version=fingerprint(
                task_ids.tobytes(), pool.index.text_hashes.tobytes(), pool.is_readable.tobytes()
            ),
            model_version=" ".join(fitted.model.trained_on for fitted in models),
            now=self.now,
        ).queues(pending)
        of_leads = for_leads(
            activity, settings, replace(state, controls=drawn), checks, pool.task_worth
        )
        for queue in of_leads.values():
            checks |= dict.fromkeys(queue.tasks, CheckReason.LEAD)
        spots = [task for task, reason in checks.items() if reason is CheckReason.SPOT]
        ranked = replace(
            state,
            queues=queues | of_leads,
            checks=checks,
            prefilled={
                task: self._prefilled(task)
                for task, reason in checks.items()
                if reason is CheckReason.MEND
            },
            # The unlabelled tasks of an audit are a random sample of what the model would be left.
            random_tasks=tuple(sorted({*state.random_tasks, *({*settings.audit} - self.labelled)})),
            holds=holds,
            controls=drawn,
            spot_checked=tuple(dict.fromkeys([*state.spot_checked, *spots])),
            joined_after=activity.joined_after,
            plan=plan,
            ranked_at=self.now,
            at_random=ranker.is_random,
        )
        table = self.work.table
        offers = offers_for(ranked, state, pool, activity, table, models, settings, order)
        return replace(ranked, suggestions=offers)

    def _prefilled(self, task: int) -> tuple[Answer, ...]:
        """Gather a task's labels, and those of the model's additions that clash with none."""
        marks = self.work.table[task].counting.marks
        # Any answers about the whole text can stand together, or the model would not add one.
        on_spans = [mark for mark in marks if mark.about]
        additions = (
            answer for answer in self.settings.mends[task] if not any(map(answer.rivals, on_spans))
        )
        return *marks, *additions

    def _without_controls(
        self, models: tuple[Fitted, ...], recent: RecentScores | None
    ) -> tuple[Fitted, ...]:
        """Replace each model of classes by one that has not learned the controls.

        A model is sure of the texts that resemble a control, so it would never choose them. A model
        that is later tested on that control would then find a hole in its examples just there,
        which costs seven points of F1 with many classes. Words recur too widely for spans to mind.
        """
        of_classes = {
            fitted.question.name for fitted in models if fitted.question.job is not TaskType.SPANS
        }
        if not of_classes or self._is_as_published or self.settings.strategy_name == RANDOM:
            return models
        rows = self.work.labelled_rows
        is_control = np.isin(self.pool.index.task_ids[rows], [*self.state.controls])
        if not is_control.any():
            return models
        last = recent.without_controls if recent else []
        fitted = []
        for training_set in self._training_sets:
            if training_set.question.name in of_classes:
                fitted += training_set.fit(rows[~is_control], last, Refit.USUAL)
        if recent:
            recent.without_controls = fitted
        by_key = {model.question.key: model for model in fitted}
        return tuple(by_key.get(model.question.key, model) for model in models)


def _warm_up(questions: Sequence[QuestionTrainingSet], work: Work) -> WarmUp:
    """Say how far the warm-up is, in which tasks are served without a model's advice.

    It follows the first question. Where enough tasks are labelled but too few answer that question,
    the warm-up ends once any other question's has.
    """
    if not questions:
        return WarmUp(0, 0, is_over=True)
    first, *others = (question.main.warm_up for question in questions)
    is_seldom_answered = len(work.labelled_rows) >= first.needed > first.done
    is_over = first.is_over or (is_seldom_answered and any(other.is_over for other in others))
    return replace(first, is_over=is_over)
