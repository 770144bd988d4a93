"""How long a simulated annotator takes over a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import sqrt

from labelthrift.core.questions import Question
from labelthrift.core.values import Judgement

NOISE = 0.4  # the sigma of a lognormal factor on every time


@dataclass(frozen=True, eq=False)
class Material:
    """The tasks that simulated annotators work on, with their true labels."""

    questions: tuple[Question, ...]
    texts: Mapping[int, str]
    gold: Mapping[int, Judgement]
    context: float = field(default=0, kw_only=True)  # the seconds to read around each passage


def standard_seconds(text: str, annotation: Judgement) -> float:
    """The usual annotator's time, which is linear in the words read and the entities marked."""
    entities = annotation.spans
    entity_words = sum(len(text[span.start : span.end].split()) for span in entities)
    return 1.5 + 0.35 * len(text.split()) + 3.5 * len(entities) + 0.3 * entity_words


def fixed_cost_seconds(text: str, annotation: Judgement) -> float:
    """The time of an annotator who takes nearly as long over every task."""
    return 12 + 0.2 * standard_seconds(text, annotation)


def non_linear_seconds(text: str, annotation: Judgement) -> float:
    """The time of one who skims long texts, and is slowed by crowded ones and long names."""
    letters = sum(span.end - span.start for span in annotation.spans)
    crowding = sqrt(len(annotation.spans) ** 3)
    return 1 + 1.8 * sqrt(len(text.split())) + 2 * crowding + 0.08 * letters
