"""What a project gets by default, with the encoder's gain and the order's gain apart."""

from dataclasses import replace
from functools import lru_cache, partial
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.corpora import NER, Corpora
from benchmarks.kept import SOURCE_OF_VECTORS, kept
from benchmarks.tables import DOCS, markdown
from labelthrift.core.questions import TaskType
from labelthrift.encoders.files import pin
from labelthrift.offline.files.dataset import Dataset
from labelthrift.offline.files.reader import read_dataset
from labelthrift.offline.simulation import plots, replay
from labelthrift.offline.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.offline.simulation.curves import Curve, alcs, sampled, time_saved
from labelthrift.offline.simulation.encoding import TextEncoding
from labelthrift.offline.simulation.replay import Pace, Run
from labelthrift.offline.simulation.scenario import Scenario, Setup

SEEDS, MINUTES = 6, 120
PLAIN = "Xenova/all-MiniLM-L6-v2"
SPAN_CASES = [
    *((name, PLAIN) for name in ("wikigold", "politics", "wnut17", *NER)),
    ("wikigold", "FacebookAI/roberta-base"),
    ("portuguese", "distilbert/distilbert-base-multilingual-cased"),
]
# With each one's minutes and batch.
CLASS_CASES = {"banking77": (60, 20), "ohsumed": (1200, 50), "typing": (400, 50), "aimed": (80, 20)}


def datasets(corpora: Corpora, name: str) -> tuple[Dataset, Dataset | None]:
    def read(path: str, job: TaskType | None = None) -> Dataset:
        return read_dataset(corpora.folder / path, job)

    if name == "aimed":
        return read("aimed/aimed.jsonl"), None
    if name == "banking77":
        return read("banking77/train.csv"), read("banking77/test.csv")
    if name == "ohsumed":  # a part, since all of it takes most of an hour to encode
        return _every(2, read("ohsumed/train.jsonl")), _every(8, read("ohsumed/test.jsonl"))
    folder, job = ("jnlpba", TaskType.TYPING) if name == "typing" else (name, TaskType.SPANS)
    return read(f"ner/{folder}/train.conll", job), read(f"ner/{folder}/test.conll", job)


def setup_of(name: str) -> Setup:
    return Setup(whole_tasks=True, language="pt" if name == "portuguese" else "en")


@lru_cache(maxsize=1)
def scenario_of(corpora: Corpora, name: str, encoder: str | None) -> Scenario:
    return scenario_with(name, *datasets(corpora, name), setup_of(name), encoder)


def scenario_with(
    name: str, train: Dataset, test: Dataset | None, setup: Setup, encoder: str | None = PLAIN
) -> Scenario:
    """The vectors are kept under the corpus's name, so a part of it need not be encoded again."""

    def built(known: dict) -> Scenario:
        encoding = encoder and TextEncoding(pin(encoder), lambda *_: None, known)
        return Scenario.build(train, test, setup, encoding)

    def vectors() -> dict:
        built(known := {})
        return known

    return built(kept(f"vectors {name} {encoder}", vectors, SOURCE_OF_VECTORS) if encoder else {})


def runs_of(corpora: Corpora, name: str, encoder: str | None, strategy: str) -> list[Run]:
    minutes, batch = CLASS_CASES.get(name, (MINUTES, 20))

    def one(seed: int) -> Run:
        scenario = scenario_of(corpora, name, encoder)
        (fold,) = scenario.folds_of(seed)
        split, settings = (
            scenario.splits[fold],
            replace(scenario.settings, strategy=strategy, seed=seed),
        )
        work = ANNOTATORS[STANDARD].work(split, seed)
        return replay.run(split, fold, settings, work, Pace(batch, seconds=60 * minutes))

    return [
        kept(f"run {name} {encoder} {strategy} {seed}", partial(one, seed)) for seed in range(SEEDS)
    ]


def headline(corpora: Corpora) -> str:
    baseline, default = (
        [run.curve for run in runs_of(corpora, "wikigold", *arm)]
        for arm in ((None, "random"), (PLAIN, "coverage"))
    )
    return (
        f"On wikigold, the baseline reaches an F1 of {_final(baseline):.3f} in {MINUTES} minutes. "
        f"The default takes {_minutes_to(_final(baseline), default)} minutes for that, and ends at "
        f"{_final(default):.3f}."
    )


