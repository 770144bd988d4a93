"""What earlier labels, terms and a focus add to the default."""

import random
from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
from joblib import Parallel, delayed

from benchmarks.corpora import Corpora
from benchmarks.defaults import SEEDS, datasets, scenario_with, setup_of
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.core.uploads import LabelledText, Upload
from labelthrift.files.dataset import Dataset
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.curves import alcs
from labelthrift.simulation.replay import Pace, Replay, Run, played

MINUTES, TERMS, EARLIER = 120, 200, 150
# One part in this many of each training file is kept out of the pool, to draw terms and texts from.
ELSEWHERE = 5
# The least frequent in each training file, with the minutes and the batch.
RAREST = {"wnut17": ("creative-work", 120, 20), "ohsumed": ("C03", 1200, 50)}


def terms_and_earlier(corpora: Corpora) -> str:
    rows = []
    for name in ("wikigold", "ncbi-disease", "bc5cdr"):
        train, test = datasets(corpora, name)
        pool, uploads = from_elsewhere(train)
        found = [runs(name, kind, pool, test, uploads=each) for kind, each in uploads.items()]
        own = [alcs([run.curve for run in each], 60 * MINUTES) for each in found]
        wins = (f"{it.mean():.3f} ({(it > own[0]).sum()} of {SEEDS})" for it in own[1:])
        rows.append((name, f"{own[0].mean():.3f}", *wins))
    return markdown(
        ("ALC (seeds ahead)", "Neither", f"{TERMS} terms", f"{EARLIER} sentences"), rows
    )


def focus(corpora: Corpora) -> str:
    rows = []
    for name, (label, minutes, batch) in RAREST.items():
        pace = Pace(batch, seconds=60 * minutes)
        for favoured in (False, True):
            files = datasets(corpora, name)
            found = runs(name, f"{label} {favoured}", *files, pace, favoured, focus=(label,))
            examples = fmean(run.focus[label]["examples"] for run in found)
            in_pool = sum(it.label == label for each in files[0].annotations for it in each.marks)
            f1s = [(run.focus[label]["f1"], run.curve[-1].f1) for run in found]
            rows.append(
                (
                    *("" if favoured else f"{name}, {minutes:,} min", f"`{label}`" * favoured),
                    f"{examples / minutes * 60:.2f}",
                    f"{examples:.0f} of {in_pool}",
                    *(f"{each:.3f}" for each in np.mean(f1s, axis=0)),
                )
            )
    return markdown(
        ("", "`--focus`", "Its examples an hour", "In all", "Its F1", "F1 of all labels"), rows
    )


def from_elsewhere(train: Dataset) -> tuple[Dataset, dict[str, tuple[Upload, ...]]]:
    """The pool without the file's first part, and the uploads that are drawn from that part."""
    gold, chance = list(train.gold.values()), random.Random(0)
    others, own = gold[: len(gold) // ELSEWHERE], gold[len(gold) // ELSEWHERE :]
    texts = [LabelledText(train.texts[each.task_id], each.spans) for each in others]
    names = Counter(
        (it.text[span.start : span.end], span.label) for it in texts for span in it.spans
    )
    pool = Dataset(train.questions, {it.task_id: train.texts[it.task_id] for it in own}, own)
    return pool, {
        "neither": (),
        "terms": (Upload("", terms=tuple(term for term, _ in names.most_common(TERMS))),),
        "earlier": (Upload("", tuple(chance.sample(texts, EARLIER))),),
    }


def runs(
    name: str,
    arm: str,
    train: Dataset,
    test: Dataset,
    pace: Pace = Pace(10, seconds=60 * MINUTES),  # noqa: B008
    favoured: bool = True,
    **setup: object,
) -> list[Run]:
    """Unless it is `favoured`, a label in the setup's focus is only counted."""

    def compute() -> list[Run]:
        scenario = scenario_with(name, train, test, replace(setup_of(name), **setup))
        (split,) = scenario.splits
        jobs = (delayed(_run)(split, scenario.settings, pace, favoured, it) for it in range(SEEDS))
        return Parallel(-1, max_nbytes="20M")(jobs)

    return kept(f"head start {name} {arm}", compute)


def _run(split, settings, pace: Pace, favoured: bool, seed: int) -> Run:
    own = replace(
        settings, seed=seed, focus=settings.focus if favoured else (), least_depth=pace.depth
    )
    replay = Replay(split, own, ANNOTATORS[STANDARD].work(split, seed))
    run = played(replay, pace)
    return replace(run, focus={label: replay.found(label) for label in settings.focus})
