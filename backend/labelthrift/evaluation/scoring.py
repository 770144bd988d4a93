"""Score any model's answers against labels. An answer is right only if it matches exactly."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.questions import in_text_order
from labelthrift.core.scores import MARKED, PREDICTED, RIGHT, score
from labelthrift.core.values import Answer, Extent, IntArray
from labelthrift.evaluation.bootstrap import estimate, label_score
from labelthrift.evaluation.records import Confusion, Estimate, LabelScore

MOST_CONFUSIONS = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """The figures are micro-averages."""

    f1: Estimate
    precision: float
    recall: float
    labels: tuple[LabelScore, ...]
    confusions: tuple[Confusion, ...]  # the commonest first
    match_counts: IntArray  # a row per text

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        by_people: Iterable[Iterable[Answer]],
        by_model: Iterable[Iterable[Answer]],
    ) -> "Scores":
        """Score a model's answers against people's.

        Both have the answers to one question, text by text.
        """
        given, predicted = (
            [_comparable(*pair) for pair in zip(answers, texts, strict=True)]
            for answers in (by_people, by_model)
        )
        labels = sorted({answer.label for answers in (*given, *predicted) for answer in answers})
        columns = {label: place for place, label in enumerate(labels)}
        found_entities, marked_entities = (
            {
                (row, columns[answer.label], answer)
                for row, answers in enumerate(side)
                for answer in answers
            }
            for side in (predicted, given)
        )
        table = score(found_entities, marked_entities, len(given), len(labels))
        confused = Counter(
            (true, said)
            for of_people, of_model in zip(given, predicted, strict=True)
            for true, said, _ in mistaken_labels(of_people - of_model, of_model - of_people)
        )
        match_counts = table.sum(axis=1, dtype=np.int64)
        right, found_count, marked_count = match_counts.sum(axis=0)[[RIGHT, PREDICTED, MARKED]]
        return cls(
            f1=estimate(match_counts),
            precision=float(right / max(found_count, 1)),
            recall=float(right / max(marked_count, 1)),
            labels=tuple(
                label_score(label, table[:, column], examples=0)
                for label, column in columns.items()
            ),
            confusions=tuple(
                Confusion(*pair, count, ()) for pair, count in confused.most_common(MOST_CONFUSIONS)
            ),
            match_counts=match_counts,
        )


def _comparable(answers: Iterable[Answer], text: str) -> set[Answer]:
    """Strip the answers of outer spaces, a link's direction and the question's name."""
    return {in_text_order(replace(answer.trimmed(text), question="")) for answer in answers}


def mistaken_labels(
    missed: Set[Answer], wrong: Set[Answer]
) -> Iterator[tuple[str | None, str | None, tuple[Extent, ...]]]:
    """Yield each mistake in a text as the right label, the given one, and what it is about.

    A `missed` answer and a `wrong` one in the same place are one mistake. Any other has None for
    the side that has no answer there.
    """
    unpaired = sorted(wrong)
    for answer in sorted(missed):
        if rival := next(filter(answer.rivals, unpaired), None):
            unpaired.remove(rival)
        yield answer.label, rival.label if rival else None, answer.about
    yield from ((None, answer.label, answer.about) for answer in unpaired)
