"""The five tables of the ClosestInitPA paper, with instances chosen one class at a time.

    python -m benchmarks.paper DATA_FOLDER

The folder holds ohsumed/, aimed/ and ner/jnlpba/. Labels are copied from the gold data.
"""

from itertools import chain, repeat
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks.classified import INTERACTS, Corpus, aimed_folds, annotate, jnlpba, ohsumed
from labelthrift.learning import asymmetry
from labelthrift.learning.settings import RoundSettings

SHARE = 0.2
OHSUMED_TOP_FIVE = ("C23", "C14", "C04", "C10", "C06")
JNLPBA_TYPES = ("protein", "DNA", "cell_type")


def one_run(corpus: Corpus, seed: int) -> list[float]:
    """F1 at random, when chosen and with all labels; then the labels and F1 at the stop."""
    size = len(corpus.items)
    initial, batch = asymmetry.initial_size(size), asymmetry.batch_size(size)
    budget = round(SHARE * size)
    settings = {"labels": corpus.labels, "job": corpus.job, "control_share": 0, "seed": seed}
    sizes = iter([initial, budget - initial, size])
    _, at_random, whole = annotate(corpus, RoundSettings(strategy="random", **settings), sizes)
    chosen = stop = None
    for step in annotate(corpus, RoundSettings(**settings), chain([initial], repeat(batch))):
        if step.tasks <= budget:
            chosen = step
        stop = stop or (step if step.stop_advised else None)
        if stop and step.tasks >= budget:
            break
    stop = stop or step
    return [at_random.f1, chosen.f1, whole.f1, stop.tasks, stop.f1]


def print_row(name: str, runs: list[list[float]]) -> None:
    at_random, chosen, whole, labels, stopped = np.mean(runs, axis=0)
    cells = f"{at_random:.2f} | {chosen:.2f} | {whole:.2f} | {labels:,.0f} | {stopped:.2f}"
    print(f"| {name} | {cells} |", flush=True)


def over_seeds(corpus: Corpus, labels: tuple[str, ...], seeds: int) -> list[list[float]]:
    classes = map(corpus.by_instance, labels)
    return [one_run(each, seed) for each in classes for seed in range(seeds)]


def main(data: Path, seeds: int = 3) -> None:
    threadpool_limits(1)
    print("| F1 | random, 20% | active, 20% | all labels | labels at the stop | F1 at the stop |")
    print("|---|---|---|---|---|---|")
    folds = [fold.by_instance(INTERACTS) for fold in aimed_folds(data)]
    runs = [one_run(fold, seed) for fold in folds for seed in range(seeds)]
    print_row(f"AIMed, {np.mean([len(fold.items) for fold in folds]):,.0f} pairs", runs)
    texts = ohsumed(data)
    print_row("Ohsumed, binary", over_seeds(texts.with_binary_features(), OHSUMED_TOP_FIVE, seeds))
    print_row("Ohsumed, TF-IDF", over_seeds(texts, OHSUMED_TOP_FIVE, seeds))
    mentions = jnlpba(data)
    for label in JNLPBA_TYPES:
        name = f"JNLPBA {label}, {len(mentions.pool.instances):,} spans"
        print_row(name, over_seeds(mentions, (label,), seeds))


if __name__ == "__main__":
    typer.run(main)
