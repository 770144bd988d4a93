"""How much sooner chosen work reached the F1 that the controls teach.

It leaves out what suggestions saved, and counts only if its whole interval is on one side of zero.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval

from labelthrift.core.scores import f1_of
from labelthrift.core.thresholds import FEWEST_CONTROLS
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.evaluation.bootstrap import RESAMPLES, resampled_f1
from labelthrift.evaluation.records import INTERVAL, Saving, Verdict
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.learners.inference import Fitted
from labelthrift.training.folds import folds_of, out_of_fold

FOLDS = 5
# Chosen work is tried at these multiples of the controls' time, as far as there is enough of it.
MULTIPLES = 2 ** np.arange(-2.5, 1.1, 0.5)
FEWEST_TRIALS = 4
GRID_POINTS = 400


@dataclass(frozen=True, eq=False)
class Evidence:
    """Match counts have a row per control. Times leave out the prior work of both sides."""

    prior_seconds: float
    random_seconds: float
    at_random: IntArray
    chosen_seconds: FloatArray
    chosen: IntArray  # a column for each of `chosen_seconds`
    training_noise: float  # how far F1 moves with the luck of the sample, as a standard deviation


class Race:
    """The first question's models of the controls, and of ever more of the chosen work."""

    def __init__(self, log: WorkLog) -> None:
        """Deal the controls into folds, and cut the chosen work at multiples of their time."""
        self.log = log
        self.training_set = log.questions[0]
        self._fold_of = folds_of(log.pool, log.sample, FOLDS)
        self.folds = [log.sample[self._fold_of[log.sample] == fold] for fold in range(FOLDS)]
        self.random_seconds = float(log.seconds_if_blank[log.sample].sum()) * (FOLDS - 1) / FOLDS
        spent = log.seconds_if_blank[log.chosen].cumsum()
        # The last trial takes whatever there is.
        lasts = spent.searchsorted(MULTIPLES * self.random_seconds).clip(max=len(spent) - 1)
        lasts = np.unique(lasts[lasts >= 0])
        self.chosen_seconds: FloatArray = spent[lasts]
        self._chosen = [log.chosen[: last + 1] for last in lasts]

    @property
    def can_tell(self) -> bool:
        """Whether there are enough controls, and enough chosen work, for a race."""
        has_controls = len(self.log.sample) >= self.log.pool.needed(FEWEST_CONTROLS) and all(
            map(len, self.folds)
        )
        return has_controls and len(self._chosen) >= FEWEST_TRIALS

    def models(self) -> tuple[list[list[Fitted]], list[list[Fitted]]]:
        """Fit a model of all controls but each fold, and one for each of `chosen_seconds`."""
        at_random = [models for _, models in out_of_fold(self._fit, self._fold_of, self.log.sample)]
        return at_random, list(map(self._fit, self._chosen))

    def evidence(self, at_random: list[list[Fitted]], chosen: list[list[Fitted]]) -> Evidence:
        """Score both sides' `models` on the controls, each on those that it has not learned."""
        prior_seconds = self.log.seconds_of(self.log.prior)
        return Evidence(
            prior_seconds,
            self.random_seconds,
            np.concatenate(list(map(self._match_counts, at_random, self.folds))),
            self.chosen_seconds,
            np.stack(
                [self._match_counts(model, np.concatenate(self.folds)) for model in chosen], axis=1
            ),
            self._training_noise(prior_seconds),
        )

    def _training_noise(self, prior_seconds: float) -> float:
        """Estimate how far F1 moves with the luck of the training sample, as a deviation.

        Models of single folds are independent samples. Each pair is scored on the other folds, and
        the variance is half the mean square of their gaps. That is scaled to the full size.
        """
        totals = np.array(
            [
                [self._match_counts(model, fold).sum(axis=0) for fold in self.folds]
                for model in map(self._fit, self.folds)
            ]
        )
        gaps = [
            np.subtract(*f1_of(np.delete(totals[list(pair)], pair, axis=1).sum(axis=1)))
            for pair in combinations(range(FOLDS), 2)
        ]
        full = self.random_seconds
        small = self.random_seconds / (FOLDS - 1)
        scale = np.sqrt(full / small) * (prior_seconds + small) / (prior_seconds + full)
        return float(scale * np.sqrt(np.mean(np.square(gaps)) / 2))

    def _fit(self, rows: IntArray) -> list[Fitted]:
        """Fit the first question on these rows, and on the prior work that both sides share."""
        return self.training_set.fit(np.union1d(self.log.prior, rows))

    def _match_counts(self, models: list[Fitted], rows: IntArray) -> IntArray:
        """Give the models' match counts on these rows, with a row per task."""
        return self.training_set.totals(self.training_set.match_counts(models, rows))


