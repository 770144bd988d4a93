"""The edits that a task is expected to need, so that it is priced as it will be shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labelthrift.core.values import FloatArray, Judgement
from labelthrift.features.time_features import edits_of
from labelthrift.learners.inference import DIRECTION, Predictions
from labelthrift.suggestions.proposals import answer_chances

# Before any work, so many suggestions count as accepted, corrected and deleted.
PRIOR_EDITS = np.array([7.5, 1.5, 1.0])
# After that, the shares are those of this many of the latest annotations.
LATEST = 100


@dataclass(frozen=True, eq=False)
class Pricing:
    least_confidence: Mapping[str, float]  # of each question that has suggestions
    shares: FloatArray  # of the suggestions that are accepted, corrected and deleted

    @classmethod
    def of(cls, least_confidence: Mapping[str, float], history: Sequence[Judgement]) -> "Pricing":
        edits = PRIOR_EDITS + edits_of(history[-LATEST:]).sum(axis=0)
        return cls(least_confidence, edits / edits.sum())

    def edits(self, predicted: Predictions) -> FloatArray:
        """A row per task. Only the answers that the model is sure enough of will be suggested."""
        counts = np.zeros(len(predicted.tasks.index))
        for fitted in predicted.models:
            least = self.least_confidence.get(fitted.question.name)
            if least is not None and fitted.question.facet != DIRECTION:
                best = answer_chances(predicted, fitted).max(axis=1, initial=0)
                counts += predicted.view(fitted).sum_by_task((best >= least).astype(np.float64))
        return np.outer(counts, self.shares)


NO_SUGGESTIONS = Pricing.of({}, ())
