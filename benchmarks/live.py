"""A simulated annotator follows the served order in a real Label Studio.

    python -m benchmarks.live CORPUS_FOLDER

The folder holds train.conll and test.conll. As in the editor, the next task is fetched right after
each Submit. The annotator then waits for the round, as somebody who takes seconds per task would.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from benchmarks import gold
from labelthrift.corpus.tokens import Tokenizer
from labelthrift.corpus.values import Annotation
from labelthrift.demo.local_studio import install_studio, running_studio
from labelthrift.learners.index import TokenIndex
from labelthrift.learning.settings import RoundSettings
from labelthrift.pool import Pool
from labelthrift.rounds import BATCH_SIZE, learn
from tests.support.deployment import Deployment, running_redis, wait_for
from tests.support.studio_api import StudioApi

GRID_POINTS = 500


@dataclass(frozen=True)
class Curve:
    seconds: list[float]
    f1: list[float]

    def at(self, grid: np.ndarray) -> np.ndarray:
        return np.interp(grid, self.seconds, self.f1)


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.train = gold.read_conll(folder / "train.conll")
        self.test = gold.read_conll(folder / "test.conll")
        self.settings = RoundSettings(gold.labels_of(self.train))
        tokenizer = Tokenizer.installed("en")
        self.pool = Pool.build(gold.as_tasks(self.train), tokenizer)
        self.test_index = TokenIndex.build(gold.as_tasks(self.test), tokenizer)

    def curve(self, order: list[int], lead_times: list[float], budget: float) -> Curve:
        """Test F1 after each batch of this work, from the learner that the backend uses."""
        work = [
            Annotation(number, place, 1, self.train[place].spans, seconds, 0)
            for number, (place, seconds) in enumerate(zip(order, lead_times, strict=True))
        ]
        curve = Curve([0.0], [0.0])
        for count in range(BATCH_SIZE, len(work) + BATCH_SIZE, BATCH_SIZE):
            if curve.seconds[-1] >= budget:
                break
            models = learn(self.pool, work[:count], self.settings).models
            curve.seconds.append(sum(lead_times[:count]))
            curve.f1.append(
                gold.f1(models.predictor, self.test_index, self.test) if models else 0.0
            )
        return curve

    def random_curve(self, seed: int, budget: float) -> Curve:
        random = np.random.default_rng(seed)
        order = random.permutation(len(self.train)).tolist()
        times = [gold.simulated_seconds(self.train[place], random) for place in order]
        return self.curve(order, times, budget)


def annotate_live(
    corpus: Corpus, tasks: int, seed: int
) -> tuple[list[int], list[float], list[float]]:
    """Positions in the order served, simulated lead times, and seconds from Submit to new queue."""
    random = np.random.default_rng(seed)
    labels = "".join(f'<Label value="{label}"/>' for label in corpus.settings.labels)
    config = (
        f'<View><Labels name="entities" toName="text">{labels}</Labels>'
        '<Text name="text" value="$text"/></View>'
    )
    order, lead_times, delays = [], [], []
    with (
        TemporaryDirectory() as folder,
        running_studio(install_studio(print), Path(folder)) as server,
        running_redis(Path(folder)) as redis_url,
        Deployment(server, Path(folder), REDIS_URL=redis_url) as backend,
    ):
        studio = StudioApi(server)
        for _ in range(seed):  # a project's number seeds its warm-up and its controls
            studio.new_project([], config)
        project = studio.new_project(corpus.train, config)
        places = {task: place for place, task in enumerate(project.sentences)}
        backend.start_worker().serve().connect(project)
        store = backend.store(project)
        task = project.next_task()
        with typer.progressbar(range(1, tasks + 1), label="Annotating", file=sys.stderr) as counts:
            for count in counts:
                order.append(places[task])
                lead_times.append(gold.simulated_seconds(project.sentences[task], random))
                submitted = time.monotonic()
                project.submit(task, lead_time=lead_times[-1])
                task = project.next_task()
                # The report is written only after the whole queue has been published.
                wait_for(lambda n=count: store.get().report.annotations_seen == n, "the round")
                delays.append(time.monotonic() - submitted)
    return order, lead_times, delays


def main(
    folder: Path,
    tasks: int = 400,
    seed: Annotated[int, typer.Option(min=0, help="Of the live run.")] = 0,
    random_seeds: Annotated[int, typer.Option(min=2, help="Random orders to compare with.")] = 10,
) -> None:
    corpus = Corpus(folder)
    order, lead_times, delays = annotate_live(corpus, tasks, seed)
    budget = sum(lead_times)
    grid = np.linspace(0, budget, GRID_POINTS)
    live = corpus.curve(order, lead_times, budget).at(grid)
    randoms = np.array([corpus.random_curve(each, budget).at(grid) for each in range(random_seeds)])
    reached = np.maximum.accumulate(live) >= randoms[:, -1].mean()
    random_reached = np.maximum.accumulate(randoms.mean(axis=0)) >= randoms[:, -1].mean() - 1e-12
    saved = 1 - reached.argmax() / random_reached.argmax() if reached.any() else None
    summary = {
        "simulated_minutes": budget / 60,
        "cost-cause, live": {"alc": live.mean(), "final_f1": live[-1], "time_saved": saved},
        "random": {
            "alc": randoms.mean(),
            "alc_range": [randoms.mean(axis=1).min(), randoms.mean(axis=1).max()],
            "final_f1": randoms[:, -1].mean(),
            "final_f1_range": [randoms[:, -1].min(), randoms[:, -1].max()],
        },
        "submit_to_queue_seconds": dict(
            zip(("median", "p95", "max"), np.percentile(delays, [50, 95, 100]), strict=True)
        ),
    }
    print(json.dumps(summary, indent=2))


if __name__ == "__main__":
    typer.run(main)