def saving(log: WorkLog) -> Saving:
    """Measure how much time the order has saved against random order, if that can be told."""
    if not log.questions:
        return Saving()
    race = Race(log)
    return judge(race.evidence(*race.models())) if race.can_tell else Saving()


def judge(evidence: Evidence) -> Saving:
    """Estimate 1 - t / T, where chosen work reaches in time t the F1 that random work has after T.

    The range comes from resampling the controls that both are scored on, and the luck of training.
    """
    random_f1, chosen_f1s = (
        f1_of(counts.sum(axis=0)) for counts in (evidence.at_random, evidence.chosen)
    )
    if not random_f1:  # any work at all would reach it
        return Saving()
    # The noise is itself estimated from a few folds, so it follows Student's distribution.
    luck = evidence.training_noise * np.random.default_rng(1).standard_t(FOLDS - 1, RESAMPLES)
    resampled_random = resampled_f1(evidence.at_random)
    resampled_chosen = resampled_f1(evidence.chosen)
    # Time that was saved is saved, even by lucky choices, so only the random side's luck counts.
    # A loss speaks against the strategy, so the upper end allows for both sides' luck.
    low, high = (
        float(
            np.quantile(
                _savings(evidence, resampled_random + allowed_luck, resampled_chosen),
                quantile,
                method="nearest",
            )
        )
        for allowed_luck, quantile in zip((luck, luck * np.sqrt(2)), INTERVAL, strict=True)
    )
    # If the very first trial always reaches that F1, the range has no width and measures nothing.
    if low == 1 - evidence.chosen_seconds[0] / evidence.random_seconds:
        return Saving()
    (value,) = _savings(evidence, random_f1[None], chosen_f1s[None]).tolist()
    verdict: Verdict = "saved" if low > 0 else "unclear"
    if high < 0 and evidence.chosen_seconds[-1] >= evidence.random_seconds:
        verdict = "lost"
    # A saving of minus infinity means that the F1 was never reached, and is given as None.
    value, least, most = (figure if np.isfinite(figure) else None for figure in (value, low, high))
    return Saving(verdict, value, least, most, evidence.random_seconds / 3600)


def _savings(evidence: Evidence, target_f1s: FloatArray, curves: FloatArray) -> FloatArray:
    """For each row, give 1 - t / T, where its curve reaches its target F1 in time t.

    T is the random work's time. A curve is smoothed by a parabola in log time. One that never
    reaches its target gets minus infinity.
    """
    tried = evidence.chosen_seconds
    prior = evidence.prior_seconds
    grid = np.geomspace(tried[0], tried[-1], GRID_POINTS)

    def scaled(seconds: FloatArray) -> FloatArray:
        """Put these seconds on a log scale, on which the random work's time is 0."""
        return np.asarray(np.log((prior + seconds) / (prior + evidence.random_seconds)))

    smoothed = polyval(scaled(grid), polyfit(scaled(tried), curves.T, deg=2))
    reached = smoothed >= target_f1s[:, None]
    savings = 1 - grid[reached.argmax(axis=1)] / evidence.random_seconds
    return np.where(reached.any(axis=1), savings, -np.inf)
