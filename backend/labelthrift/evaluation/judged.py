"""Every annotation against what is probably true, by models that have not seen its task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.evaluation.held_out import FEWEST_TASKS
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.features.vectors import Floats
from labelthrift.learners.inference import DIRECTION
from labelthrift.learners.protocol import TINY, Model
from labelthrift.people.estimation import estimate, true_answers
from labelthrift.people.rates import CAREFUL, Outcome
from labelthrift.training.folds import folds_of, out_of_fold
from labelthrift.training.training_set import Item, TrainingSet
from labelthrift.training.work import Work

# Each stretch of this many of a person's annotations has rates of its own, since people tire.
STRETCH = 30
# So has the work that they did in less than this share of their usual time for such a text.
HURRIED = 0.6
# A task takes about as long to open and submit as it takes to read this many words.
WORDS_OF_OVERHEAD = 5
# People are dealt into this many folds. Nobody's fold has more than this share of the work.
FOLDS_OF_AUTHORS = 4
LARGEST_FOLD = 0.75
# The work of somebody who has done more than that is divided into this many.
FOLDS_OF_ONE_AUTHOR = 3
# A model contradicts an answer to which it gives less than this probability.
CONTRADICTED_BELOW = 0.1
# The models must agree this well with the probable truth, as an F1 of their probabilities.
LEAST_SKILL = 0.25


class Doubt(NamedTuple):
    chance: float
    control: str
    item: Item


class Judged:
    """One facet. An array by annotation has a row for each of `log.work.submitted`."""

    def __init__(
        self, log: WorkLog, facet: TrainingSet, models: Sequence[tuple[IntArray, Model | None]]
    ) -> None:
        """Estimate the true answers of the work, from it and from the `models` of its folds."""
        self.facet = facet
        work = facet.work
        # Earlier texts come first in a facet's own work, and nobody here has labelled them.
        self._first = first = len(work.submitted) - len(log.work.submitted)
        is_judged = log.pool.is_readable[work.rows] & ~np.isin(work.rows, log.test_rows)
        self.seen = seen = facet.observations(first + np.flatnonzero(is_judged[first:]))
        self.predicted = facet.probabilities(seen, models)
        self.found = estimated = estimate(
            seen,
            self.predicted,
            _groupings(work, log.pool.index.lengths[work.rows]),
            work.is_certain,
            work.is_unread | ~work.is_heard,
        )
        self.personal_rates = estimated.rates[1][first:]
        self.is_judged = np.bincount(seen.places, minlength=len(work.submitted))[first:] > 0
        truth = estimated.truth[seen.item_numbers]
        # By observation and true answer: the chance of a mistake, and of a label not offered.
        self._wrong = truth * (seen.outcomes < len(CAREFUL))
        self._lacking = truth * (seen.outcomes == Outcome.UNASKED)
        # A span is right or wrong as a whole, with the token after it. Its first token says which.
        self._as_given = seen.outcomes[np.arange(len(seen.given)), seen.given]
        firsts = np.flatnonzero(self._as_given != Outcome.FORCED)
        self._right = np.ones(len(seen.given))
        self._right[firsts] = (1 - np.maximum.reduceat(self._wrong.sum(axis=1), firsts)).clip(min=0)
        self._bounds = seen.places.searchsorted(np.arange(first, len(work.submitted) + 1))

    @property
    def can_judge(self) -> bool:
        """Whether the models know enough to say anything of people.

        The test is a soft F1 of their probabilities against the probable truth.
        """
        prior, truth = (
            belief[:, self.seen.labels >= 0] for belief in (self.found.prior, self.found.truth)
        )
        return bool(2 * np.vdot(prior, truth) > LEAST_SKILL * (prior.sum() + truth.sum()))

    def sureness(self) -> FloatArray:
        """By annotation: the chance that all of its answers are right."""
        return np.exp(self._by_annotation(np.log(self._right + TINY)))

    def match_counts(self) -> FloatArray:
        """By annotation: how many answers it is expected to have right, has given, and should."""
        # An answer is no mistake where the true label was not offered, and is not counted.
        is_answer = (self._as_given == Outcome.KEPT) * (1 - self._lacking.sum(axis=1))
        right_and_given = (
            self._by_annotation(values) for values in (self._right * is_answer, is_answer)
        )
        return np.column_stack([*right_and_given, true_answers(self.found.counts[self._first :])])

    def doubt(self) -> FloatArray:
        """By annotation: how many of its answers the model alone expects to be wrong."""
        return self._by_annotation(1 - self.found.prior[self.seen.item_numbers, self.seen.given])

    def is_contradicted(self) -> BoolArray:
        """By annotation: whether the model, as it is, is sure of another answer somewhere in it."""
        is_unlikely = self.predicted[self.seen.item_numbers, self.seen.given] < CONTRADICTED_BELOW
        return self._by_annotation(is_unlikely.astype(np.float64)) > 0

    def most_lacking(self) -> FloatArray:
        """By annotation: the highest chance that it lacks a label which it was not offered."""
        highest = np.zeros(len(self.facet.work.submitted))
        np.maximum.at(highest, self.seen.places, self._lacking.max(axis=1))
        return highest[self._first :]

    def doubts(self, place: int, least: float, lacking: bool = False) -> Iterator[Doubt]:
        """Yield what may be wrong with one annotation, the likeliest first.

        Each doubt has at least the chance `least`. With `lacking`, they are about the labels that
        the annotator was not offered.
        """
        first, stop = self._bounds[place : place + 2]
        table = (self._lacking if lacking else self._wrong)[first:stop]
        chances = table.sum(axis=1)
        for offset in (-chances).argsort(kind="stable")[: (chances >= least).sum()].tolist():
            item = self.facet.item(
                self.seen, first + offset, self.found.truth, int(table[offset].argmax())
            )
            yield Doubt(float(chances[offset]), self.facet.question.name, item)

    def evidence(self, rates: FloatArray, usual: FloatArray) -> FloatArray:
        """By annotation: the log likelihood ratio of these error rates against the usual ones."""
        seen = self.seen
        size = len(self.facet.work.submitted)
        # Take the annotation's own word out of the truth, which leaves the model's and others'.
        others = self.found.truth[seen.item_numbers] / np.exp(self.found.given)
        one, other = (
            np.log(
                (others * np.exp(seen.log_likelihoods(np.tile(assumed, (size, 1))))).sum(1) + TINY
            )
            for assumed in (rates, usual)
        )
        return self._by_annotation(one - other)

    def _by_annotation(self, values: FloatArray | Floats) -> FloatArray:
        """Add up a value of each observation by its annotation, without the earlier texts."""
        size = len(self.facet.work.submitted)
        return np.bincount(self.seen.places, values, size)[self._first :].astype(np.float64)


def judged_facets(log: WorkLog) -> list[Judged]:
    """Judge all work, also that which trains nothing, by models that have not learned from it."""
    judged = []
    folds = _folds_by_author(log)
    for training_set in log.questions if len(log.rows) >= log.pool.needed(FEWEST_TASKS) else ():
        parts = out_of_fold(training_set.fit, folds, log.rows, np.unique(log.work.rows))
        for place, facet in enumerate(training_set.facets):
            models = [(rows, training_set.paired(fitted)[place][1]) for rows, fitted in parts]
            if facet.question.facet != DIRECTION and any(model for _, model in models):
                judged.append(Judged(log, facet, models))
    return judged


def _folds_by_author(log: WorkLog) -> IntArray:
    """Put all that a person began into one fold, since a model learns their mistakes from the rest.

    That needs colleagues who have done enough. Otherwise the person's tasks get the usual folds.
    """
    work = log.work
    authors = np.zeros(len(log.pool.index), np.int64)
    latest_first = np.argsort(-work.ids)
    authors[work.rows[latest_first]] = work.people[latest_first]
    people, sizes = np.unique(authors[log.rows], return_counts=True)
    folds = folds_of(log.pool, log.rows, FOLDS_OF_ONE_AUTHOR)
    for number, place in enumerate((-sizes).argsort(kind="stable")):
        if sizes[place] <= LARGEST_FOLD * len(log.rows):
            folds[authors == people[place]] = FOLDS_OF_ONE_AUTHOR + number % FOLDS_OF_AUTHORS
    return folds


def _groupings(work: Work, words: IntArray) -> list[IntArray]:
    """Group the annotations in ever narrower ways, for the error rates that they share.

    They go by person, then by the stretch of their work, and then by whether it was hurried.
    """
    ids = work.ids
    paces = work.seconds / (words + WORDS_OF_OVERHEAD)
    stretches = np.zeros(len(ids), np.int64)
    is_hurried = np.zeros(len(ids), dtype=bool)
    for number, person in enumerate(np.unique(work.people)):
        places = np.flatnonzero(work.people == person)
        stretches[places] = number * len(ids) + ids[places].argsort().argsort() // STRETCH
        if np.isfinite(paces[places]).any():
            is_hurried[places] = paces[places] < HURRIED * np.nanmedian(paces[places])
    return [work.people, stretches, 2 * stretches + is_hurried]
