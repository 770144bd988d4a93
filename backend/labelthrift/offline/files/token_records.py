"""Hugging Face's records of `tokens` and `ner_tags`, as records of a text and its entities."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt

from labelthrift.core.errors import FileError, parsed
from labelthrift.core.values import Span
from labelthrift.offline.files.tags import tagged_text

NUMBERED = (
    "The tags are numbers, so the labels' names are not known. They are read as 0 for O, and then "
    "B and I of each label in turn."
)


class _Tagged(BaseModel):
    tokens: list[str]
    ner_tags: list[NonNegativeInt] | list[str | None] = Field(
        validation_alias=AliasChoices("ner_tags", "tags")
    )


def with_tags_as_entities(rows: Sequence[object]) -> tuple[list[object], list[str]]:
    """Other records stay as they are. The second list has any notes."""
    converted, notes = list(rows), set()
    for position, row in enumerate(rows):
        if (
            isinstance(row, dict)
            and "tokens" in row
            and row.keys() & {"ner_tags", "tags"}
            and "spans" not in row
        ):
            record = parsed(_Tagged, row, position)
            if len(record.tokens) != len(record.ner_tags):
                raise FileError(
                    f"has {len(record.tokens)} tokens and {len(record.ner_tags)} tags in record "
                    f"{position + 1}. Give each token one tag."
                )
            if numbers := [each for each in record.ner_tags if isinstance(each, int)]:
                notes.add(NUMBERED)
            tags = _named(numbers, position) or [str(each or "O") for each in record.ner_tags]
            text, spans = _in_own_text(row.get("text"), record.tokens, tags)
            entities = {
                "entities": list(map(asdict, spans)),
                "our has_gaps": None in record.ner_tags,
            }
            converted[position] = row | entities | {"text": text}
    return converted, list(notes)


def _in_own_text(text: object, tokens: list[str], tags: list[str]) -> tuple[str, list[Span]]:
    """Where the record has the text that its tokens were cut from, that keeps its spacing."""
    spaced, spans = tagged_text(tokens, tags)
    if not isinstance(text, str) or "".join(text.split()) != "".join(spaced.split()):
        return spaced, spans
    old, new = ([at for at, it in enumerate(each) if not it.isspace()] for each in (spaced, text))
    moved = (
        (bisect_left(old, span.start), bisect_left(old, span.end) - 1, span.label) for span in spans
    )
    return text, [
        Span(new[first], new[last] + 1, label) for first, last, label in moved if first <= last
    ]


def _named(numbers: list[int], position: int) -> list[str]:
    """The tags that these numbers stand for, where 0 is O, 1 is B-1, 2 is I-1, 3 is B-2."""
    tags = []
    for before, number in pairwise([0, *numbers]):
        label, is_inner = divmod(number + 1, 2)
        if number and is_inner and number - before not in (0, 1):
            raise FileError(
                f"has numbers for tags, and in record {position + 1} they do not follow the usual "
                "order of O, B, I, B, I. Save the tags' names, such as B-PER, instead."
            )
        tags.append(f"{'BI'[is_inner]}-{label}" if number else "O")
    return tags
