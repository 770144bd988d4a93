"""The model's answers for some tasks, each with the model's confidence in it."""

from collections.abc import Iterable, Sequence

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import in_text_order
from labelthrift.core.values import Answer
from labelthrift.features.pool import Pool
from labelthrift.learners.inference import DIRECTION, Fitted, Predictions
from labelthrift.suggestions.records import Offer, Proposal


def proposed(models: Sequence[Fitted], pool: Pool, tasks: Iterable[int]) -> dict[int, Offer]:
    """Make an offer, with nothing shown yet, for each of these tasks that the models can read."""
    readable = pool.select_readable(tasks)
    if not (models and len(readable.index)):
        return {}
    predicted = Predictions(models, readable)
    confidences: dict[tuple[int, Answer], float] = {}
    for fitted in models:
        if fitted.question.facet != DIRECTION:
            chances = _confidences(predicted, fitted)
            confidences.update(zip(predicted.found(fitted), chances, strict=True))
    return {
        int(readable.index.task_ids[row]): Offer(
            text_hash=int(readable.index.text_hashes[row]),
            proposals=tuple(
                Proposal(answer, confidences[row, in_text_order(answer)]) for answer in answers
            ),
        )
        for row, answers in enumerate(predicted.answers())
    }


def _confidences(predicted: Predictions, fitted: Fitted) -> list[float]:
    """The probability of each answer in `predicted.found`.

    A span has that of its least certain word, or of its ending where it does.
    """
    view = predicted.view(fitted)
    posterior = predicted.posterior(fitted)
    decisions = fitted.model.decisions(view)
    table = posterior.probabilities
    answers = view.answers_in(decisions)
    if view.instances is not None:
        confidences = [
            table[item, posterior.columns.searchsorted(label)] for _, label, item, _ in answers
        ]
    else:
        of_tags = table[np.arange(len(table)), posterior.columns.searchsorted(decisions)]
        ends_before = np.append(1 - table @ bio.is_inner(posterior.columns), 1)
        confidences = [
            min(of_tags[first : last + 1].min(), ends_before[last + 1])
            for _, _, first, last in answers
        ]
    return [round(max(float(confidence), 0), 3) for confidence in confidences]
