"""Cut a document into passages, each of which is a sentence or a few short ones."""

from collections.abc import Collection
from itertools import pairwise

from sentencex import get_sentence_boundaries

from labelthrift.core.values import Extent

# A sentence of fewer bytes than this, which is about ten words, is joined with the next. Opening
# it as a task of its own would take longer than reading it.
SHORTEST_PASSAGE = 60


def passages_of(text: str, language: str, spans: Collection[Extent] = ()) -> list[Extent]:
    """Find each passage's start and end. None of the `spans` is cut.

    White space stays with the passage before it, so the passages add up to exactly the text.
    """
    starts = [0]
    for sentence in get_sentence_boundaries(language, text):
        start = sentence["start_index"]
        is_long_enough = len(text[starts[-1] : start].strip().encode()) >= SHORTEST_PASSAGE
        cuts_a_span = any(first < start < end for first, end in spans)
        if is_long_enough and text[start : start + 1].strip() and not cuts_a_span:
            starts.append(start)
    return list(pairwise([*starts, len(text)]))
