"""What a queue gives on the SVM jobs: whole tasks, all classes at once, and controls.

    python -m benchmarks.whole_tasks DATA_FOLDER

The folder holds ohsumed/, aimed/ and ner/jnlpba/. The annotator is simulated.
"""

from itertools import repeat
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks.classified import Corpus, aimed_folds, annotate, jnlpba, ohsumed
from labelthrift.corpus.values import Job
from labelthrift.learning.asymmetry import BATCH
from labelthrift.learning.settings import RoundSettings

WAYS = {
    "random": {"strategy": "random"},
    "closest-init-pa": {},
    "with --per-second": {"per_second": True},
}
GRID_POINTS = 200


def one_seed(corpus: Corpus, tasks: int, seed: int) -> list[list[float]]:
    """For each way: F1 after these tasks, F1 at random order's time for them, and the ALC."""
    rows, seconds = [], None
    for way in WAYS.values():
        exclusive = corpus.job is Job.TYPING
        settings = RoundSettings(corpus.labels, corpus.job, exclusive, seed=seed, **way)
        curve = [(0, 0.0, 0.0)]
        for step in annotate(corpus, settings, repeat(BATCH)):
            curve.append((step.tasks, step.seconds, step.f1))
            if step.tasks >= tasks and step.seconds >= (seconds := seconds or step.seconds):
                break
        counts, times, f1 = np.transpose(curve)
        on_the_clock = np.interp(np.linspace(0, seconds, GRID_POINTS), times, f1)
        rows.append([np.interp(tasks, counts, f1), on_the_clock[-1], on_the_clock.mean()])
    return rows


def print_rows(name: str, corpora: list[Corpus], tasks: int, seeds: int) -> None:
    runs = np.array([one_seed(each, tasks, seed) for each in corpora for seed in range(seeds)])
    for place, way in enumerate(WAYS):
        cells = " | ".join(f"{value:.1f}" for value in runs[:, place].mean(axis=0))
        wins = f"{(runs[:, place, 2] > runs[:, 0, 2]).sum()} of {len(runs)}" if place else ""
        title = "" if place else f"{name}, {tasks:,} tasks"
        print(f"| {title} | {way} | {cells} | {wins} |", flush=True)


def main(data: Path, seeds: int = 3) -> None:
    threadpool_limits(1)
    print("| | order | F1 at equal tasks | F1 at equal time | ALC | runs with ALC above random |")
    print("|---|---|---|---|---|---|")
    print_rows("AIMed", aimed_folds(data), 200, seeds)
    print_rows("JNLPBA", [jnlpba(data)], 1000, seeds)
    print_rows("Ohsumed", [ohsumed(data)], 1200, seeds)


if __name__ == "__main__":
    typer.run(main)
