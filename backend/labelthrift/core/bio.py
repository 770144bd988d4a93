"""Character spans to BIO tags and back.

Tag 0 is O. Label i has the tags B = 2i + 1 and I = 2i + 2. Only this file relies on those numbers.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

import numpy as np

from labelthrift.core.values import BoolArray, IntArray, Span

OUTSIDE = 0
Entity = tuple[int, int, int, int]  # its text, label, first token and last token


class Repair(StrEnum):
    """What had to be done to a span before a model could learn from it."""

    ALIGNED = "spans moved to the nearest token boundaries"
    TRIMMED = "spans trimmed of the white space around them"
    OVERLAPPING = "spans left out for a longer one that overlaps them"
    UNKNOWN_LABEL = "spans left out because their label is not in the labelling config"
    NO_TOKENS = "spans left out because they cover no word"


def names(labels: Iterable[str]) -> list[str]:
    """The usual name of each tag, such as B-Drug."""
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def label_of(tags: IntArray) -> IntArray:
    """The position of each tag's label, or -1 for O."""
    return (tags - 1) // 2


def tags_of(labels: IntArray, inner: BoolArray) -> IntArray:
    return np.asarray(2 * labels + 1 + inner)


def begins(tags: IntArray) -> BoolArray:
    return np.asarray(tags % 2 == 1)


def is_inner(tags: IntArray) -> BoolArray:
    return np.asarray((tags != OUTSIDE) & ~begins(tags))


def mark(tags: IntArray, first: int, stop: int, label: int) -> None:
    """Tags these tokens as one entity, in place."""
    tags[first], tags[first + 1 : stop] = 2 * label + 1, 2 * label + 2


def encode(
    spans: Iterable[Span], starts: IntArray, ends: IntArray, labels: Sequence[str]
) -> tuple[IntArray, Counter[Repair]]:
    """A tag for each token. Of overlapping spans the longest wins, and then the earliest."""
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
            if starts[first] < span.start or ends[stop - 1] > span.end:
                repairs[Repair.ALIGNED] += 1
            elif (starts[first], ends[stop - 1]) != (span.start, span.end):
                repairs[Repair.TRIMMED] += 1
            mark(tags, first, stop, labels.index(span.label))
    return tags, repairs


def entities(tags: IntArray, texts: IntArray) -> list[Entity]:
    """`texts` has each token's text. An I tag that continues no entity begins one."""
    labels, inside = label_of(tags), tags != OUTSIDE
    continues = is_inner(tags) & (np.diff(labels, prepend=-1) == 0)
    continues &= np.diff(texts, prepend=-1) == 0
    firsts = np.flatnonzero(inside & ~continues)
    lasts = np.flatnonzero(inside & ~np.roll(continues, -1))
    columns = (each.tolist() for each in (texts[firsts], labels[firsts], firsts, lasts))
    return list(zip(*columns, strict=True))
