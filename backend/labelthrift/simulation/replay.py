"""Simulated annotators work through one pool, in the order that the live round gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from statistics import fmean

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.scores import f1_of
from labelthrift.core.values import Judgement
from labelthrift.engine.round import run_round
from labelthrift.evaluation.held_out import FEWEST_TO_JUDGE, is_guessing
from labelthrift.features.sizes import BATCH_SIZE
from labelthrift.learners.inference import Fitted
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.simulation.curves import Point
from labelthrift.simulation.reactions import STUDIED, Habits
from labelthrift.simulation.splits import Split
from labelthrift.simulation.team import Team
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState


@dataclass(frozen=True)
class Pace:
    """How often a replay runs a round, and the budget at which it ends."""

    batch: int = BATCH_SIZE
    live: bool = False  # a round per annotation, while the next task is already in hand
    seconds: float = inf
    labels: float = inf

    @property
    def depth(self) -> int:
        """How many tasks are labelled between two rounds."""
        return 1 if self.live else self.batch


@dataclass(frozen=True)
class Run:
    """What came of one strategy with one seed."""

    strategy: str
    seed: int
    fold: int
    selected: list[int]
    curve: list[Point]
    stop: Point | None
    seconds: float  # the whole budget, if it was the clock that ended the run
    past_warm_up: bool  # there was a model when its last task was labelled
    guessing: list[Question]  # those whose last model is no better than guessing
    focus: dict[str, dict[str, float]]  # what `Replay.found` says of each label in focus


class Replay:
    """A simulated project, in which annotators follow the queue and rounds learn from them."""

    def __init__(
        self,
        split: Split,
        settings: RoundSettings,
        work: Mapping[int, Judgement],
        team: Team | None = None,
        habits: Habits = STUDIED,
    ) -> None:
        """Run the first round.

        `work` is what is submitted for each task, or what a `team` starts from.
        """
        self.team = team
        self.habits = habits
        self.split = split
        self.settings = settings
        self.work = work
        self.state = RoundState()
        self.models: tuple[Fitted, ...] = ()
        self.scores = RecentScores()
        self.done: dict[int, Judgement] = {}
        self.annotations: list[Judgement] = []
        self.seconds = 0.0
        self.run_round()

    def queue(self) -> list[int]:
        """The tasks that are still to be served, the next one first."""
        return [task for task in self.state.queued if task not in self.done]

    def submit(self, task: int) -> None:
        """Have the task labelled, and move the clock on by the time that this takes."""
        self.seconds += self.seconds_for(task)
        number = len(self.annotations) + 1
        self.done[task] = replace(self._answer(task), id=number, submitted_at=self.seconds)
        self.annotations.append(self.done[task])

    def label(self, count: int) -> None:
        """Submit a batch, and then run a round."""
        for task in self.queue()[:count]:
            self.submit(task)
        self.run_round()

    def seconds_for(self, task: int) -> float:
        return self._answer(task).lead_time or 0.0

    def _answer(self, task: int) -> Judgement:
        """What would be submitted for the task now, given the team and any suggestions."""
        unaided = self.work[task]
        shown = self.state.shown_in(task)
        unaided = self.team.answer(unaided, self.done.values()) if self.team else unaided
        return (
            self.habits.react(unaided, shown, self.split, self.settings.seed) if shown else unaided
        )

    def run_round(self, keep_queue: bool = False) -> None:
        """Learn from the work so far, and rank the pool again.

        The old queue is dropped unless `keep_queue` is set, so that the new one is in exact order.
        """
        state = self.state if keep_queue else self.state.with_only_served(self.done.keys())
        learned, self.state = run_round(
            self.split.pool,
            self.annotations,
            self.settings,
            state,
            self.seconds,
            self.models,
            self.scores,
        )
        self.models = learned.models
        self.can_order = learned.can_order

    def guessing(self) -> list[Question]:
        """List the questions whose model does no better on the test than guessing."""
        test = self.split.test
        return [
            question
            for question, counts in zip(
                self.split.questions, test.match_counts(self.models), strict=True
            )
            if len(self.done) >= FEWEST_TO_JUDGE
            and is_guessing(question, counts, len(test.views[question.name].item_rows))
        ]

    def found(self, label: str) -> dict[str, float]:
        """Say how many `examples` of this label have been labelled, and its `f1` on the test."""
        test = self.split.test
        counts = test.match_counts(self.models)[:, np.array(test.labels) == label]
        examples = sum(mark.label == label for work in self.done.values() for mark in work.said)
        return {"examples": examples, "f1": float(f1_of(counts.sum(axis=(0, 1))))}

    def point(self) -> Point:
        """Score the models on the test, as the learning curve's next point."""
        test = self.split.test
        f1s = f1_of(test.match_counts(self.models).sum(axis=1)).tolist()
        by_question = dict(zip(test.views, f1s, strict=True)) if len(f1s) > 1 else {}
        return Point(len(self.done), self.seconds, fmean(f1s), by_question)


def played(replay: Replay, pace: Pace) -> Run:
    """Label until the next task would overrun the budget, and score the model on the way."""
    settings = replay.settings
    # A model that starts from the names of the labels has an F1 before any work.
    curve = [replay.point()] if replay.models else []
    stop = None
    out_of_time = past_warm_up = False
    batch = replay.queue()[: settings.least_depth]
    while batch:
        for task in batch:
            out_of_time = replay.seconds + replay.seconds_for(task) > pace.seconds
            if out_of_time or len(replay.done) >= pace.labels:
                break
            replay.submit(task)
            past_warm_up = replay.can_order
        # In a live project, the next task is already open while the round runs.
        in_hand = replay.queue()[:1]
        replay.run_round(keep_queue=pace.live)
        batch = in_hand if pace.live else replay.queue()[: settings.least_depth]
        if out_of_time or len(replay.done) >= pace.labels:
            batch = []
        stops_here = stop is None and all(
            replay.state.stopping_of(question).advised for question in settings.questions
        )
        is_due = len(replay.done) % pace.batch == 0 or stops_here or not batch
        # The curve gets no second point for the same number of labels.
        if is_due and not (curve and curve[-1].labels == len(replay.done)):
            curve.append(replay.point())
        if stops_here:
            stop = curve[-1]
    return Run(
        settings.strategy_name,
        settings.seed,
        replay.split.fold,
        list(replay.done),
        curve,
        stop,
        pace.seconds if out_of_time else replay.seconds,
        past_warm_up,
        replay.guessing(),
        {label: replay.found(label) for label in settings.focus},
    )
