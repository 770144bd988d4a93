"""Beside small-text on Banking77, with the same vectors. It needs `pip install small-text`."""

import time
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN, scenario_of
from benchmarks.tables import markdown
from labelthrift.features.vectors import from_codes
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.replay import Replay

SEEDS, BATCH, SHOWN = 3, 20, (100, 200, 400, 800)
WEAK_PENALTY = 100  # scikit-learn's C; its default of 1 is too strong for vectors of length 1


def measure(corpora: Corpora) -> str:
    threadpool_limits(1)
    scenario, rows = scenario_of(corpora, "banking77", PLAIN), []
    ways = {f"labelthrift, `{name}`": partial(_ours, name) for name in ("coverage", "margin")}
    for name, steps in (ways | {"small-text, `BreakingTies`": _theirs}).items():
        runs = [dict(steps(scenario, seed)) for seed in range(SEEDS)]
        accuracies = (fmean(run[count][1] for run in runs) for count in SHOWN)
        rows.append(
            (
                *(name, *(f"{each:.3f}" for each in accuracies)),
                f"{fmean(run[SHOWN[-1]][2] for run in runs) / 60:.0f}",
                f"{fmean(step[0] for run in runs for step in run.values()):.2f}",
            )
        )
    columns = *map(str, SHOWN), f"Minutes for {SHOWN[-1]}", "Seconds a round"
    return markdown(("Accuracy after labels", *columns), rows)


def _ours(strategy: str, scenario, seed: int):
    """For each count of labels: the round's seconds, the accuracy, and the annotator's seconds."""
    (split,) = scenario.splits
    settings = replace(scenario.settings, strategy=strategy, seed=seed, least_depth=BATCH)
    replay = Replay(split, settings, ANNOTATORS[STANDARD].work(split, seed))
    while len(replay.done) < SHOWN[-1]:
        started = time.perf_counter()
        replay.label(BATCH)
        yield len(replay.done), (time.perf_counter() - started, replay.point().f1, replay.seconds)


def _theirs(scenario, seed: int):
    import small_text

    (split,) = scenario.splits
    names, work = split.questions[0].labels, ANNOTATORS[STANDARD].work(split, seed)
    train, test = (
        small_text.SklearnDataset(
            normalize(from_codes(tasks.dense.codes())),
            np.array([names.index(each.answers[0].label) for each in gold.values()]),
            target_labels=np.arange(len(names)),
        )
        for tasks, gold in ((split.pool, split.gold), (split.test_features, split.test_gold))
    )
    factory = small_text.SklearnClassifierFactory(LogisticRegression(C=WEAK_PENALTY), len(names))
    learner = small_text.PoolBasedActiveLearner(factory, small_text.BreakingTies(), train)
    seconds = np.array([each.lead_time for each in work.values()])
    # Its predictions are wrong until every class has a label. So it is given such a start.
    shuffled = np.random.default_rng(seed).permutation(len(train))
    firsts = np.unique(train.y[shuffled], return_index=True)[1]
    chosen = np.concatenate([shuffled[firsts], np.delete(shuffled, firsts)[: -len(names) % BATCH]])
    for step, count in enumerate(range(len(chosen), SHOWN[-1] + 1, BATCH)):
        started = time.perf_counter()
        if step:
            learner.update(train.y[chosen])
        else:
            learner.initialize_data(chosen, train.y[chosen])
        chosen = learner.query(BATCH)
        took = time.perf_counter() - started
        accuracy = (learner.classifier.predict(test) == test.y).mean()
        yield count, (took, accuracy, seconds[learner.indices_labeled].sum())
