"""When each label entered the labelling config. Older annotations are no proof of its absence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.values import Annotation, BoolArray
from labelthrift.engine.queues.state import Classes


def following_config(
    known: Classes | None, question: Question, annotations: Sequence[Annotation], now: float
) -> Classes:
    """Notes the labels that are new. One that older annotations use was renamed, and is not."""
    if known is None:
        return Classes(offered_after=dict.fromkeys(question.labels, 0))
    renamed = set()
    if known.offered_after.keys() - set(question.labels):
        renamed = {mark.label for each in annotations for mark in question.marks_of(each)}
    latest = max((each.id for each in annotations if not each.skipped), default=0)
    offered_after = {
        label: known.offered_after.get(label, 0 if label in renamed else latest)
        for label in question.labels
    }
    added_at = {
        label: known.added_at.get(label, now) for label, after in offered_after.items() if after
    }
    return replace(known, offered_after=offered_after, added_at=added_at)


def offered_to(
    annotations: Sequence[Annotation], labels: Sequence[str], known: Classes
) -> BoolArray:
    """For each annotation and label, whether the annotator could have given it."""
    table = np.ones((len(annotations), len(labels)), dtype=bool)
    for column, label in enumerate(labels):
        if after := known.offered_after.get(label):
            added_at = known.added_at.get(label, np.inf)
            table[:, column] = [it.id > after or it.updated_at > added_at for it in annotations]
    return table
