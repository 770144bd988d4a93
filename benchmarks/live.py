"""A simulated annotator follows the served order in a real Label Studio.

As in the editor, the next task is fetched right after each Submit. The annotator then waits for the
round, as somebody who takes seconds per task would.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpora import Corpora
from benchmarks.pools import Sentence
from benchmarks.tables import markdown
from labelthrift.core.values import Annotation
from labelthrift.engine.sizes import BATCH_SIZE
from labelthrift.offline.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.offline.simulation.comparison import Plan, compare
from labelthrift.offline.simulation.curves import alcs, time_saved
from labelthrift.offline.simulation.replay import Pace, Replay
from labelthrift.offline.simulation.scenario import Scenario
from tests.support.deployment import Deployment, RedisServer, wait_for
from tests.support.studio_api import StudioApi, spans_config
from tests.support.studio_server import StudioServer

TASKS = 400
RANDOM_SEEDS = 10


def annotate_live(
    scenario: Scenario, work: Mapping[int, Annotation]
) -> tuple[list[int], list[float]]:
    """Positions in the order served, and the seconds from each Submit to the new queue."""
    sentences = [Sentence(scenario.splits[0].texts[at], each.spans) for at, each in work.items()]
    order, delays = [], []
    with (
        TemporaryDirectory() as folder,
        StudioServer(Path(folder)) as server,
        RedisServer(Path(folder)) as redis,
        Deployment(server, Path(folder), REDIS_URL=redis.url) as backend,
    ):
        project = StudioApi(server).new_project(
            sentences, spans_config(scenario.questions[0].labels)
        )
        positions = dict(zip(project.sentences, work, strict=True))
        backend.start_worker().serve().connect(project, "--strategy", "cost-cause")
        store = backend.store(project)
        task = project.next_task()
        for count in range(1, TASKS + 1):
            order.append(positions[task])
            submitted = time.monotonic()
            project.submit(task, lead_time=work[positions[task]].lead_time)
            task = project.next_task()
            # The report is written only after the whole queue has been published.
            wait_for(lambda n=count: store.get().report.annotations_seen == n, "the round")
            delays.append(time.monotonic() - submitted)
    return order, delays


def measure(corpora: Corpora) -> str:
    scenario = corpora.ner("ncbi-disease")
    (split,) = scenario.splits
    work = ANNOTATORS[STANDARD].work(split, seed=0)
    order, delays = annotate_live(scenario, work)
    replay, curve = Replay(split, scenario.settings, work), []
    for count, task in enumerate(order, 1):
        replay.submit(task)
        if count % BATCH_SIZE == 0:
            replay.run_round()
            curve.append(replay.point())
    baseline = compare(scenario, Plan(["random"], RANDOM_SEEDS, Pace(seconds=replay.seconds)))
    at_random = baseline.summaries["random"]
    saved = time_saved([curve], baseline.curves("random"), replay.seconds)
    table = markdown(
        (f"{replay.seconds / 60:.0f} simulated minutes", "ALC", "Final F1", "Time saved"),
        [
            (
                "`cost-cause`, one run",
                f"{alcs([curve], replay.seconds)[0]:.3f}",
                f"{curve[-1].f1:.3f}",
                "not reached" if saved is None else f"{saved:.0%}",
            ),
            (
                f"`random`, mean and range of {RANDOM_SEEDS} runs",
                "{:.3f} ({:.3f} to {:.3f})".format(at_random.alc, *at_random.alc_range),
                f"{at_random.final_f1:.3f}",
                "",
            ),
        ],
    )
    median, p95, most = np.percentile(delays, [50, 95, 100])
    return (
        f"{table}\n\nFrom Submit to the new queue took {median:.1f} s at the median, "
        f"{p95:.1f} s at p95 and {most:.1f} s at most."
    )
