"""Words with a tag each, in any of the usual schemes, as a text with spans."""

import re
from collections.abc import Iterable, Mapping, Sequence

from labelthrift.core.values import Span
from labelthrift.files.fields import mostly, named_column

# IOB1, BIO, BIOES, BILOU and BMES. The label may be left out where there is only one.
TAG = re.compile(r"O|([BIESLUM])(?:[-_](.+))?", re.IGNORECASE)
UNNAMED = "entity"
# What a corpus holds: a record of `tokens` and `ner_tags` for each sentence, and notes on them.
Tagged = tuple[Sequence[object], list[str]]


def are_tags(cells: Iterable[str]) -> bool:
    return mostly(map(TAG.fullmatch, cells))


def marks_among(tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if tag.upper() != "O"]


def chosen_tags(columns: Mapping[str, list[str]], control: str | None) -> tuple[str, list[str]]:
    """The name of the column of tags to learn, and a note if there were others to choose from.

    Without `control` it is the last one, unless that is empty or holds only the inner entities of
    another, which then has its labels and over twice as many.
    """
    if control:
        return named_column(columns, control, "--control"), []
    marks = {name: marks_among(tags) for name, tags in columns.items()}
    *others, chosen = columns
    for name in reversed(others):
        is_related = not marks[chosen] or not set(marks[chosen]).isdisjoint(marks[name])
        if is_related and len(marks[name]) > 2 * len(marks[chosen]):
            chosen = name
    note = (
        f"The columns {' and '.join(columns)} hold tags. Column {chosen} is learned, and --control "
        "names another."
    )
    return chosen, [note] if others else []


def tagged_spans(words: Iterable[str], tags: Iterable[str]) -> list[Span]:
    """The entities, with offsets into the words as they are when joined without spaces.

    A tag that is only a label, as in the IO scheme, continues an entity of that label.
    """
    spans: list[Span] = []
    start = 0
    open_label = None
    for word, tag in zip(words, tags, strict=True):
        known = TAG.fullmatch(tag)
        prefix = (known[1] or "O").upper() if known else "I"
        label = known[2] or UNNAMED if known else tag
        end = start + len(word)
        if prefix != "O":
            continues = prefix in "IMEL" and label == open_label
            spans.append(Span(spans.pop().start if continues else start, end, label))
        start = end
        open_label = label if prefix in "BIM" else None
    return spans
