"""Where each threshold of the stop rule for spans would stop, and what stopping there loses.

    python -m benchmarks.span_stopping CORPUS_FOLDER...

Each folder holds train.conll and test.conll. The annotator is simulated, and follows cost-cause in
batches. The model is scored at each threshold's first advice, and at the end of the run.
"""

from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks import gold
from benchmarks.live import Corpus
from labelthrift.corpus.values import Annotation
from labelthrift.evaluation.stopping import Stopping
from labelthrift.learning.watching import watch
from labelthrift.queues.activity import Activity
from labelthrift.rounds import BATCH_SIZE, learn, ranker

THRESHOLDS = (0.9, 0.93, 0.95, 0.96, 0.97, 0.98, 0.99)


def stops(corpus: Corpus, tasks: int, seed: int) -> tuple[dict[float, str], str]:
    pool, settings = corpus.pool, corpus.settings
    random = np.random.default_rng(seed)
    order = random.permutation(len(corpus.train)).tolist()
    work: list[Annotation] = []
    stopping, found = Stopping(), {}

    def outcome() -> str:
        return f"{len(work):,}: {gold.f1(models.predictor, corpus.test_index, corpus.test):.3f}"

    while order and len(work) < tasks:
        for task in order[:BATCH_SIZE]:
            sentence = corpus.train[task]
            seconds = gold.simulated_seconds(sentence, random)
            work.append(Annotation(len(work) + 1, task, 1, sentence.spans, seconds, 0))
        learned = learn(pool, work, settings)
        models = learned.models
        stopping = watch(pool, learned, {each.task_id for each in work}, settings, stopping)
        for threshold in THRESHOLDS:
            if threshold not in found and (stopping.agreement or 0) >= threshold:
                found[threshold] = outcome()
        order = ranker(pool, Activity(work, joined_after=0), models, settings)([1], [])
    return found, outcome()


def main(folders: list[Path], tasks: int = 3000, seed: int = 0) -> None:
    threadpool_limits(1)
    print(f"| tasks: F1 | {' | '.join(map(str, THRESHOLDS))} | end of the run |")
    print("|---" * (len(THRESHOLDS) + 2) + "|")
    for folder in folders:
        found, end = stops(Corpus(folder), tasks, seed)
        cells = " | ".join(found.get(threshold, "never") for threshold in THRESHOLDS)
        print(f"| {folder.name} | {cells} | {end} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
