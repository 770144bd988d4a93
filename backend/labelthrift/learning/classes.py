"""Learn to classify texts, given spans or pairs, and say what the SVM makes of the pool."""

from collections import Counter
from enum import StrEnum

import numpy as np

from labelthrift.corpus.values import BoolArray, FloatArray, IntArray
from labelthrift.learners.instances import Instances
from labelthrift.learners.svm import Svm, train_svm
from labelthrift.learning import asymmetry
from labelthrift.learning.settings import Learned, Models, RoundSettings
from labelthrift.learning.work import Work
from labelthrift.pool import Pool
from labelthrift.queues.state import RoundState
from labelthrift.timing.features import time_features

# An instance counts 1 on a hyperplane, and e to the power of minus this at the margin's edge.
SHARPNESS = 3.0


class LeftOut(StrEnum):
    UNANSWERED = "texts or given spans left out because the annotator chose no class for them"
    NOT_GIVEN = "answers left out because they are not about a given span, or a pair in a sentence"
    UNKNOWN_CLASS = "answers left out because their class is not in the labelling config"


def learn(
    pool: Pool, work: Work, settings: RoundSettings, state: RoundState, previous: Svm | None
) -> Learned:
    instances = _instances(pool)
    examples, table, left_out = _examples(instances, work, settings)
    served = [*state.random_tasks, *(task for task, each in state.controls.items() if each.served)]
    sample = table[np.isin(pool.index.task_ids[instances.rows[examples]], served)]
    needed = settings.warm_up or asymmetry.initial_size(len(instances))
    pa, warm_up = asymmetry.fix_pa(state.pa, settings.labels, sample, needed)
    positives = {
        label: column
        for label, column in zip(settings.labels, table.T, strict=True)
        if column.any() and not column.all()
    }
    models = None
    if positives and asymmetry.is_over(warm_up, settings.labels):
        costs = dict(zip(settings.labels, map(asymmetry.provisional_pa, sample.T), strict=True))
        models = Models(
            train_svm(instances, examples, positives, costs | pa, settings.exclusive, previous),
            work.time_model(settings.time_model, _time_features(pool)[work.rows]),
        )
    counts = len(work.submitted), len(work.examples), work.untimed
    return Learned(models, *counts, left_out, warm_up, pa)


def assess(svm: Svm, pool: Pool) -> tuple[FloatArray, FloatArray]:
    """Each task's summed closeness to the nearest hyperplane, and its time features."""
    instances = _instances(pool)
    closeness = np.exp(-SHARPNESS * np.abs(svm.margins(instances)).min(axis=1))
    summed = np.bincount(instances.rows, closeness, len(pool.index)).astype(np.float64)
    return summed, _time_features(pool)


def predictions(svm: Svm, pool: Pool, rows: IntArray, labels: tuple[str, ...]) -> list[IntArray]:
    """For each of these tasks, 1 or 0 for every label of every instance."""
    instances = _instances(pool)
    table = np.zeros((len(instances), len(labels)), dtype=np.int64)
    table[:, [labels.index(name) for name in svm.classes]] = svm.decisions(instances)
    return [table[instances.of_task(row)].ravel() for row in rows]


def _examples(
    instances: Instances, work: Work, settings: RoundSettings
) -> tuple[IntArray, BoolArray, Counter[str]]:
    """The labelled instances, and a table of their classes. What is not ticked is negative."""
    table = np.zeros((len(instances), len(settings.labels)), dtype=bool)
    labelled = np.isin(instances.rows, list(work.examples))
    left_out: Counter[str] = Counter()
    for row, place in work.examples.items():
        answers = work.submitted[place].answers
        own = {instances.about(each): each for each in instances.of_task(row)} if answers else {}
        for answer in answers:
            if answer.about not in own:
                left_out[LeftOut.NOT_GIVEN] += 1
            elif answer.label not in settings.labels:
                left_out[LeftOut.UNKNOWN_CLASS] += 1
            else:
                table[own[answer.about], settings.labels.index(answer.label)] = True
    if settings.exclusive:  # where one class must apply, no answer is not a "no" to all
        answered = table.any(axis=1)
        left_out[LeftOut.UNANSWERED] = int((labelled & ~answered).sum())
        labelled &= answered
    return np.flatnonzero(labelled), table[labelled], left_out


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
