"""What it would cost to bring all labels of a file to an F1: by hand, and in each order."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from math import inf, isinf
from statistics import median
from typing import Any

import numpy as np

from labelthrift.core.progress import OnProgress
from labelthrift.core.questions import in_text_order, marks_of
from labelthrift.core.scores import f1_of
from labelthrift.core.values import IntArray
from labelthrift.features.sizes import BATCH_SIZE
from labelthrift.findings import say
from labelthrift.labels.resolve import resolve
from labelthrift.learners.inference import Predictions
from labelthrift.simulation.annotators import Annotator
from labelthrift.simulation.comparison import Plan, each_run, replay_of
from labelthrift.simulation.replay import Replay
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.training.settings import RoundSettings

# A round comes after this share more work, and after at most so many tasks.
BATCH_SHARE = 0.1
LARGEST_BATCH = 120


def true_counts(replay: Replay) -> IntArray:
    """Match each task's labels against the file's: people's, or else those of the model now."""
    split = replay.split
    questions = split.questions
    labels = {
        task: marks_of(questions, row.counting) for task, row in resolve(replay.annotations).items()
    }
    rest = sorted(split.gold.keys() - labels.keys())
    predicted = Predictions(replay.models if rest else (), split.pool.select(split.pool.rows(rest)))
    for task, answers in zip(rest, predicted.answers(), strict=True):
        labels[task] = {*map(in_text_order, answers)}
    pairs = ((labels[task], marks_of(questions, gold)) for task, gold in split.gold.items())
    return np.array([(len(given & true), len(given), len(true)) for given, true in pairs])


def hours_to_goal(replay: Replay, goal: float, work_on: Callable[[], object]) -> float:
    """Have people `work_on` until all labels have this F1. It is infinite if they never do.

    Between two looks, the F1 is taken to rise evenly.
    """
    hours = [0.0]
    f1s = [float(f1_of(true_counts(replay).sum(axis=0)))]
    while f1s[-1] < goal:
        if not replay.queue():
            return inf
        work_on()
        hours.append(replay.seconds / 3600)
        f1s.append(float(f1_of(true_counts(replay).sum(axis=0))))
    return float(np.interp(goal, f1s[-2:], hours[-2:]))


def goal_cost(
    scenario: Scenario, plan: Plan, goal: float, progress: OnProgress, whole: Scenario | None = None
) -> dict[str, Any]:
    """Give the median hours of each strategy, or None where the goal is not reached."""
    (split,) = scenario.splits
    annotator = plan.annotator_for(scenario)
    runs = each_run(scenario, plan, partial(_one_run, annotator=annotator, goal=goal), progress)
    medians = {strategy: median(hours) for strategy, hours in runs.items()}
    return {
        "corpus_f1": goal,
        "tasks": len(split.gold),
        "annotator": annotator.description,
        "hours_by_hand": annotator.seconds_by_hand(split) / 3600,
        "hours": {name: None if isinf(hours) else hours for name, hours in medians.items()},
        "whole_documents": whole and goal_cost(whole, plan, goal, progress),
        "notes": [*scenario.warnings, *scenario.notes],
    }


def _one_run(split: Split, settings: RoundSettings, annotator: Annotator, goal: float) -> float:
    """Simulate one strategy with one seed, and give the hours that the goal took."""
    replay = replay_of(split, replace(settings, least_depth=LARGEST_BATCH), annotator)
    return hours_to_goal(
        replay, goal, lambda: replay.label(max(round(BATCH_SHARE * len(replay.done)), BATCH_SIZE))
    )


def goal_lines(cost: Mapping[str, Any]) -> Iterator[str]:
    """Word the result of `goal_cost` for a terminal."""
    if cost["whole_documents"]:
        yield from ("As whole documents:", *goal_lines(cost["whole_documents"]), "As passages:")
    yield say("goal-cost", **cost)
    for strategy, hours in cost["hours"].items():
        code = "goal-cost-unreached" if hours is None else "goal-cost-reached"
        yield say(code, strategy=strategy, hours=hours, share=(hours or 0) / cost["hours_by_hand"])
    yield say("goal-cost-method")
    yield from (f"Note: {note}" for note in cost["notes"])
