"""What a project gets by default, with the encoder's gain and the order's gain apart."""

from dataclasses import replace
from functools import lru_cache, partial
from statistics import fmean

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpora
from benchmarks.kept import SOURCE_OF_VECTORS, kept
from benchmarks.tables import markdown
from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.encoders.choice import choose_encoder
from labelthrift.encoders.encoder import load_encoder
from labelthrift.features.recipe import EncoderId
from labelthrift.files.dataset import Dataset
from labelthrift.files.reader import read_dataset
from labelthrift.options import ProjectOptions
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.comparison import simulated
from labelthrift.simulation.curves import Curve, alcs, sampled, time_saved
from labelthrift.simulation.replay import Pace, Run
from labelthrift.simulation.scenario import Scenario, Setup

SEEDS = 6
# Other simulated annotators only check that a result does not rest on the standard one.
FEWER_SEEDS = 3
MINUTES = 120
CONTROL_SHARE = ProjectOptions().control_share
# A small encoder, for the parts that are not about encoders.
PLAIN = "Xenova/all-MiniLM-L6-v2"
SPAN_CASES = ("wikigold", "politics", "wnut17", "bc5cdr", "ncbi-disease", "portuguese", "chinese")
LANGUAGES = {"portuguese": "pt", "chinese": "zh"}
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
    if name == "chinese":
        return read("ner/chinese/train.jsonl"), read("ner/chinese/test.jsonl")
    folder, job = ("jnlpba", TaskType.TYPING) if name == "typing" else (name, TaskType.SPANS)
    train, test = read(f"ner/{folder}/train.conll", job), read(f"ner/{folder}/test.conll", job)
    return train, test


def setup_of(name: str) -> Setup:
    return Setup(whole_tasks=True, language=LANGUAGES.get(name, "en"))


@lru_cache(maxsize=1)
def scenario_of(corpora: Corpora, name: str, encoder: str | None) -> Scenario:
    return scenario_with(name, *datasets(corpora, name), setup_of(name), encoder)


def scenario_with(
    name: str,
    train: Dataset,
    test: Dataset | None,
    setup: Setup,
    encoder: str | EncoderId | None = PLAIN,
) -> Scenario:
    """The vectors are kept under the corpus's name, so a part of it need not be encoded again."""
    if encoder is None:
        return Scenario.build(train, test, setup)
    if isinstance(encoder, str):
        encoder = choose_encoder(encoder, setup.language, train.job)

    def built(known: dict) -> Scenario:
        return Scenario.build(
            train, test, setup, partial(load_encoder(encoder, cpu_count()).added_to, known=known)
        )

    def vectors() -> dict:
        built(known := {})
        return known

    return built(kept(f"vectors {name} {fingerprint(encoder)}", vectors, SOURCE_OF_VECTORS))


def one_run(scenario: Scenario, strategy: str, annotator: str, pace: Pace, seed: int) -> Run:
    """With the share of controls that a project gets."""
    (split,) = scenario.splits_of(seed)
    settings = replace(scenario.settings, strategy=strategy, seed=seed, control_share=CONTROL_SHARE)
    with threadpool_limits(1):
        return simulated(split, settings, ANNOTATORS[annotator], pace)


def runs_of(
    corpora: Corpora, name: str, encoder: str | None, strategy: str, annotator: str = STANDARD
) -> list[Run]:
    minutes, batch = CLASS_CASES.get(name, (MINUTES, 20))

    def one(seed: int) -> Run:
        pace = Pace(batch, seconds=60 * minutes)
        return one_run(scenario_of(corpora, name, encoder), strategy, annotator, pace, seed)

    key = f"run {name} {encoder} {strategy} {annotator}"
    seeds = SEEDS if annotator == STANDARD else FEWER_SEEDS
    return [kept(f"{key} {seed}", partial(one, seed)) for seed in range(seeds)]


def curves_of(corpora: Corpora, name: str, *arm: str | None) -> list[Curve]:
    return [run.curve for run in runs_of(corpora, name, *arm)]


def span_row(corpora: Corpora, name: str) -> tuple[str, ...]:
    baseline = curves_of(corpora, name, None, "random")
    at_random = curves_of(corpora, name, AUTO, "random")
    default = curves_of(corpora, name, AUTO, "coverage")
    others = (curves_of(corpora, name, AUTO, it, "non-linear") for it in ("coverage", "random"))
    return (
        *(name, *(f"{_final(curves):.3f}" for curves in (baseline, at_random, default))),
        *(_minutes_to(_final(baseline), curves) for curves in (at_random, default)),
        *(_saved(default, at_random, MINUTES), _saved(*others, MINUTES)),
    )


def spans(corpora: Corpora) -> str:
    rows = [span_row(corpora, name) for name in SPAN_CASES]
    f1s = "F1, baseline", "Encoder alone", "**Default**"
    minutes = "Minutes, encoder alone", "**Minutes, default**"
    return markdown(("Corpus", *f1s, *minutes, "Saved by the order", "`non-linear`"), rows)


def classes(corpora: Corpora) -> str:
    rows = []
    for name, (minutes, _) in CLASS_CASES.items():
        arms = {
            (encoder, strategy): [run.curve for run in runs_of(corpora, name, encoder, strategy)]
            for encoder, strategy in (
                *((None, each) for each in ("random", "closest-init-pa")),
                *((AUTO, each) for each in ("random", "coverage")),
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


def _final(curves: list[Curve]) -> float:
    return fmean(curve[-1].f1 for curve in curves)


def _saved(curves: list[Curve], at_random: list[Curve], minutes: int) -> str:
    saved = time_saved(curves, at_random, 60 * minutes)
    return "not reached" if saved is None else f"{saved:.0%}"


def _minutes_to(goal: float, curves: list[Curve]) -> str:
    minutes = np.linspace(0, MINUTES, 10 * MINUTES + 1)
    reached = sampled(curves, 60 * minutes).mean(axis=0) >= goal
    return f"{minutes[reached.argmax()]:.0f}" if reached.any() else "not reached"


def _every(step: int, dataset: Dataset) -> Dataset:
    texts = dict(list(dataset.texts.items())[::step])
    return Dataset(
        dataset.questions, texts, [it for it in dataset.annotations if it.task_id in texts]
    )
