"""Hugging Face's records of `tokens` and `ner_tags`, as records of a text and its entities."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt

from labelthrift.core.errors import FileError, parsed
from labelthrift.files.tags import tagged_spans

NUMBERED = (
    "The tags are numbers, so the labels' names are not known. They are read as 0 for O, and then "
    "B and I of each label in turn."
)


class _Tagged(BaseModel):
    tokens: list[str]
    ner_tags: list[NonNegativeInt] | list[str | None] = Field(
        validation_alias=AliasChoices("ner_tags", "tags")
    )


def read_tags_as_entities(rows: Sequence[object]) -> list[str]:
    """Give each record of tagged tokens a text and entities, and return any notes."""
    notes = []
    for position, row in enumerate(rows):
        if not isinstance(row, dict) or "spans" in row:
            continue
        if "tokens" in row and row.keys() & {"ner_tags", "tags"}:
            record = parsed(_Tagged, row, position)
            if len(record.tokens) != len(record.ner_tags):
                raise FileError(
                    f"has {len(record.tokens)} tokens and {len(record.ner_tags)} tags in record "
                    f"{position + 1}. Give each token one tag."
                )
            if numbers := [tag for tag in record.ner_tags if isinstance(tag, int)]:
                notes = [NUMBERED]
            tags = _named(numbers, position) or [str(tag or "O") for tag in record.ner_tags]
            row["text"], row["entities"] = _in_own_text(row.get("text"), record.tokens, tags)
            row["our has_gaps"] = None in record.ner_tags
    return notes


def _in_own_text(text: object, tokens: list[str], tags: list[str]) -> tuple[str, list[object]]:
    """The text and its entities. A text that the tokens were cut from keeps its own spacing."""
    if not isinstance(text, str) or "".join(text.split()) != "".join("".join(tokens).split()):
        text = " ".join(tokens)
    # Count the letters of the tokens, and then look up where each letter is in the text.
    places = [letter.start() for letter in re.finditer(r"\S", text)]
    spans = tagged_spans(("".join(token.split()) for token in tokens), tags)
    return text, [
        [places[span.start], places[span.end - 1] + 1, span.label]
        for span in spans
        if span.start < span.end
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
