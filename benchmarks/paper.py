"""The five tables of the ClosestInitPA paper, with instances chosen one class at a time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.corpora import Corpora
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.core.questions import TaskType
from labelthrift.simulation.replay import Replay
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.strategies.registry import PAPERS
from labelthrift.training import pa
from labelthrift.training.settings import RoundSettings

SHARE = 0.2
SEEDS = 3
OHSUMED_TOP_FIVE = ("C23", "C14", "C04", "C10", "C06")
COLUMNS = ("F1", "Random, 20%", "Active, 20%", "All labels", "Labels at the stop", "F1 at the stop")
PUBLISHED = {
    "Ohsumed top five": (49.99, 61.49, 65.75, 1204, 60.73),
    "AIMed": (48.33, 54.34, 57.54, 1562, 55.34),
    "GENIA protein": (86.78, 90.16, 90.28, 8720, 89.24),
    "GENIA DNA": (79.85, 82.06, 81.68, 7060, 82.29),
    "GENIA cell type": (84.01, 86.76, 86.08, 4200, 86.31),
}


def one_run(split: Split, settings: RoundSettings) -> list[float]:
    """F1 at random, when chosen and with all labels; then the labels and F1 at the stop."""
    size = len(split.gold)
    initial, batch = pa.initial_size(size), pa.batch_size(size)
    budget = round(SHARE * size)
    replay = Replay(split, replace(settings, strategy="random", least_depth=size), split.gold)
    replay.label(initial)
    replay.label(budget - initial)
    at_random = replay.point()
    replay.label(size)
    whole = replay.point()

    replay = Replay(split, replace(settings, least_depth=batch), split.gold)
    chosen = stop = None
    while replay.queue() and not (chosen and stop):
        replay.label(batch)
        if budget - batch < len(replay.done) <= budget:
            chosen = replay.point()
        if replay.state.stopping_of(replay.settings.questions[0]).advised and not stop:
            stop = replay.point()
    stop = stop or replay.point()
    return [100 * at_random.f1, 100 * chosen.f1, 100 * whole.f1, stop.labels, 100 * stop.f1]


def mean_of_runs(scenario: Scenario, labels: Iterable[str]) -> list[float]:
    runs = Parallel(n_jobs=-1, max_nbytes=None)(
        delayed(kept)(
            f"paper {each.questions[0].labels[0]} {each.recipe.binary} {split.fold} {seed}",
            partial(one_run, split, replace(each.settings, strategy=PAPERS, seed=seed)),
        )
        for each in map(scenario.only_label, labels)
        for split in each.splits
        for seed in range(SEEDS)
    )
    return np.mean(runs, axis=0).tolist()


def measure(corpora: Corpora) -> str:
    aimed, typing = corpora.aimed(), corpora.ner("jnlpba", TaskType.TYPING)
    ours = {
        "Ohsumed top five": {
            "the paper's features": mean_of_runs(corpora.ohsumed(binary=True), OHSUMED_TOP_FIVE),
            "default features": mean_of_runs(corpora.ohsumed(), OHSUMED_TOP_FIVE),
        },
        "AIMed": {"AIMed": mean_of_runs(aimed, aimed.questions[0].labels)},
        "GENIA protein": {"JNLPBA": mean_of_runs(typing, ["protein"])},
        "GENIA DNA": {"JNLPBA": mean_of_runs(typing, ["DNA"])},
        "GENIA cell type": {"JNLPBA": mean_of_runs(typing, ["cell_type"])},
    }
    rows = []
    for name, published in PUBLISHED.items():
        rows.append(_row(f"{name}, paper", published))
        rows += (_row(f"ours, {way}", figures) for way, figures in ours[name].items())
    return markdown(COLUMNS, rows)


def _row(name: str, figures: Iterable[float]) -> list[str]:
    *scores, labels, stopped = figures
    return [name, *(f"{score:.2f}" for score in scores), f"{labels:,.0f}", f"{stopped:.2f}"]
