"""How often the forecast and the promise of accuracy hold, on the default with its controls."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean, median

import numpy as np
from joblib import Parallel, delayed

from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN, SEEDS, scenario_of
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.engine.round import Round
from labelthrift.evaluation import team
from labelthrift.evaluation.forecast import Forecast, forecast
from labelthrift.evaluation.held_out import FOLDS, HeldOut
from labelthrift.evaluation.measure import with_rest
from labelthrift.evaluation.promise import MORE_CONTROLS, fewest_controls, next_calibration, promise
from labelthrift.evaluation.quality import on_controls
from labelthrift.evaluation.records import Calibration, Measurement
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.learners.inference import Predictions
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.replay import Replay
from labelthrift.training.state import DEFAULT_STREAM, Queue

FORECAST_CORPORA, FORECAST_LABELS = ("banking77", "ncbi-disease", "bc5cdr"), 1500
PROMISE_CORPORA, ACCURACY = ("banking77",), 0.95
# So many simulated projects look for a promise after each of so many controls.
PROJECTS = 400
LOOKS = 1000
# A batch is a tenth of the work so far, within these bounds. It can hold at most 20 controls.
LEAST_BATCH, MOST_BATCH = 20, 150


class Project(Replay):
    handed_over: frozenset[int] = frozenset()

    @classmethod
    def of(cls, scenario, seed: int) -> "Project":
        (split,) = scenario.splits
        settings = replace(scenario.settings, seed=seed, control_share=0.1, least_depth=MOST_BATCH)
        return cls(split, settings, ANNOTATORS[STANDARD].work(split, seed))

    def run_round(self, keep_queue: bool = False) -> None:
        served = tuple(task for task in self.state.queued if task in self.done)
        state = replace(self.state, queues={DEFAULT_STREAM: Queue(served)})
        work = list(self.done.values())
        own = Round(self.split.pool, work, self.settings, state, self.seconds, self.handed_over)
        learned = own.learn(self.models)
        self.state, self.models = own.with_queues(learned, self.scores), learned.models

    def step(self, up_to: int = 10**9) -> None:
        size = np.clip(len(self.done) // 10, LEAST_BATCH, MOST_BATCH)
        self.label(min(size, up_to - len(self.done)))

    def measured(self, with_curve: bool) -> Measurement:
        log = WorkLog(self.split.pool, list(self.done.values()), self.settings, self.state)
        held_out, seconds = HeldOut(log, log.questions[0]), team.task_seconds(log)
        figures = Measurement(
            measured_at=self.seconds,
            curve=on_controls(held_out, with_curve)[0],
            hours_left=seconds[log.rest].mean() * log.unlabelled / 3600,
            unlabelled=log.unlabelled,
            trained_share=log.trained_share(FOLDS),
        )
        return with_rest(figures, [held_out], seconds)


@dataclass(frozen=True)
class Finish:
    accuracy: float | None  # of the model's tasks, against the gold labels
    spared: float  # the share of the pool
    hours: float
    all_hours: float  # of labelling everything


def forecasts(corpora: Corpora) -> str:
    rows = []
    for name in FORECAST_CORPORA:
        found = _each_seed(corpora, name, _forecast_run)
        runs = [(forecast(*it[:2]), *it[2:4]) for it in found]
        ranges = [found for found, *_ in runs if found.verdict == "range"]
        highs = [np.inf if each.high is None else each.high for each in ranges]
        rows.append(
            (
                *(
                    name,
                    f"{fmean(it[2] for it in runs):.1f}",
                    f"{median(it[1] for it in runs):.1f}",
                ),
                *(len(ranges), sum(_holds(*each[:2]) for each in runs)),
                f"{median(each.low for each in ranges):.1f}" if ranges else "",
                f"{median(highs):.1f}".replace("inf", "past the pool") if ranges else "",
            )
        )
    columns = "Hours so far", "True further hours", "Ranges given", "Hold", "Low end", "High end"
    return markdown((f"Medians of {SEEDS} runs", *columns), rows)


def ranges_that_hold(scenario, seeds: int) -> str:
    runs = [_forecast_run(scenario, seed) for seed in range(seeds)]
    found = [(forecast(figures, goal), hours) for figures, goal, hours, *_ in runs]
    given = sum(each.verdict == "range" for each, _ in found)
    return f"{sum(_holds(*each) for each in found)} of {given}"


def repeated_looks(_: Corpora) -> str:
    """Each frozen model errs at the same rate, on other tasks and whatever its confidence."""
    rows = []
    for accuracy in (0.94, 0.949, 0.97, 0.99):
        chance = np.random.default_rng(0)
        firsts = [*filter(None, (_first_promise(accuracy, chance) for _ in range(PROJECTS)))]
        when = f"{median(firsts):.0f}" if firsts else ""
        rows.append((f"{accuracy:.1%}", f"{len(firsts) / PROJECTS:.1%}", when))
    return markdown(("True accuracy", "Projects ever promised 95%", "After controls, median"), rows)


def _first_promise(accuracy: float, chance: np.random.Generator) -> int | None:
    last = Measurement()
    for controls in range(1, LOOKS + 1):
        wrong = np.flatnonzero(chance.random(controls) > accuracy)
        known = Calibration(tuple(range(controls, 0, -1)), tuple(wrong.tolist()))
        new = Measurement(measured_at=controls, calibration=known)
        last = replace(new, calibration=next_calibration(last, new, ACCURACY))
        if last.calibration.frozen_at == controls and promise(last, ACCURACY).controls:
            return controls
    return None


def promises(corpora: Corpora) -> str:
    rows = []
    for name in PROMISE_CORPORA:
        runs = _each_seed(corpora, name, _promise_run)
        reached = [each.accuracy for each in runs if each.accuracy is not None]
        hours, whole = fmean(it.hours for it in runs), fmean(it.all_hours for it in runs)
        rows.append(
            (
                *(name, f"{sum(it >= ACCURACY for it in reached)} of {len(reached)}"),
                f"{min(reached):.3f} to {max(reached):.3f}" if reached else "",
                f"{fmean(each.spared for each in runs):.0%}",
                f"{hours:.1f} of {whole:.1f} ({hours / whole:.0%})",
            )
        )
    return markdown(("", "Promise kept", "True accuracy", "Pool spared", "Hours in all"), rows)


def _each_seed(corpora: Corpora, name: str, run) -> list:
    scenario = scenario_of(corpora, name, PLAIN)
    jobs = (
        delayed(kept)(f"{run.__name__} {name} {seed}", partial(run, scenario, seed))
        for seed in range(SEEDS)
    )
    return Parallel(-1, max_nbytes="20M")(jobs)


def _forecast_run(scenario, seed: int) -> tuple:
    """What was known at a third, the last F1, the hours from there to it, and those before."""
    project, points = Project.of(scenario, seed), []
    while len(project.done) < FORECAST_LABELS // 3:
        project.step(FORECAST_LABELS // 3)
    figures, points = project.measured(with_curve=True), [project.point()]
    while len(project.done) < FORECAST_LABELS:
        project.step(FORECAST_LABELS)
        points.append(project.point())
    goal = points[-1].f1
    reached = next(each for each in points if each.f1 >= goal)
    hours = (reached.seconds - points[0].seconds) / 3600, points[0].seconds / 3600
    return figures, goal, *hours


def _holds(found: Forecast, hours: float) -> bool:
    return found.verdict == "range" and found.low <= hours <= (found.high or np.inf)


def _promise_run(scenario, seed: int) -> Finish:
    """The manager asks from the start, and people work until the queue is empty."""
    project, answers, last = Project.of(scenario, seed), {}, Measurement()
    pool, (question,) = project.split.pool, project.settings.questions
    while project.queue():
        project.step()
        due = max(fewest_controls(ACCURACY), MORE_CONTROLS * len(last.calibration.confidences))
        if len(project.state.controls.keys() & project.done.keys()) < due:
            continue
        new = project.measured(False)
        last = replace(new, calibration=next_calibration(last, new, ACCURACY))
        answers, project.handed_over = {}, frozenset()
        if (least := promise(last, ACCURACY).confidence) is not None:
            predicted = Predictions(project.models, pool)
            found = pool.index.task_ids.tolist(), predicted.answers(), predicted.confidence()
            answers = {task: set(own) for task, own, it in zip(*found, strict=True) if it >= least}
            project.handed_over = frozenset(answers.keys() - project.done.keys())
            project.run_round()
    rest = answers.keys() - project.done.keys()
    right = [answers[task] == question.marks_of(project.work[task]) for task in rest]
    hours = project.seconds / 3600, sum(map(project.seconds_for, project.work)) / 3600
    return Finish(fmean(right) if right else None, len(rest) / len(project.work), *hours)
