"""Hugging Face's records of `tokens` and `ner_tags`, as records of a text and its entities."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt

from labelthrift.core import bio
from labelthrift.core.errors import FileError, parsed
from labelthrift.offline.files.tags import tagged_text

NUMBERED = (
    "The tags are numbers, so the labels' names are not known. They are read as 0 for O, and then "
    "B and I of each label in turn."
)


class _Tagged(BaseModel):
    tokens: list[str]
    ner_tags: list[NonNegativeInt] | list[str] = Field(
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
            tags = _named(numbers, position) or list(map(str, record.ner_tags))
            text, spans = tagged_text(record.tokens, tags)
            converted[position] = {"text": text, "entities": list(map(asdict, spans))}
    return converted, list(notes)


def _named(numbers: list[int], position: int) -> list[str]:
    tags = np.minimum(np.array(numbers, dtype=object), 2**31).astype(np.int64)
    labels, inner = bio.label_of(tags), bio.is_inner(tags)
    if (inner & (np.diff(labels, prepend=-1) != 0)).any():
        raise FileError(
            f"has numbers for tags, and in record {position + 1} they do not follow the usual "
            "order of O, B, I, B, I. Save the tags' names, such as B-PER, instead."
        )
    return [
        f"{'I' if is_inner else 'B'}-{label + 1}" if label >= 0 else "O"
        for label, is_inner in zip(labels, inner, strict=True)
    ]
