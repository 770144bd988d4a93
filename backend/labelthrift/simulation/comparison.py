"""Run each strategy and random order on the same seeds, and sum up how they differ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle
from math import ceil, isinf
from statistics import fmean
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.progress import OnProgress, unwatched
from labelthrift.core.values import FloatArray
from labelthrift.simulation.annotators import ANNOTATORS, RECORDED, STANDARD, Annotator
from labelthrift.simulation.curves import Curve, Point, alcs, paired_p, time_saved
from labelthrift.simulation.replay import Pace, Replay, Run, played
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

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Plan:
    """Which strategies are run, how often, and by which annotator."""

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


@dataclass(frozen=True)
class Summary:
    """One strategy's runs, summed up. The fields are keys of `simulate --json`."""

    alc: float
    final_f1: float
    time_saved: float | None
    alc_range: tuple[float, float]
    wins: int  # runs with a higher ALC than the run in random order that shares their seed and fold
    p_value: float | None
    stops: int
    stop: Point | None  # the medians of the runs that stopped
    questions: dict[str, dict[str, float]]  # each one's `alc` and `final_f1`, if there are several
    focus: dict[str, dict[str, float]]  # each label's mean `examples` and `f1`


@dataclass(frozen=True, eq=False)
class Comparison:
    """The finished runs of every strategy, and the figures that compare them."""

    scenario: Scenario
    plan: Plan
    annotator: Annotator
    runs: dict[str, list[Run]]  # random order first, and each list in the same order of seeds
    whole: "Comparison | None" = None  # the same on whole documents, where these are passages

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
            focus={label: _means([run.focus[label] for run in runs]) for label in runs[0].focus},
        )


def compare(
    scenario: Scenario, plan: Plan, progress: OnProgress = unwatched, whole: Scenario | None = None
) -> Comparison:
    """Run every strategy with every seed.

    `progress` is told how many runs have finished, and how many there are. Any `whole`
    documents are run too, with the same budget.
    """
    annotator = plan.annotator_for(scenario)
    if isinf(plan.pace.seconds) and isinf(plan.pace.labels):
        budget = _usual_seconds(scenario.splits[0], annotator)
        plan = replace(plan, pace=replace(plan.pace, seconds=budget))
    runs = each_run(
        scenario, plan, partial(simulated, annotator=annotator, pace=plan.pace), progress
    )
    if not any(run.selected for run in runs[RANDOM]):
        raise LabelthriftError("The budget ends before the first task is done. Raise --minutes.")
    return Comparison(
        scenario, plan, annotator, runs, compare(whole, plan, progress) if whole else None
    )


def each_run(
    scenario: Scenario,
    plan: Plan,
    run: Callable[[Split, RoundSettings], Outcome],
    progress: OnProgress,
) -> dict[str, list[Outcome]]:
    """Call `run` for every seed and fold on all cores, and list its outcomes by the strategy."""
    settings = replace(
        scenario.settings,
        per_second=plan.per_second,
        control_share=plan.control_share,
        suggest=plan.suggest,
    )
    outcomes: dict[str, list[Outcome]] = {strategy: [] for strategy in (RANDOM, *plan.strategies)}
    jobs = [
        delayed(run)(split, replace(settings, strategy=strategy, seed=seed))
        for seed in range(plan.seeds)
        for split in scenario.splits_of(seed)
        for strategy in outcomes
    ]
    progress(0, len(jobs))
    # Arrays as large as the vectors are shared by the workers, and smaller ones are copied.
    workers = Parallel(n_jobs=-1, return_as="generator", batch_size=1, max_nbytes="20M")
    for done, (outcome, strategy) in enumerate(zip(workers(jobs), cycle(outcomes)), 1):
        outcomes[strategy].append(outcome)
        progress(done, len(jobs))
    return outcomes


def simulated(split: Split, settings: RoundSettings, annotator: Annotator, pace: Pace) -> Run:
    """Run one strategy with one seed."""
    if settings.strategy == RANDOM:  # no model changes its order, so more rounds would only be slow
        pace = replace(pace, live=False)
    return played(replay_of(split, replace(settings, least_depth=pace.depth), annotator), pace)


def replay_of(split: Split, settings: RoundSettings, annotator: Annotator) -> Replay:
    """Set up a replay of the split by this annotator, or by their team."""
    team = Team(annotator.team, split, settings.seed) if annotator.team else None
    return Replay(split, settings, annotator.work(split, settings.seed), team, annotator.habits)


def _usual_seconds(split: Split, annotator: Annotator) -> float:
    """The default budget: `USUAL_MINUTES`, or the time of `FEWEST_TASKS` if that is more."""
    mean = annotator.seconds_by_hand(split) / max(len(split.gold), 1)
    return 60.0 * max(USUAL_MINUTES, ceil(FEWEST_TASKS * mean / 60))


def _final_f1(curves: Sequence[Curve]) -> float:
    return fmean(curve[-1].f1 for curve in curves)


def _means(figures: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Average each of these figures over the runs."""
    return {name: fmean(of_run[name] for of_run in figures) for name in figures[0]}
