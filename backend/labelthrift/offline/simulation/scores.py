"""Micro-averaged F1 on a fixed test set, from 0 to 1."""

from collections.abc import Collection, Iterable

import numpy as np

from labelthrift.core import bio
from labelthrift.core.values import Annotation, IntArray, Span
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.learners.svm.model import Svm


class SpanTest:
    """Exact match: a span is right if its label and both of its ends are."""

    def __init__(self, index: TokenIndex, gold: Iterable[Annotation]) -> None:
        self.index = index
        self.gold = {(row, span) for row, each in enumerate(gold) for span in each.spans}
        self.positives = len(self.gold)

    def f1(self, crf: Crf) -> float:
        return self.f1_of(crf.best_tags(self.index), crf.labels)

    def f1_of(self, tags: IntArray, labels: tuple[str, ...]) -> float:
        index = self.index
        firsts, lasts = bio.entities(tags, np.diff(index.token_rows, prepend=-1) != 0)
        columns: Iterable[IntArray] = (
            *(index.token_rows[firsts], index.starts[firsts], index.ends[lasts]),
            (tags[firsts] - 1) // 2,
        )
        right = sum(
            (row, Span(start, end, labels[label])) in self.gold
            for row, start, end, label in zip(*(each.tolist() for each in columns), strict=True)
        )
        return _f1(right, len(firsts), self.positives)


class AnswerTest:
    """A gold answer that is about no instance of ours counts as missed."""

    def __init__(self, instances: Instances, gold: Collection[Annotation]) -> None:
        self.instances = instances
        self.positives = sum(len(set(each.answers)) for each in gold)
        self.having: dict[str, list[int]] = {}
        for row, annotation in enumerate(gold):
            own = {instances.about(each): each for each in instances.of_task(row)}
            for answer in set(annotation.answers):
                if answer.about in own:
                    self.having.setdefault(answer.label, []).append(own[answer.about])

    def f1(self, svm: Svm) -> float:
        decisions = svm.decisions(self.instances)
        right = sum(
            np.count_nonzero(decisions[self.having.get(name, []), column])
            for column, name in enumerate(svm.classes)
        )
        return _f1(int(right), int(decisions.sum()), self.positives)


def _f1(right: int, predicted: int, positives: int) -> float:
    return 2 * right / (predicted + positives) if right else 0.0
