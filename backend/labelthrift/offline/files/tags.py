"""Words with a tag each, in any of the usual schemes, as a text with spans."""

import re
from collections.abc import Sequence

from labelthrift.core.values import Span

# IOB1, BIO, BIOES, BILOU and BMES. The label may be left out where there is only one.
TAG = re.compile(r"O|([BIESLUM])(?:[-_](.+))?", re.IGNORECASE)
UNNAMED = "entity"


def tagged_text(words: Sequence[str], tags: Sequence[str]) -> tuple[str, list[Span]]:
    """A tag that is only a label, as in the IO scheme, continues an entity of that label."""
    spans: list[Span] = []
    start, open_label = 0, None
    for word, tag in zip(words, tags, strict=True):
        known = TAG.fullmatch(tag)
        prefix, label = ((known[1] or "O").upper(), known[2] or UNNAMED) if known else ("I", tag)
        end = start + len(word)
        if prefix != "O":
            continues = prefix in "IMEL" and label == open_label
            spans.append(Span(spans.pop().start if continues else start, end, label))
        start, open_label = end + 1, label if prefix in "BIM" else None
    return " ".join(words), spans
