"""Learn to classify texts, given spans or pairs, and say what the SVM makes of the pool."""

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy.special import expit

from labelthrift.core.ranges import bounds_of, expand
from labelthrift.core.values import BoolArray, FloatArray, IntArray, Job
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.learners.svm.model import Svm, train_svm
from labelthrift.engine.lessons import pa
from labelthrift.engine.lessons.class_answers import LeftOut, examples_of
from labelthrift.engine.lessons.late_labels import offered_to
from labelthrift.engine.lessons.protocol import DOUBTFUL, MARKED, MISSING, PREDICTED, RIGHT
from labelthrift.engine.lessons.work import Work
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import Learned, Models, Predictor, RoundSettings, WarmUp
from labelthrift.engine.sizes import LONG_ABSTRACT, as_much_text
from labelthrift.engine.time_models.features import time_features

# A decision counts 1 on its hyperplane, and e times less for each tenth of the margin from it. So
# close calls add up, and many easy ones do not make a long task look good.
SHARPNESS = 10.0
# For the re-check list only, a margin of 1 is read as these log odds: about nineteen in twenty.
ODDS_AT_MARGIN = 3.0


class ClassLessons:
    def __init__(self, pool: Pool, work: Work, settings: RoundSettings, state: RoundState) -> None:
        self.pool = pool
        self.work = work
        self.settings = settings
        self.instances = _instances(pool)
        self.examples = examples_of(self.instances, work, settings)
        self.rows = self.instances.rows[self.examples.instances]  # of each example
        controls = (task for task, each in state.controls.items() if each.served)
        at_random = np.isin(pool.index.task_ids[self.rows], [*state.random_tasks, *controls])

        # An annotation from before a class was offered is no proof that the class is absent.
        self._offered = offered_to(work.submitted, settings.labels, state.classes)
        table, offered = self.examples.table, self._offered[self.examples.annotations]
        self.answers = np.where(table, 1, np.where(offered, -1, 0))

        def samples(among: BoolArray) -> dict[str, BoolArray]:
            columns = enumerate(settings.labels)
            return {label: table[among & offered[:, column], column] for column, label in columns}

        needed = pa.initial_size(len(self.instances) - int((~at_random).sum()))
        if settings.job is Job.CHOICES:
            needed = max(as_much_text(needed, LONG_ABSTRACT, pool), pa.LEAST_INITIAL)
        needed = settings.warm_up or needed
        self.classes = pa.fix_pa(state.classes, samples(at_random), needed)
        missing = tuple(label for label in settings.labels if label not in self.classes.pa)
        self.warm_up = WarmUp(int(at_random.sum()), needed, missing)

        # Work from before we joined may be biased, so it gives only a provisional PA.
        ids = np.array([each.id for each in work.submitted])[self.examples.annotations]
        earlier = ids <= (np.inf if state.joined_after is None else state.joined_after)
        joined_midway = earlier.sum() >= needed
        self.costs = pa.costs(self.classes, samples(at_random | earlier & joined_midway))
        self.is_ready = joined_midway or pa.is_over(self.warm_up, settings.labels)

    def offered(self, rows: IntArray) -> BoolArray:
        return self._offered[[self.work.examples[row] for row in rows.tolist()]]

    def fit(self, rows: IntArray, previous: Svm | None = None) -> Svm | None:
        chosen = np.isin(self.rows, rows)
        lessons = {
            label: answers
            for label, answers in zip(self.settings.labels, self.answers[chosen].T, strict=True)
            if 1 in answers and -1 in answers
        }
        if not lessons:
            return None
        examples, exclusive = self.examples.instances[chosen], self.settings.exclusive
        return train_svm(self.instances, examples, lessons, self.costs, exclusive, previous)

    def tally(self, predictor: Predictor | None, rows: IntArray) -> IntArray:
        found, marked = np.zeros_like(self.examples.table), self.examples.table
        if isinstance(predictor, Svm):
            columns = [self.settings.labels.index(name) for name in predictor.classes]
            found[:, columns] = predictor.decisions(self.instances.select(self.examples.instances))
        found &= self.answers != 0
        tally = np.zeros((len(self.pool.index), len(self.settings.labels), 3), dtype=np.int64)
        for column, answers in ((RIGHT, found & marked), (PREDICTED, found), (MARKED, marked)):
            np.add.at(tally[:, :, column], self.rows, answers)
        return tally[rows]

    def suspicions(self, predictor: Predictor | None, rows: IntArray) -> FloatArray:
        found = np.zeros((len(self.pool.index), len(self.settings.labels), 2))
        if isinstance(predictor, Svm):
            chances = np.zeros(self.answers.shape)
            margins = predictor.margins(self.instances.select(self.examples.instances))
            columns = [self.settings.labels.index(name) for name in predictor.classes]
            chances[:, columns] = expit(ODDS_AT_MARGIN * margins)
            given = self.examples.table
            np.maximum.at(found[:, :, MISSING], self.rows, chances * ~given)
            np.maximum.at(found[:, :, DOUBTFUL], self.rows, (1 - chances) * given * chances.any(0))
        return found[rows]

    def time_features(self) -> FloatArray:
        return given_time_features(self.pool)[self.work.rows]


def learn(
    pool: Pool, work: Work, settings: RoundSettings, state: RoundState, previous: Svm | None
) -> Learned:
    lessons, models = ClassLessons(pool, work, settings, state), None
    if lessons.is_ready and (svm := lessons.fit(work.labelled_rows, previous)):
        models = Models(svm, work.time_model(settings.time_model, lessons.time_features()))
    barren = len(pool.index) - len(np.unique(lessons.instances.rows))
    left_out = lessons.examples.left_out + Counter[str]({LeftOut.NO_PAIR: barren})
    counts = work.training, len(np.unique(lessons.rows)), len(lessons.rows), work.untimed
    return Learned(models, *counts, left_out, lessons.warm_up, lessons.classes)


def assess(svm: Svm, pool: Pool) -> tuple[FloatArray, FloatArray]:
    """Each task's summed closeness to the hyperplanes, and its time features."""
    instances = _instances(pool)
    closeness = np.exp(-SHARPNESS * np.abs(svm.margins(instances))).sum(axis=1)
    summed = np.bincount(instances.rows, closeness, len(pool.index)).astype(np.float64)
    return summed, given_time_features(pool)


def predictions(svm: Svm, pool: Pool, rows: IntArray, labels: tuple[str, ...]) -> list[IntArray]:
    """For each of these tasks, 1 or 0 for every label of every instance."""
    instances = _instances(pool)
    firsts, stops = instances.rows.searchsorted(rows), instances.rows.searchsorted(rows + 1)
    chosen = instances.select(expand(firsts, stops)[0])
    table = np.zeros((len(chosen), len(labels)), dtype=np.int64)
    table[:, [labels.index(name) for name in svm.classes]] = svm.decisions(chosen)
    return [table[first:stop].ravel() for first, stop in pairwise(bounds_of(stops - firsts))]


def given_time_features(pool: Pool) -> FloatArray:
    """The entities are given, so nothing has to be estimated."""
    index = pool.index
    words = np.bincount(index.given_rows, np.diff(index.given_tokens).ravel(), len(index))
    return time_features(
        pool.text_features, index.given_counts.astype(np.float64), words.astype(np.float64)
    )


def _instances(pool: Pool) -> Instances:
    assert pool.instances is not None, "the pool was built for spans"
    return pool.instances
