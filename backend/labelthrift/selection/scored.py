"""What each task is worth to all the questions together."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.pool import Pool
from labelthrift.learners.inference import DIRECTION, Fitted, Predictions
from labelthrift.learners.protocol import Posterior
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.selection.units import landmark_units, word_units
from labelthrift.strategies.protocol import Units
from labelthrift.training.state import RoundState
from labelthrift.training.stop_rule import Stopping

# A question whose predictions have settled counts for this much of one whose have not.
SETTLED_WEIGHT = 0.25


class ScoredTasks:
    """Each model's figures are scaled to the same mean over the candidates, and then added up."""

    def __init__(
        self,
        tasks: Pool,
        models: Sequence[Fitted],
        state: RoundState,
        is_open: BoolArray,
        labelled: Callable[[], Pool],
        recent: RecentScores | None = None,
    ) -> None:
        """Run the models on the tasks, and give each model its weight.

        With `recent` scores no model is run, and only the uncertainty is known.
        """
        self.tasks = tasks
        self._is_open = is_open
        self._labelled = labelled
        self._models = [fitted for fitted in models if fitted.question.facet != DIRECTION]
        if recent is None:
            predicted = Predictions(self._models, tasks)
            self.posteriors = [
                (predicted.view(fitted), predicted.posterior(fitted)) for fitted in self._models
            ]
            entities = predicted.expected_entities()
        else:
            unknown = np.zeros((0, 0)), np.zeros(0, np.int64)
            self.posteriors = [
                (tasks, Posterior(uncertainty, *unknown)) for uncertainty in recent.uncertainty
            ]
            entities = recent.entities
        self.questions = [fitted.question for fitted in self._models]
        layers = Counter(question.name for question in self.questions)
        self._weights = [
            (SETTLED_WEIGHT if state.stopping.get(question.key, Stopping()).advised else 1)
            / layers[question.name]
            for question in self.questions
        ]
        if not models:  # with nothing to learn every word is in equal doubt, so variety decides
            ones = np.ones(len(tasks.item_rows))
            self.posteriors = [
                (tasks, Posterior(ones, ones[:, None] / 2, np.zeros(1, np.int64), exclusive=False))
            ]
            self._weights = [1]
        self.time_features = tasks.time_features(entities)

    def uncertainty(self, rows: IntArray) -> FloatArray:
        """Give the uncertainty of each of these rows, summed over its items and the models."""
        return self._added(
            [view.sum_by_task(posterior.uncertainty)[rows] for view, posterior in self.posteriors]
        )

    def entropy(self, rows: IntArray) -> FloatArray:
        """Give the entropy of each of these rows, summed over its items and the models."""
        return self._added(
            [view.sum_by_task(posterior.entropy())[rows] for view, posterior in self.posteriors]
        )

    def gaps(self, rows: IntArray) -> FloatArray:
        """Give, for each of these rows, the smallest lead of a best answer over the next best."""
        gaps = np.ones(len(self.tasks.index))
        for view, posterior in self.posteriors:
            np.minimum.at(gaps, view.item_rows, posterior.gaps())
        return gaps[rows]

    def units(self, rows: IntArray, in_hand: IntArray) -> list[Units]:
        """The units of these rows. The rows that people have `in_hand` count as picked already."""
        of_models = []
        for whole in self._units:
            units = replace(whole, worth=whole.worth.copy())
            for row in in_hand.tolist():
                units.settle(row)
            of_models.append(replace(units, reach=units.reach[rows]))
        scales = self._scales([units.reach @ units.worth for units in of_models])
        return [
            replace(units, worth=units.worth * scale)
            for units, scale in zip(of_models, scales, strict=True)
        ]

    @cached_property
    def _units(self) -> list[Units]:
        """For each model, list what labelling a task would teach it about, for `coverage` to weigh.

        A span model's units are words. A classifier's are landmarks, which stand for similar items.
        """
        labelled = self._labelled()
        views = list(map(Predictions(self._models, labelled).view, self._models)) or [labelled]
        return [
            (word_units if view.instances is None else landmark_units)(
                view, posterior, self._is_open, labelled_view
            )
            for (view, posterior), labelled_view in zip(self.posteriors, views, strict=True)
        ]

    def _added(self, values: list[FloatArray]) -> FloatArray:
        """Add up the models' figures, each scaled to a total that is its weight."""
        return np.asarray(self._scales(values) @ np.array(values))

    def _scales(self, values: list[FloatArray]) -> FloatArray:
        """Give the factor for each model's values that makes their total go with its weight.

        The largest is 1, so the figures of a single model stay as they are.
        """
        totals = np.array([value.sum() for value in values])
        scales = np.divide(self._weights, totals, out=np.zeros(len(totals)), where=totals > 0)
        return np.asarray(scales / (scales.max() or 1))
