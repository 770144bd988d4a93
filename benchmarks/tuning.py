"""Try other encoders, or other values of a constant, on dev splits. No test file is scored.

python -m benchmarks.tuning DATA wikigold --encoder FacebookAI/roberta-base:4-8
python -m benchmarks.tuning DATA bc5cdr --vary engine.queues.units.LEFT_OF_WORD=0.1,0.2

A constant is set in the module that defines it, so one that is imported elsewhere is not reached.
"""

from ast import literal_eval
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Annotated
from unittest.mock import patch

import typer

from benchmarks import finishing
from benchmarks.corpora import Corpora
from benchmarks.defaults import CLASS_CASES, MINUTES, datasets, one_run, scenario_with, setup_of
from benchmarks.tables import markdown
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.encoders.pinning import pin
from labelthrift.files.dataset import Dataset
from labelthrift.simulation.annotators import STANDARD
from labelthrift.simulation.curves import alcs
from labelthrift.simulation.replay import Pace
from labelthrift.simulation.scenario import Scenario

# One part in this many of the training file is the dev split.
PARTS = 4


def dev_scenario(corpora: Corpora, name: str, encoder: str, most: int) -> Scenario:
    """Sentences stay in file order, so that few documents are in both parts."""
    whole = datasets(corpora, name)[0]
    tasks = list(whole.texts)
    if whole.job is TaskType.SPANS:
        pool, dev = tasks[: -len(tasks) // PARTS], tasks[-len(tasks) // PARTS :]
    else:  # such a file may be sorted by class
        pool, dev = [it for at, it in enumerate(tasks) if at % PARTS], tasks[::PARTS]
    parts = _thinned(whole, pool, most), _thinned(whole, dev, most // 2)
    own, _, layers = encoder.partition(":")
    chosen = replace(pin(own), layers=(*map(int, layers.split("-")),)) if layers else own
    return scenario_with(f"{name} dev {most}", *parts, setup_of(name), chosen)


def _thinned(whole: Dataset, tasks: list[int], most: int) -> Dataset:
    count = min(most, len(tasks))
    texts = {
        task: whole.texts[task] for at in range(count) for task in [tasks[at * len(tasks) // count]]
    }
    return Dataset(whole.questions, texts, [it for it in whole.annotations if it.task_id in texts])


def learning(scenario: Scenario, name: str, strategy: str, batch: int, seeds: int) -> str:
    """ALC, and the final F1."""
    seconds = 60 * CLASS_CASES.get(name, (MINUTES,))[0]
    run = partial(one_run, scenario, strategy, STANDARD, Pace(batch, seconds=seconds))
    curves = [run(seed).curve for seed in range(seeds)]
    return f"{alcs(curves, seconds).mean():.3f} / {fmean(it[-1].f1 for it in curves):.3f}"


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    corpus: list[str],
    encoder: Annotated[list[str], typer.Option(help="NAME, or NAME:FIRST-LAST layer.")] = [AUTO],  # noqa: B006
    vary: Annotated[list[str], typer.Option(help="MODULE.CONSTANT=VALUE,VALUE")] = [],  # noqa: B006
    forecast: Annotated[bool, typer.Option(help="Count the forecast's ranges that hold.")] = False,
    strategy: str = "coverage",
    batch: int = 20,
    seeds: int = 3,
    most: Annotated[int, typer.Option(help="Tasks in the pool.")] = 3000,
) -> None:
    corpora, cells = Corpora(data), {}
    constants = {key: values.split(",") for key, values in (each.split("=") for each in vary)}
    for name, own in product(corpus, encoder):
        scenario = dev_scenario(corpora, name, own, most)
        for values in product(*constants.values()):
            changes = [
                patch(f"labelthrift.{key}", literal_eval(value))
                for key, value in zip(constants, values, strict=True)
            ]
            for each in changes:
                each.start()
            if forecast:
                cell = finishing.ranges_that_hold(scenario, seeds)
            else:
                cell = learning(scenario, name, strategy, batch, seeds)
            patch.stopall()
            cells.setdefault((own, *values), []).append(cell)
            print(name, own, *values, cell, flush=True)
    columns = "Encoder", *(key.rpartition(".")[2] for key in constants), *corpus
    print(markdown(columns, ((*key, *row) for key, row in cells.items())))


if __name__ == "__main__":
    typer.run(main)
