"""Character spans to BIO tags and back.

Tag 0 is O. Label i has the tags B = 2i + 1 and I = 2i + 2. Only this file relies on those numbers.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum

import numpy as np

from labelthrift.core.ranges import expand
from labelthrift.core.values import BoolArray, IntArray, Span

OUTSIDE = 0
# Offsets are cut to this, so that a wild one cannot reach into the next text.
LONGEST_TEXT = 2**31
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
    """The tag for each label's position: I where `inner` is set, and otherwise B."""
    return np.asarray(2 * labels + 1 + inner)


def begins(tags: IntArray) -> BoolArray:
    """Which of these are B tags."""
    return np.asarray(tags % 2 == 1)


def is_inner(tags: IntArray) -> BoolArray:
    """Which of these are I tags."""
    return np.asarray((tags != OUTSIDE) & ~begins(tags))


def mark(tags: IntArray, first: int, stop: int, label: int) -> None:
    """Tags these tokens as one entity, in place."""
    tags[first] = 2 * label + 1
    tags[first + 1 : stop] = 2 * label + 2


def encode(
    spans: Sequence[Span],
    starts: IntArray,
    ends: IntArray,
    labels: Sequence[str],
    shifts: IntArray | int = 0,
) -> tuple[IntArray, Counter[Repair]]:
    """Turn spans into a BIO tag for each token, and count the repairs that this took.

    `starts` and `ends` are the tokens' offsets. Of overlapping spans the longest wins, and then the
    earliest. `shifts` are added to the spans' offsets, so that one call can tag many texts laid end
    to end.
    """
    label_places = {label: place for place, label in enumerate(labels)}
    label = np.array([label_places.get(span.label, -1) for span in spans], dtype=np.int64)
    offsets = np.array([[span.start for span in spans], [span.end for span in spans]])
    start, end = offsets.clip(-1, LONGEST_TEXT).astype(np.int64) + shifts
    # Each span covers the tokens from `firsts` up to `stops`.
    firsts = ends.searchsorted(start, side="right")
    stops = starts.searchsorted(end)
    usable = np.flatnonzero((label >= 0) & (firsts < stops) & (start < end))

    # Few spans share a token with another, so those are settled one by one.
    tokens, owners = expand(firsts[usable], stops[usable])
    contested = usable[np.unique(owners[np.bincount(tokens)[tokens] > 1])]
    # The keys sort the longest span first, and merge exact repeats.
    distinct = {
        (start[number] - end[number], start[number], spans[number].label): number
        for number in contested
    }
    is_taken = np.zeros(len(starts), dtype=bool)
    winners = []
    for _, number in sorted(distinct.items()):
        if not is_taken[firsts[number] : stops[number]].any():
            is_taken[firsts[number] : stops[number]] = True
            winners.append(number)
    kept = np.append(np.setdiff1d(usable, contested), winners).astype(np.int64)

    tags = np.zeros(len(starts), dtype=np.int64)
    tokens, owners = expand(firsts[kept], stops[kept])
    tags[tokens] = tags_of(label[kept][owners], tokens > firsts[kept][owners])
    # How far each kept span's tokens reach past its two ends.
    overhang = np.array([start[kept] - starts[firsts[kept]], ends[stops[kept] - 1] - end[kept]])
    is_aligned = (overhang > 0).any(axis=0)
    repairs = {
        Repair.UNKNOWN_LABEL: np.sum(label < 0),
        Repair.NO_TOKENS: np.sum(label >= 0) - len(usable),
        Repair.OVERLAPPING: len(distinct) - len(winners),
        Repair.ALIGNED: is_aligned.sum(),
        Repair.TRIMMED: np.sum(overhang.any(axis=0) & ~is_aligned),
    }
    return tags, Counter({kind: int(count) for kind, count in repairs.items() if count})


def entities(tags: IntArray, texts: IntArray) -> list[Entity]:
    """Read the entities from BIO tags.

    `texts` has each token's text. An I tag that continues no entity begins one.
    """
    labels = label_of(tags)
    inside = tags != OUTSIDE
    # An I tag continues the token before it if that has the same label and is in the same text.
    continues = is_inner(tags) & (np.diff(labels, prepend=-1) == 0)
    continues &= np.diff(texts, prepend=-1) == 0
    firsts = np.flatnonzero(inside & ~continues)
    lasts = np.flatnonzero(inside & ~np.roll(continues, -1))
    return list(
        map(tuple, np.column_stack([texts[firsts], labels[firsts], firsts, lasts]).tolist())
    )
