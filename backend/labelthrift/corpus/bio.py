"""Character spans to BIO tags and back. Tag 0 is O; label i has B = 2i + 1 and I = 2i + 2."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

import numpy as np

from labelthrift.corpus.values import IntArray, Span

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


def decode(tags: IntArray, starts: IntArray, ends: IntArray, labels: Sequence[str]) -> list[Span]:
    """An I tag that continues nothing opens an entity."""
    spans: list[Span] = []
    previous = OUTSIDE
    for tag, start, end in zip(tags.tolist(), starts.tolist(), ends.tolist(), strict=True):
        if tag != OUTSIDE:
            continues = tag % 2 == 0 and previous in (tag - 1, tag)
            spans.append(
                Span(spans.pop().start if continues else start, end, labels[(tag - 1) // 2])
            )
        previous = tag
    return spans
