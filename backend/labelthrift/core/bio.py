"""Character spans to BIO tags and back.

Tag 0 is O. Label i has the tags B = 2i + 1 and I = 2i + 2. Only this file relies on those numbers.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from labelthrift.core.ranges import expand
from labelthrift.core.repairs import Repair
from labelthrift.core.values import BoolArray, IntArray, Span

OUTSIDE = 0
# Offsets are cut to this, so that a wild one cannot reach into the next text.
LONGEST_TEXT = 2**31
Entity = tuple[int, int, int, int]  # its text, label, first token and last token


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

    `starts` and `ends` are the tokens' offsets, and a span tags every token that it touches.
    `shifts` are added to the spans' offsets, so that one call can tag many texts laid end to end.
    """
    # Each of these arrays has an entry for each span. An unknown label has the place -1.
    label_places = {label: place for place, label in enumerate(labels)}
    span_labels = np.array([label_places.get(span.label, -1) for span in spans], dtype=np.int64)
    offsets = np.array([[span.start for span in spans], [span.end for span in spans]])
    span_starts, span_ends = offsets.clip(-1, LONGEST_TEXT).astype(np.int64) + shifts
    # A span touches the tokens from its first up to, and without, its stop.
    firsts = ends.searchsorted(span_starts, side="right")
    stops = starts.searchsorted(span_ends)
    is_known = span_labels >= 0
    is_kept = is_known & (firsts < stops) & (span_starts < span_ends)
    repairs = {
        Repair.UNKNOWN_LABEL: np.sum(~is_known),
        Repair.NO_TOKENS: np.sum(is_known & ~is_kept),
    }

    # Few spans share a token with another, so those are settled one by one. They are ranked with
    # the longest first, and then the earliest. Exact repeats have one rank, and count as one span.
    tokens, owners = expand(firsts[is_kept], stops[is_kept])
    contested = np.flatnonzero(is_kept)[owners[np.bincount(tokens)[tokens] > 1]]
    is_kept[contested] = False
    by_rank = {
        (span_starts[span] - span_ends[span], span_starts[span], spans[span].label): span
        for span in np.unique(contested)
    }
    is_taken = np.zeros(len(starts), dtype=bool)
    for _, span in sorted(by_rank.items()):
        its_tokens = slice(firsts[span], stops[span])
        if not is_taken[its_tokens].any():
            is_taken[its_tokens] = is_kept[span] = True
    repairs[Repair.OVERLAPPING] = np.sum(~is_kept[list(by_rank.values())])

    # The spans that are left share no token. Each one's first token gets B, and the others get I.
    firsts = firsts[is_kept]
    stops = stops[is_kept]
    tags = np.zeros(len(starts), dtype=np.int64)
    tokens, owners = expand(firsts, stops)
    tags[tokens] = tags_of(span_labels[is_kept][owners], tokens > firsts[owners])

    # A span that cuts a word grows to its tokens, and one with white space at an end shrinks.
    growth = np.array([span_starts[is_kept] - starts[firsts], ends[stops - 1] - span_ends[is_kept]])
    has_grown = (growth > 0).any(axis=0)
    repairs[Repair.ALIGNED] = has_grown.sum()
    repairs[Repair.TRIMMED] = np.sum(growth.any(axis=0) & ~has_grown)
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
