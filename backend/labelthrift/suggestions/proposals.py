"""The model's answers for some tasks, each with the model's confidence in it."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import TaskType, in_text_order
from labelthrift.core.values import Answer, FloatArray
from labelthrift.learners.inference import DIRECTION, Fitted, Predictions
from labelthrift.suggestions.records import Offer, Proposal


def proposed(predicted: Predictions) -> list[Offer]:
    """Make an offer for each task, with nothing shown yet."""
    confidences: dict[tuple[int, Answer], float] = {}
    for fitted in predicted.models:
        if fitted.question.facet != DIRECTION:
            confidences |= dict(
                zip(predicted.found(fitted), _confidences(predicted, fitted), strict=True)
            )
    return [
        Offer(
            text_hash=int(predicted.tasks.index.text_hashes[row]),
            proposals=tuple(
                Proposal(answer, confidences[row, in_text_order(answer)]) for answer in answers
            ),
        )
        for row, answers in enumerate(predicted.answers())
    ]


def answer_chances(predicted: Predictions, fitted: Fitted) -> FloatArray:
    """For each item and label: the chance of that answer, or that such a span begins there."""
    posterior = predicted.posterior(fitted)
    if fitted.question.job is not TaskType.SPANS:
        return posterior.probabilities
    return posterior.probabilities[:, bio.begins(posterior.columns)]


def _confidences(predicted: Predictions, fitted: Fitted) -> list[float]:
    """Of each answer in `predicted.found`. A span has that of its least certain word or end."""
    view = predicted.view(fitted)
    posterior = predicted.posterior(fitted)
    decisions = fitted.model.decisions(view)
    table = posterior.probabilities
    if view.instances is not None:
        items, labels = np.nonzero(decisions)
        found = table[items, posterior.columns.searchsorted(labels)].tolist()
    else:
        of_tags = table[np.arange(len(table)), posterior.columns.searchsorted(decisions)]
        ends_before = np.append(1 - table @ bio.is_inner(posterior.columns), 1)
        found = [
            float(min(of_tags[first : last + 1].min(), ends_before[last + 1]))
            for _, _, first, last in bio.entities(decisions, view.index.token_rows)
        ]
    return [round(max(confidence, 0), 3) for confidence in found]
