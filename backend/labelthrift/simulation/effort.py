"""How long a simulated annotator takes over a task."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from labelthrift.core.questions import Question
from labelthrift.core.values import Judgement

NOISE = 0.4  # the sigma of a lognormal factor on every time


@dataclass(frozen=True, eq=False)
class Material:
    """The tasks that simulated annotators work on, with their true labels."""

    questions: tuple[Question, ...]
    texts: Mapping[int, str]
    gold: Mapping[int, Judgement]


class Effort(NamedTuple):
    words: int
    entities: int
    entity_words: int
    entity_letters: int

    @classmethod
    def of(cls, text: str, annotation: Judgement) -> "Effort":
        marked = [text[span.start : span.end] for span in annotation.spans]
        entity_words = sum(len(entity.split()) for entity in marked)
        return cls(len(text.split()), len(marked), entity_words, sum(map(len, marked)))


def standard_seconds(effort: Effort) -> float:
    """The usual annotator's time, which is linear in the words read and the entities marked."""
    return 1.5 + 0.35 * effort.words + 3.5 * effort.entities + 0.3 * effort.entity_words


def fixed_cost_seconds(effort: Effort) -> float:
    """The time of an annotator who takes nearly as long over every task."""
    return 12 + 0.2 * standard_seconds(effort)


def non_linear_seconds(effort: Effort) -> float:
    """The time of one who skims long texts, and is slowed by crowded ones and long names."""
    crowding = effort.entities * sqrt(effort.entities)
    return 1 + 1.8 * sqrt(effort.words) + 2 * crowding + 0.08 * effort.entity_letters
