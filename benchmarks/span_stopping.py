"""Where each threshold of the stop rule for spans would stop, and what stopping there loses."""

from dataclasses import replace

from joblib import Parallel, delayed

from benchmarks.corpora import Corpora
from benchmarks.tables import markdown
from labelthrift.features.sizes import BATCH_SIZE
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.curves import Point
from labelthrift.simulation.replay import Replay
from labelthrift.simulation.scenario import Scenario
from labelthrift.strategies.registry import PAPERS

CORPORA = ("ncbi-disease", "bc5cdr")
THRESHOLDS = (0.9, 0.95, 0.97, 0.98, 0.99)
TASKS = 2000


def stops(scenario: Scenario) -> list[str]:
    (split,) = scenario.splits
    work = ANNOTATORS[STANDARD].work(split, seed=0)
    replay = Replay(split, replace(scenario.settings, strategy=PAPERS), work)
    found: dict[float, Point] = {}
    while len(replay.done) < TASKS:
        replay.label(BATCH_SIZE)
        for threshold in THRESHOLDS:
            if (
                threshold not in found
                and (replay.state.stopping_of(replay.settings.questions[0]).stability or 0)
                >= threshold
            ):
                found[threshold] = replay.point()
    points = [*map(found.get, THRESHOLDS), replay.point()]
    return [f"{each.labels:,}: {each.f1:.3f}" if each else "never" for each in points]


def measure(corpora: Corpora) -> str:
    rows = Parallel(n_jobs=-1, max_nbytes=None)(delayed(stops)(corpora.ner(n)) for n in CORPORA)
    named = ((name, *row) for name, row in zip(CORPORA, rows, strict=True))
    return markdown(("", *map(str, THRESHOLDS), "End of the run"), named)
