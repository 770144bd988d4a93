"""Simulated annotators. They copy the gold labels, and differ in how long they take."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import sqrt
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from labelthrift.core.values import Annotation

if TYPE_CHECKING:
    from labelthrift.offline.simulation.splits import Split

NOISE = 0.4  # the sigma of a lognormal factor on every time
STANDARD, RECORDED = "standard", "recorded"
Label = TypeVar("Label")


class Effort(NamedTuple):
    words: int
    entities: int
    entity_words: int
    entity_letters: int

    @classmethod
    def of(cls, text: str, annotation: Annotation) -> "Effort":
        marked = [text[span.start : span.end] for span in annotation.spans]
        entity_words = sum(len(each.split()) for each in marked)
        return cls(len(text.split()), len(marked), entity_words, sum(map(len, marked)))


def standard_seconds(effort: Effort) -> float:
    return 1.5 + 0.35 * effort.words + 3.5 * effort.entities + 0.3 * effort.entity_words


def fixed_cost_seconds(effort: Effort) -> float:
    return 12 + 0.2 * standard_seconds(effort)


def non_linear_seconds(effort: Effort) -> float:
    """Skims long texts, slows down in crowded ones, and takes longer over long names."""
    crowding = effort.entities * sqrt(effort.entities)
    return 1 + 1.8 * sqrt(effort.words) + 2 * crowding + 0.08 * effort.entity_letters


@dataclass(frozen=True)
class Annotator:
    description: str
    seconds: Callable[[Effort], float] | None  # None replays the recorded lead times
    misses: float = 0.0

    def work(self, split: "Split", seed: int) -> dict[int, Annotation]:
        """What they would submit for each task. It does not depend on the order of work."""
        texts, gold = split.texts, split.gold
        if self.seconds is None:
            return dict(gold)
        random = np.random.default_rng(seed)
        noises = random.lognormal(sigma=NOISE, size=len(gold)).tolist()

        def noticed(labels: Iterable[Label]) -> tuple[Label, ...]:
            return tuple(label for label in labels if random.random() >= self.misses)

        work = {}
        for (task, each), noise in zip(gold.items(), noises, strict=True):
            each = replace(each, answers=noticed(each.answers))
            if split.pool.instances is None:  # otherwise any spans are given
                each = replace(each, spans=noticed(each.spans))
            seconds = self.seconds(Effort.of(texts[task], each)) * noise
            work[task] = replace(each, lead_time=seconds)
        return work


ANNOTATORS = {
    STANDARD: Annotator("a simulated annotator", standard_seconds),
    "fixed-cost": Annotator("a simulated annotator with mostly fixed times", fixed_cost_seconds),
    "non-linear": Annotator("a simulated annotator with non-linear times", non_linear_seconds),
    "careless": Annotator("a simulated annotator who misses 15%", standard_seconds, misses=0.15),
    RECORDED: Annotator("a simulated annotator with the export's labels and lead times", None),
}
