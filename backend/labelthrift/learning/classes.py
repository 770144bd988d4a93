"""Learn to classify texts, given spans or pairs, and say what the SVM makes of the pool."""

from collections import Counter

import numpy as np

from labelthrift.corpus.values import FloatArray, IntArray
from labelthrift.learners.instances import Instances
from labelthrift.learners.svm import Svm, train_svm
from labelthrift.learning import asymmetry
from labelthrift.learning.examples import LeftOut, examples_of
from labelthrift.learning.settings import Learned, Models, RoundSettings, WarmUp
from labelthrift.learning.work import Work
from labelthrift.pool import Pool
from labelthrift.queues.state import RoundState
from labelthrift.timing.features import time_features

# A decision counts 1 on its hyperplane, and e times less for each tenth of the margin from it. So
# close calls add up, and many easy ones do not make a long task look good.
SHARPNESS = 10.0


def learn(
    pool: Pool, work: Work, settings: RoundSettings, state: RoundState, previous: Svm | None
) -> Learned:
    instances = _instances(pool)
    examples = examples_of(instances, work, settings)
    tasks = pool.index.task_ids[instances.rows[examples.instances]]
    served = [*state.random_tasks, *(task for task, each in state.controls.items() if each.served)]
    at_random = np.isin(tasks, served)
    known = asymmetry.following_config(state.classes, settings, work.submitted)
    samples, lessons = {}, {}
    for label, positive in zip(settings.labels, examples.table.T, strict=True):
        # An annotation from before a class was offered is no proof that the class is absent.
        offered = examples.annotation_ids > known.offered_after[label]
        samples[label] = positive[at_random & offered]
        if positive.any() and (offered & ~positive).any():
            lessons[label] = np.where(positive, 1, np.where(offered, -1, 0))

    needed = settings.warm_up or asymmetry.initial_size(len(instances) - int((~at_random).sum()))
    known = asymmetry.fix_pa(known, samples, needed)
    missing = tuple(label for label in settings.labels if label not in known.pa)
    warm_up = WarmUp(int(at_random.sum()), needed, missing)
    models = None
    if lessons and asymmetry.is_over(warm_up, settings.labels):
        costs = asymmetry.costs(known, samples)
        models = Models(
            train_svm(instances, examples.instances, lessons, costs, settings.exclusive, previous),
            work.time_model(settings.time_model, _time_features(pool)[work.rows]),
        )
    barren = Counter[str]({LeftOut.NO_PAIR: len(pool.index) - len(np.unique(instances.rows))})
    counts = len(work.submitted), len(np.unique(tasks)), len(tasks), work.untimed
    return Learned(models, *counts, examples.left_out + barren, warm_up, known)


def assess(svm: Svm, pool: Pool) -> tuple[FloatArray, FloatArray]:
    """Each task's summed closeness to the hyperplanes, and its time features."""
    instances = _instances(pool)
    closeness = np.exp(-SHARPNESS * np.abs(svm.margins(instances))).sum(axis=1)
    summed = np.bincount(instances.rows, closeness, len(pool.index)).astype(np.float64)
    return summed, _time_features(pool)


def predictions(svm: Svm, pool: Pool, rows: IntArray, labels: tuple[str, ...]) -> list[IntArray]:
    """For each of these tasks, 1 or 0 for every label of every instance."""
    instances = _instances(pool)
    table = np.zeros((len(instances), len(labels)), dtype=np.int64)
    table[:, [labels.index(name) for name in svm.classes]] = svm.decisions(instances)
    return [table[instances.of_task(row)].ravel() for row in rows]


def _time_features(pool: Pool) -> FloatArray:
    """The entities are given, so nothing has to be estimated."""
    index = pool.index
    words = np.bincount(index.given_rows, np.diff(index.given_tokens).ravel(), len(index))
    return time_features(
        pool.text_features, index.given_counts.astype(np.float64), words.astype(np.float64)
    )


def _instances(pool: Pool) -> Instances:
    assert pool.instances is not None, "the pool was built for spans"
    return pool.instances
