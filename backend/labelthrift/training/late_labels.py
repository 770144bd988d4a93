"""When each label entered the labelling config. Older annotations are no proof of its absence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.values import BoolArray, Judgement
from labelthrift.training.state import Classes


def following_config(
    known: Classes | None, question: Question, annotations: Sequence[Judgement], now: float
) -> Classes:
    """Note which labels have entered or left the config since they were `known`."""
    if known is None or not known.offered_after:
        return replace(known or Classes(), offered_after=dict.fromkeys(question.labels, 0))
    latest = max((judgement.id for judgement in annotations if not judgement.skipped), default=0)
    offered_after = {label: known.offered_after.get(label, latest) for label in question.labels}
    added_at = {
        label: known.added_at.get(label, now) for label, after in offered_after.items() if after
    }
    has_lost_one = known.has_lost_one or bool(known.offered_after.keys() - offered_after.keys())
    # A label that is in annotations from before it was added is an old one under a new name. They
    # may be renamed long after the config is, and that changes no annotation's date.
    for judgement in annotations if added_at and has_lost_one else ():
        for label in {mark.label for mark in question.marks_of(judgement)} & added_at.keys():
            if judgement.id <= offered_after[label] and judgement.updated_at <= added_at[label]:
                offered_after[label] = 0
    added_at = {label: moment for label, moment in added_at.items() if offered_after[label]}
    return replace(known, offered_after=offered_after, added_at=added_at, has_lost_one=has_lost_one)


def offered_to(
    annotations: Sequence[Judgement], labels: Sequence[str], known: Classes
) -> BoolArray:
    """For each annotation and label, whether the annotator could have given it."""
    table = np.ones((len(annotations), len(labels)), dtype=bool)
    for column, label in enumerate(labels):
        if after := known.offered_after.get(label):
            added_at = known.added_at.get(label, np.inf)
            table[:, column] = [
                judgement.id > after or judgement.updated_at > added_at for judgement in annotations
            ]
    return table
