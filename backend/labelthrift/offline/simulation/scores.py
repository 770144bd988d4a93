"""Micro-averaged F1 on a fixed test set, from 0 to 1."""

from collections.abc import Iterable

from labelthrift.core.values import Annotation
from labelthrift.engine.features.features import Features
from labelthrift.engine.learners.answers import answers
from labelthrift.engine.learners.protocol import Model


class Scorer:
    """An answer is right if its label and the offsets of what it is about match exactly."""

    def __init__(self, features: Features, gold: Iterable[Annotation]) -> None:
        self.features = features
        self.gold = [each.marks(features.recipe.job) for each in gold]
        self.positives = sum(map(len, self.gold))

    def f1(self, model: Model | None, labels: tuple[str, ...]) -> float:
        if model is None:
            return 0.0
        found = answers(model, self.features, labels)
        right = sum(len(gold.intersection(own)) for gold, own in zip(self.gold, found, strict=True))
        return 2 * right / (sum(map(len, found)) + self.positives) if right else 0.0