def spans(corpora: Corpora) -> str:
    figure, rows = Figure(figsize=(12, 6), layout="constrained"), []
    for axes, (name, encoder) in zip(figure.subplots(2, 4).flat, SPAN_CASES, strict=True):
        arms = _arms(corpora, name, encoder, ("random", "coverage"))
        baseline, _, at_random, default = arms.values()
        goal, short_name = _final(baseline), encoder.partition("/")[2]
        rows.append(
            (
                *(name, short_name, *(f"{_final(curves):.3f}" for curves in arms.values())),
                *(_minutes_to(goal, curves) for curves in (at_random, default)),
                _saved(default, at_random, MINUTES),
            )
        )
        _draw(axes, f"{name}\n{short_name}", arms)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    (DOCS / "defaults.svg").write_text(plots.svg(figure), encoding="utf-8")
    f1s = "F1, baseline", "`coverage` alone", "Encoder alone", "**Default**"
    minutes = "Minutes, encoder alone", "**Minutes, default**", "Saved by the order"
    return markdown(("Corpus", "Encoder", *f1s, *minutes), rows)


def classes(corpora: Corpora) -> str:
    rows = []
    for name, (minutes, _) in CLASS_CASES.items():
        arms = {
            (encoder, strategy): [run.curve for run in runs_of(corpora, name, encoder, strategy)]
            for encoder, strategy in (
                *((None, each) for each in ("random", "closest-init-pa")),
                *((PLAIN, each) for each in ("random", "closest-init-pa", "coverage")),
            )
        }
        for place, ((encoder, strategy), curves) in enumerate(arms.items()):
            by_labels = sampled(curves, np.array([100, 400]), "labels").mean(axis=0)
            rows.append(
                (
                    *("" if place else f"{name}, {minutes:,} min", "MiniLM" if encoder else "none"),
                    *(
                        f"`{strategy}`",
                        f"{alcs(curves, 60 * minutes).mean():.3f}",
                        f"{_final(curves):.3f}",
                    ),
                    ""
                    if strategy == "random"
                    else _saved(curves, arms[encoder, "random"], minutes),
                    "{:.3f} / {:.3f}".format(*by_labels) if name == "banking77" else "",
                )
            )
    columns = "Encoder", "Strategy", "ALC", "Final F1", "Saved by the order", "At 100 / 400 labels"
    return markdown(("", *columns), rows)


def _arms(
    corpora: Corpora, name: str, encoder: str, strategies: tuple[str, ...]
) -> dict[str, list[Curve]]:
    return {
        f"{'encoder' if each else 'no encoder'}, {strategy}": [
            run.curve for run in runs_of(corpora, name, each, strategy)
        ]
        for each in (None, encoder)
        for strategy in strategies
    }


def _final(curves: list[Curve]) -> float:
    return fmean(curve[-1].f1 for curve in curves)


def _saved(curves: list[Curve], at_random: list[Curve], minutes: int) -> str:
    saved = time_saved(curves, at_random, 60 * minutes)
    return "not reached" if saved is None else f"{saved:.0%}"


def _minutes_to(goal: float, curves: list[Curve]) -> str:
    minutes = np.linspace(0, MINUTES, 10 * MINUTES + 1)
    reached = sampled(curves, 60 * minutes).mean(axis=0) >= goal
    return f"{minutes[reached.argmax()]:.0f}" if reached.any() else "not reached"


def _draw(axes: Axes, title: str, arms: dict[str, list[Curve]]) -> None:
    minutes = np.linspace(0, MINUTES, 61)
    for label, curves in arms.items():
        colour = "#777777" if label.startswith("no") else plots.PALETTE[0]
        style = "--" if label.endswith("random") else "-"
        axes.plot(
            minutes, sampled(curves, 60 * minutes).mean(axis=0), style, color=colour, label=label
        )
    axes.set(xlabel="Minutes", ylabel="F1", xlim=(0, MINUTES), ylim=(0, 0.85))
    axes.set_title(title, fontsize=10)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _every(step: int, dataset: Dataset) -> Dataset:
    texts = dict(list(dataset.texts.items())[::step])
    return Dataset(
        dataset.questions, texts, [it for it in dataset.annotations if it.task_id in texts]
    )
