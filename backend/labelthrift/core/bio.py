"""Character spans to BIO tags and back. Tag 0 is O; label i has B = 2i + 1 and I = 2i + 2."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

import numpy as np

from labelthrift.core.values import BoolArray, IntArray, Span

OUTSIDE = 0


class Repair(StrEnum):
    """What had to be done to a span before the CRF could learn from it."""

    ALIGNED = "spans moved to the nearest token boundaries"
    OVERLAPPING = "spans left out for a longer one that overlaps them"
    UNKNOWN_LABEL = "spans left out because their label is not in the labelling config"
    NO_TOKENS = "spans left out because they cover no word"


def begins(tags: IntArray) -> IntArray:
    """1 for each tag that opens an entity, else 0."""
    return tags % 2


def encode(
    spans: Iterable[Span], starts: IntArray, ends: IntArray, labels: Sequence[str]
) -> tuple[IntArray, Counter[Repair]]:
    """Of overlapping spans the longest wins, then the earliest, then the first label by name."""
    tags = np.zeros(len(starts), dtype=np.int64)
    repairs: Counter[Repair] = Counter()
    for span in sorted(set(spans), key=lambda span: (span.start - span.end, span)):
        first = int(ends.searchsorted(span.start, side="right"))
        stop = int(starts.searchsorted(span.end, side="left"))
        if span.label not in labels:
            repairs[Repair.UNKNOWN_LABEL] += 1
        elif first >= stop or span.start >= span.end:
            repairs[Repair.NO_TOKENS] += 1
        elif tags[first:stop].any():
            repairs[Repair.OVERLAPPING] += 1
        else:
            if (starts[first], ends[stop - 1]) != (span.start, span.end):
                repairs[Repair.ALIGNED] += 1
            tags[first] = 2 * labels.index(span.label) + 1
            tags[first + 1 : stop] = tags[first] + 1
    return tags, repairs


def entities(tags: IntArray, opens_text: BoolArray) -> tuple[IntArray, IntArray]:
    """The first and the last token of each entity. An I tag that continues nothing opens one."""
    previous = np.where(opens_text, OUTSIDE, np.roll(tags, 1))
    inside = tags != OUTSIDE
    continues = inside & (tags % 2 == 0) & ((previous == tags) | (previous == tags - 1))
    return np.flatnonzero(inside & ~continues), np.flatnonzero(inside & ~np.roll(continues, -1))


def decode(tags: IntArray, starts: IntArray, ends: IntArray, labels: Sequence[str]) -> list[Span]:
    firsts, lasts = entities(tags, np.arange(len(tags)) == 0)
    return [
        Span(int(starts[first]), int(ends[last]), labels[(tags[first] - 1) // 2])
        for first, last in zip(firsts, lasts, strict=True)
    ]
