"""Run each strategy and random order on the same seeds, and sum up how they differ."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from math import ceil, isinf
from statistics import fmean
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.progress import OnProgress, unwatched
from labelthrift.core.values import FloatArray
from labelthrift.simulation.annotators import ANNOTATORS, RECORDED, STANDARD, Annotator
from labelthrift.simulation.curves import Curve, Point, alcs, paired_p, time_saved
from labelthrift.simulation.replay import Found, Pace, Replay, Run, played
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.simulation.team import Team
from labelthrift.strategies.registry import RANDOM
from labelthrift.suggestions.records import Suggest
from labelthrift.training.settings import RoundSettings

# This is the default budget.
USUAL_MINUTES = 120
# For long texts it grows until it buys this many tasks in random order.
FEWEST_TASKS = 300


@dataclass(frozen=True)
class Plan:
    strategies: Sequence[str]
    seeds: int
    pace: Pace
    annotator: str | None = None  # None for the recorded times, or else the standard annotator
    control_share: float = 0.0
    per_second: bool = False
    suggest: Suggest = Suggest.NONE

    def annotator_for(self, scenario: Scenario) -> Annotator:
        """The annotator that was asked for, or else the recorded one if the file has times."""
        if self.annotator == RECORDED and not scenario.timed:
            raise LabelthriftError(
                "The file has no lead times to replay, or too few. Leave out --annotator."
            )
        return ANNOTATORS[self.annotator or (RECORDED if scenario.timed else STANDARD)]

    def settings_for(self, scenario: Scenario) -> RoundSettings:
        """The scenario's settings for a round, with this plan's options."""
        return replace(
            scenario.settings,
            per_second=self.per_second,
            control_share=self.control_share,
            suggest=self.suggest,
        )


@dataclass(frozen=True)
class Summary:
    alc: float
    final_f1: float
    time_saved: float | None
    alc_range: tuple[float, float]
    wins: int  # runs with a higher ALC than the run in random order that shares their seed and fold
    p_value: float | None
    stops: int
    stop: Point | None  # the medians of the runs that stopped
    questions: dict[str, dict[str, float]]  # each one's `alc` and `final_f1`, if there are several
    focus: dict[str, Found]  # the means


@dataclass(frozen=True, eq=False)
class Comparison:
    scenario: Scenario
    plan: Plan
    annotator: Annotator
    runs: dict[str, list[Run]]  # random order first, and each list in the same order of seeds

    @cached_property
    def seconds(self) -> float:
        """The time that every run covers. ALC is the mean over it."""
        return min(run.seconds for runs in self.runs.values() for run in runs)

    def curves(self, strategy: str) -> list[Curve]:
        return [run.curve for run in self.runs[strategy]]

    def alcs(self, strategy: str) -> FloatArray:
        """The area under the learning curve of each of the strategy's runs."""
        return alcs(self.curves(strategy), self.seconds)

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {strategy: self._summary(strategy) for strategy in self.runs}

    def _summary(self, strategy: str) -> Summary:
        """Sum up one strategy's runs, and compare them with those in random order."""
        runs = self.runs[strategy]
        curves = self.curves(strategy)
        areas = self.alcs(strategy)
        random_areas = self.alcs(RANDOM)
        # Past the end of its shortest run, random order's mean would rise too slowly.
        covered = min(run.seconds for run in self.runs[RANDOM])
        stop = None
        if stops := [(run.stop.labels, run.stop.seconds, run.stop.f1) for run in runs if run.stop]:
            labels, seconds, f1 = np.median(stops, axis=0)
            stop = Point(round(labels), seconds, f1)
        questions = {}
        for name in runs[0].curve[-1].questions:
            alone = [
                [replace(point, f1=point.questions[name]) for point in curve] for curve in curves
            ]
            questions[name] = {
                "alc": alcs(alone, self.seconds).mean(),
                "final_f1": _final_f1(alone),
            }
        return Summary(
            alc=areas.mean(),
            final_f1=_final_f1(curves),
            time_saved=time_saved(curves, self.curves(RANDOM), covered),
            alc_range=(areas.min(), areas.max()),
            wins=int((areas > random_areas).sum()),
            p_value=paired_p(areas, random_areas),
            stops=len(stops),
            stop=stop,
            questions=questions,
            focus={
                label: Found(*np.mean([astuple(run.focus[label]) for run in runs], axis=0))
                for label in self.scenario.focus
            },
        )


def compare(scenario: Scenario, plan: Plan, progress: OnProgress = unwatched) -> Comparison:
    """Run every strategy with every seed.

    `progress` is told how many runs have finished, and how many there are.
    """
    annotator = plan.annotator_for(scenario)
    if isinf(plan.pace.seconds) and isinf(plan.pace.labels):
        budget = _usual_seconds(scenario.splits[0], annotator)
        plan = replace(plan, pace=replace(plan.pace, seconds=budget))
    settings = plan.settings_for(scenario)
    runs: dict[str, list[Run]] = {strategy: [] for strategy in (RANDOM, *plan.strategies)}
    jobs = [
        delayed(simulated)(
            scenario.splits[fold],
            fold,
            replace(settings, strategy=strategy, seed=seed),
            annotator,
            plan.pace,
        )
        for seed in range(plan.seeds)
        for fold in scenario.folds_of(seed)
        for strategy in runs
    ]
    for finished in in_parallel(jobs, progress):
        runs[finished.strategy].append(finished)
    if not any(run.selected for run in runs[RANDOM]):
        raise LabelthriftError("The budget ends before the first task is done. Raise --minutes.")
    return Comparison(scenario, plan, annotator, runs)


def in_parallel(jobs: Sequence[Any], progress: OnProgress) -> list[Any]:
    """Run these of joblib's jobs on all cores, and give their results in the same order."""
    progress(0, len(jobs))
    # Arrays as large as the vectors are shared by the workers, and smaller ones are copied.
    workers = Parallel(n_jobs=-1, return_as="generator", batch_size=1, max_nbytes="20M")
    results = []
    for finished in workers(jobs):
        results.append(finished)
        progress(len(results), len(jobs))
    return results


def simulated(
    split: Split, fold: int, settings: RoundSettings, annotator: Annotator, pace: Pace
) -> Run:
    """Run one strategy with one seed."""
    if settings.strategy == RANDOM:  # no model changes its order, so more rounds would only be slow
        pace = replace(pace, live=False)
    return played(
        replay_of(split, replace(settings, least_depth=pace.depth), annotator), fold, pace
    )


def replay_of(split: Split, settings: RoundSettings, annotator: Annotator) -> Replay:
    """Set up a replay of the split by this annotator, or by their team."""
    team = Team(annotator.team, split, settings.seed) if annotator.team else None
    return Replay(split, settings, annotator.work(split, settings.seed), team, annotator.habits)


def _usual_seconds(split: Split, annotator: Annotator) -> float:
    """The default budget: `USUAL_MINUTES`, or the time of `FEWEST_TASKS` if that is more."""
    work = annotator.work(split, seed=0).values()
    mean = fmean([annotation.lead_time or 0 for annotation in work] or [0])
    return 60.0 * max(USUAL_MINUTES, ceil(FEWEST_TASKS * mean / 60))


def _final_f1(curves: Sequence[Curve]) -> float:
    return fmean(curve[-1].f1 for curve in curves)
