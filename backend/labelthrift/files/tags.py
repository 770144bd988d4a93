"""Words with a tag each, in any of the usual schemes, as a text with entities."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt

from labelthrift.core.errors import FileError, parsed
from labelthrift.files.fields import Row, mostly

# IOB1, BIO, BIOES, BILOU and BMES. The label may be left out where there is only one.
TAG = re.compile(r"O|([BIESLUM])(?:[-_](.+))?", re.IGNORECASE)
UNNAMED = "entity"
NUMBERED = (
    "The tags are numbers, so the labels' names are not known. They are read as 0 for O, and then "
    "B and I of each label in turn."
)


class _Tagged(BaseModel):
    """A record as Hugging Face has it. CoNLL is read into such records too."""

    tokens: list[str]
    ner_tags: list[NonNegativeInt] | list[str | None] = Field(
        validation_alias=AliasChoices("ner_tags", "tags")
    )


def are_tags(cells: Iterable[str]) -> bool:
    """Whether most of these cells look like entity tags, such as O and B-PER."""
    return mostly(map(TAG.fullmatch, cells))


def add_entities(row: Row, position: int) -> None:
    """Give a record of tagged tokens a text and entities."""
    record = parsed(_Tagged, row, position)
    if len(record.tokens) != len(record.ner_tags):
        raise FileError(
            f"has {len(record.tokens)} tokens and {len(record.ner_tags)} tags in record "
            f"{position + 1}. Give each token one tag."
        )
    numbers = [tag for tag in record.ner_tags if isinstance(tag, int)]
    tags = _named(numbers, position) or [str(tag or "O") for tag in record.ner_tags]
    words = [token.strip() for token in record.tokens]
    # A text that the tokens were cut from keeps its own spacing.
    text = row.get("text")
    if not isinstance(text, str) or "".join(text.split()) != "".join(words):
        text = " ".join(record.tokens)
    row |= {
        "text": text,
        "entities": _entities(text, words, tags),
        "our has_gaps": None in record.ner_tags,
        "our note": NUMBERED if numbers else None,
    }


def _entities(text: str, words: list[str], tags: list[str]) -> list[list[Any]]:
    """The start, the end and the label of each entity.

    A tag that is only a label, as in the IO scheme, continues an entity of that label.
    """
    entities: list[list[Any]] = []
    end = 0
    open_label = None
    for word, tag in zip(words, tags, strict=True):
        if not word:
            continue
        parts = TAG.fullmatch(tag)
        prefix = (parts[1] or "O").upper() if parts else "I"
        label = parts[2] or UNNAMED if parts else tag
        start = text.index(word, end)
        end = start + len(word)
        # Inside, middle, end and last continue an entity. Only B, I and M leave it open.
        if prefix in "IMEL" and label == open_label:
            entities[-1][1] = end
        elif prefix != "O":
            entities.append([start, end, label])
        open_label = label if prefix in "BIM" else None
    return entities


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
