"""Score another model like anybody else: alone, beside ours, and ours without it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.thresholds import FEWEST_SCORED
from labelthrift.core.values import IntArray
from labelthrift.evaluation.bootstrap import estimate, label_score
from labelthrift.evaluation.records import Sources
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.learners.evidence.weigh import their_model
from labelthrift.learners.evidence.weighed import Weighed
from labelthrift.learners.inference import Fitted
from labelthrift.training.questions import QuestionTrainingSet

# Each fold is its rows, with the models that did not see them.
Folds = Sequence[tuple[IntArray, list[Fitted]]]


def as_on_the_rest(log: WorkLog, folds: Folds) -> Iterator[tuple[IntArray, list[Fitted]]]:
    """Take the other model's help away from some tasks, so that as few have it as unlabelled ones.

    An LLM is asked about the controls first. Their scores would not hold for texts it never saw.
    """
    index = log.pool.index
    is_hinted = log.pool.hints.covers(index)
    of_rest, of_controls = (
        is_hinted[rows].sum() / max(len(rows), 1) for rows in (log.rest, log.sample)
    )
    loses_hints = (
        is_hinted
        & (salted(index.task_ids, "hints") / 2**64 * of_controls > of_rest)
        & bool(len(log.rest))
    )
    for rows, models in folds:
        for some, of_some in (
            (rows[~loses_hints[rows]], models),
            (rows[loses_hints[rows]], _without_hints(models)),
        ):
            if len(some):
                yield some, of_some


def by_source(log: WorkLog, training_set: QuestionTrainingSet, folds: Folds) -> Sources | None:
    """Score all three on the controls that the other model has answered. None if those are few."""
    controls = log.controls[log.pool.hints.covers(log.pool.index)[log.controls]]
    if not folds or len(controls) < log.pool.needed(FEWEST_SCORED):
        return None
    theirs = [
        Fitted(facet.question, their_model(facet.question, facet.tasks))
        for facet in training_set.facets
    ]

    def match_counts(changed: Callable[[list[Fitted]], list[Fitted]]) -> IntArray:
        parts = ((np.intersect1d(rows, controls), models) for rows, models in folds)
        return np.concatenate(
            [
                training_set.match_counts(changed(models), rows)
                for rows, models in parts
                if len(rows)
            ]
        )

    ours = match_counts(_without_hints)
    scores = (
        estimate(training_set.totals(counts))
        for counts in (match_counts(lambda _: theirs), ours, match_counts(list))
    )
    labels = (
        label_score(label, ours[:, column], 0) for column, label in enumerate(training_set.labels)
    )
    return Sources(len(controls), tuple(labels), *scores)


def _without_hints(models: Iterable[Fitted]) -> list[Fitted]:
    return [
        replace(fitted, model=fitted.model.without_hints())
        if isinstance(fitted.model, Weighed)
        else fitted
        for fitted in models
    ]
