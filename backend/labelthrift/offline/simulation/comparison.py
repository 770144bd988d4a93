"""Run each strategy and random order on the same seeds, and sum up how they differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, isinf
from statistics import fmean, median

from joblib import Parallel, delayed

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import FloatArray
from labelthrift.engine.settings import RoundSettings
from labelthrift.engine.strategies.registry import RANDOM
from labelthrift.engine.suggestions.records import Suggest
from labelthrift.offline.simulation.annotators import ANNOTATORS, RECORDED, STANDARD, Annotator
from labelthrift.offline.simulation.curves import Curve, Point, alcs, paired_p, time_saved
from labelthrift.offline.simulation.replay import Found, Pace, Run, run
from labelthrift.offline.simulation.scenario import Scenario
from labelthrift.offline.simulation.splits import Split
from labelthrift.offline.simulation.team import Team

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


@dataclass(frozen=True)
class QuestionSummary:
    alc: float
    final_f1: float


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
    questions: dict[str, QuestionSummary]  # if there are several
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
        return min(each.seconds for runs in self.runs.values() for each in runs)

    def curves(self, strategy: str) -> list[Curve]:
        return [each.curve for each in self.runs[strategy]]

    def alcs(self, strategy: str) -> FloatArray:
        return alcs(self.curves(strategy), self.seconds)

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {strategy: self._summary(strategy) for strategy in self.runs}

    def _summary(self, strategy: str) -> Summary:
        own, at_random = self.alcs(strategy), self.alcs(RANDOM)
        # Past the end of its shortest run, random order's mean would rise too slowly.
        covered = min(each.seconds for each in self.runs[RANDOM])
        stops = [each.stop for each in self.runs[strategy] if each.stop]
        return Summary(
            alc=float(own.mean()),
            final_f1=fmean(curve[-1].f1 for curve in self.curves(strategy)),
            time_saved=time_saved(self.curves(strategy), self.curves(RANDOM), covered),
            alc_range=(float(own.min()), float(own.max())),
            wins=int((own > at_random).sum()),
            p_value=paired_p(own, at_random),
            stops=len(stops),
            stop=_median(stops) if stops else None,
            questions={
                each.name: self._of_question(strategy, each.name)
                for each in (self.scenario.questions if self.scenario.questions[1:] else ())
            },
            focus={label: self._of_label(strategy, label) for label in self.scenario.focus},
        )

    def _of_label(self, strategy: str, label: str) -> Found:
        found = [each.focus[label] for each in self.runs[strategy]]
        return Found(fmean(it.examples for it in found), fmean(it.f1 for it in found))

    def _of_question(self, strategy: str, name: str) -> QuestionSummary:
        curves = [[replace(at, f1=at.questions[name]) for at in it] for it in self.curves(strategy)]
        return QuestionSummary(
            float(alcs(curves, self.seconds).mean()), fmean(it[-1].f1 for it in curves)
        )


def compare(
    scenario: Scenario, plan: Plan, progress: Callable[[int, int], object] = lambda *_: None
) -> Comparison:
    """`progress` is told how many runs have finished, and how many there are."""
    if plan.annotator == RECORDED and not scenario.timed:
        raise LabelthriftError(
            "The file has no lead times to replay, or too few. Leave out --annotator."
        )
    annotator = ANNOTATORS[plan.annotator or (RECORDED if scenario.timed else STANDARD)]
    if isinf(plan.pace.seconds) and isinf(plan.pace.labels):
        budget = _usual_seconds(scenario.splits[0], annotator)
        plan = replace(plan, pace=replace(plan.pace, seconds=budget))
    settings = replace(
        scenario.settings,
        per_second=plan.per_second,
        control_share=plan.control_share,
        suggest=plan.suggest,
    )
    runs: dict[str, list[Run]] = {strategy: [] for strategy in (RANDOM, *plan.strategies)}
    jobs = [
        delayed(_run)(scenario.splits[fold], fold, each, annotator, plan.pace)
        for seed in range(plan.seeds)
        for fold in scenario.folds_of(seed)
        for each in (replace(settings, strategy=strategy, seed=seed) for strategy in runs)
    ]
    progress(0, len(jobs))
    # Arrays as large as the vectors are shared by the workers, and smaller ones are copied.
    workers = Parallel(n_jobs=-1, return_as="generator", batch_size=1, max_nbytes="20M")
    for count, finished in enumerate(workers(jobs), 1):
        runs[finished.strategy].append(finished)
        progress(count, len(jobs))
    if not any(each.selected for each in runs[RANDOM]):
        raise LabelthriftError("The budget ends before the first task is done. Raise --minutes.")
    return Comparison(scenario, plan, annotator, runs)


def _run(split: Split, fold: int, settings: RoundSettings, annotator: Annotator, pace: Pace) -> Run:
    if settings.strategy == RANDOM:  # no model changes its order, so more rounds would only be slow
        pace = replace(pace, live=False)
    team = Team(annotator.team, split, settings.seed) if annotator.team else None
    work = annotator.work(split, settings.seed)
    return run(split, fold, settings, work, pace, team=team, habits=annotator.habits)


def _usual_seconds(split: Split, annotator: Annotator) -> float:
    work = annotator.work(split, seed=0).values()
    mean = sum(each.lead_time or 0 for each in work) / max(len(work), 1)
    return 60.0 * max(USUAL_MINUTES, ceil(FEWEST_TASKS * mean / 60))


def _median(points: Sequence[Point]) -> Point:
    return Point(
        round(median(each.labels for each in points)),
        median(each.seconds for each in points),
        median(each.f1 for each in points),
    )
