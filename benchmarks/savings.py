"""How often the measured F1 and saving are right, when the truth is known from a test set."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.corpora import NER, Corpora
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.evaluation.bootstrap import estimate
from labelthrift.evaluation.held_out import HeldOut
from labelthrift.evaluation.records import Estimate, Saving
from labelthrift.evaluation.saving import Evidence, Race, judge
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.selection.controls import control_order
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.replay import Replay
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.scores import Scorer
from labelthrift.simulation.splits import Labelled, Split
from labelthrift.training.state import Control

SHARE, LARGE_SAVING = 0.1, 0.4
# The run is a true project of that share up to this many controls. Later ones are labelled without
# the chosen work between them, which the saving would never look at.
SERVED_CONTROLS = 100
REACH = 1.6  # of chosen work, in multiples of the controls' time
ID_OF_LATER_CONTROLS = 10**6
HELD_OUT_RUN, HELD_OUT_PARTS = 300, 5


class Way(NamedTuple):
    strategy: str
    seeds: int
    controls: tuple[int, ...]
    with_f1: tuple[int, ...]


WAYS = {
    "`coverage`": Way("coverage", 7, (100, 400), (100, 400)),
    "`random`": Way("random", 7, (100, 400), ()),
}


@dataclass(frozen=True)
class Outcome:
    way: str
    controls: int
    evidence: Evidence
    true_saving: float
    f1: Estimate | None = None
    true_f1: tuple[float, ...] = ()

    @cached_property
    def saving(self) -> Saving:
        return judge(self.evidence)


def measure(corpora: Corpora) -> str:
    prepared = {name: corpus(corpora, name) for name in NER}
    runs = [
        delayed(kept)(f"saving {name} {way} {seed}", partial(run, *prepared[name], way, seed))
        for way in WAYS
        for seed in range(WAYS[way].seeds)
        for name in NER
    ]
    return table([each for found in Parallel(-1, max_nbytes=None)(runs) for each in found])


def corpus(corpora: Corpora, name: str) -> tuple[Scenario, Scorer]:
    """With its test file, and then a test set from the same source as its pool.

    They differ for JNLPBA, whose test file was drawn from other years and search terms.
    """
    scenario = corpora.ner(name)
    (split,) = scenario.splits
    if name != "jnlpba":
        return scenario, split.test
    whole = Labelled(split.pool.index, split.texts, split.gold)
    held_out = [task for task in split.gold if task // HELD_OUT_RUN % HELD_OUT_PARTS == 0]
    rest = whole.only(np.setdiff1d([*split.gold], held_out))
    own = Split.build(rest, whole.only(np.array(held_out)), split.pool.recipe, split.questions)
    tested = replace(own, test_features=split.test_features, test_gold=split.test_gold)
    return replace(scenario, splits=[tested]), own.test


def run(scenario: Scenario, same_source: Scorer, name: str, seed: int) -> list[Outcome]:
    (split,), way = scenario.splits, WAYS[name]
    work = ANNOTATORS[STANDARD].work(split, seed)
    order = control_order(split.pool.index.task_ids, seed)
    settings = replace(scenario.settings, strategy=way.strategy, seed=seed, control_share=SHARE)
    # Random order needs no model, so none is fitted.
    warm_up = len(order) if way.strategy == "random" else None
    replay = Replay(split, replace(settings, least_depth=150, warm_up=warm_up), work)
    outcomes = []
    for count in way.controls:
        controls = order[:count]
        needed = REACH * sum(map(replay.seconds_for, controls))
        while sum(map(replay.seconds_for, replay.done.keys() - controls)) < needed or (
            len(replay.state.controls) <= min(count, SERVED_CONTROLS)
        ):
            replay.label(max(20, len(replay.done) // 10))
        later = (
            replace(work[task], id=ID_OF_LATER_CONTROLS + task, submitted_at=replay.seconds)
            for task in controls
            if task not in replay.done
        )
        state = replace(replay.state, controls=dict.fromkeys(controls, Control(-1, served=True)))
        history = WorkLog(split.pool, [*replay.done.values(), *later], settings, state)
        outcome = Outcome(name, count, *savings_of(history, split.test))
        if count in way.with_f1:
            f1 = estimate(HeldOut(history, history.questions[0]).of_controls.sum(axis=1))
            model = history.questions[0].fit(history.rows)
            truth = tuple(each.f1(model) for each in (split.test, same_source))
            outcome = replace(outcome, f1=f1, true_f1=truth)
        outcomes.append(outcome)
    return outcomes


def table(outcomes: list[Outcome]) -> str:
    savings, f1s = [], []
    for name, count in ((key, size) for key, way in WAYS.items() for size in way.controls):
        runs = [each for each in outcomes if (each.way, each.controls) == (name, count)]
        ends = [(_number(each.saving.low), _number(each.saving.high)) for each in runs]
        held = sum(
            each.saving.hours is not None and low <= each.true_saving <= high
            for each, (low, high) in zip(runs, ends, strict=True)
        )
        large = [each for each in runs if each.true_saving >= LARGE_SAVING]
        savings.append(
            (
                *(name, count, len(runs), sum(it.saving.verdict == "saved" for it in runs)),
                f"{sum(it.saving.verdict == 'saved' for it in large)} of {len(large)}",
                held,
                _share(median(high - low if low > -np.inf else np.inf for low, high in ends)),
                _share(median(_number(each.saving.value) for each in runs)),
                _share(median(each.true_saving for each in runs)),
            )
        )
        if count in WAYS[name].with_f1:
            widths = [each.f1.high - each.f1.low for each in runs]
            holds = [[it.f1.low <= f1 <= it.f1.high for f1 in it.true_f1] for it in runs]
            error = fmean(each.f1.value - each.true_f1[1] for each in runs)
            figures = f"{fmean(widths):.3f}", f"{max(widths):.3f}", f"{error:+.3f}"
            f1s.append((name, count, len(runs), *np.sum(holds, axis=0), *figures))
    saving_columns = (
        "Claimed",
        f"Where it is {LARGE_SAVING:.0%} or more",
        "Interval holds",
        "Its width",
        "Measured",
        "True",
    )
    f1_columns = "Holds, test file", "Holds, same source", "Mean width", "Widest", "Mean error"
    return "\n\n".join(
        markdown((what, "Controls", "Runs", *columns), rows)
        for what, columns, rows in (("Saving", saving_columns, savings), ("F1", f1_columns, f1s))
    )


def savings_of(history: WorkLog, test: Scorer) -> tuple[Evidence, float]:
    """The truth is interpolated, so that it does not share the estimate's smoothing."""
    race = Race(history)
    at_random, chosen = race.models()
    goal = fmean(test.f1(model) for model in at_random)
    curve = np.maximum.accumulate([test.f1(model) for model in chosen])
    seconds = np.exp(np.interp(goal, curve, np.log(race.chosen_seconds), right=np.inf))
    return race.evidence(at_random, chosen), float(1 - seconds / race.random_seconds)


def _number(figure: float | None) -> float:
    return -np.inf if figure is None else figure


def _share(figure: float) -> str:
    return f"{figure:.0%}" if np.isfinite(figure) else "open"
