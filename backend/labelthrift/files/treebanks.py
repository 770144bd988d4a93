"""CoNLL-U, with entity tags in its MISC column or in a column of their own."""

import re
from itertools import chain

from conllu import Token, parse
from conllu.exceptions import ParseException

from labelthrift.core.errors import FileError
from labelthrift.files.fields import named_column
from labelthrift.files.tags import Tagged, are_tags, chosen_tags

# After any comments, the first word has ten columns, of which the seventh is a number or empty.
CONLLU_START = re.compile(
    r"\s*# global\.columns ="
    r"|(#.*\n|\s)*+(?=.*(\t_|=))1(-\d+)?(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){3}\n"
)
NO_VALUE = ("_", "*")


def read_conllu(text: str, control: str | None, text_key: str | None) -> Tagged:
    """Read the sentences and their entity tags.

    `control` names an attribute in MISC, or a column.
    """
    try:
        sentences = parse(text)
    except ParseException as error:
        raise FileError(
            f"is not valid CoNLL-U: {str(error).rstrip('.')}. Correct that line."
        ) from None
    # A contraction and an empty node have ids such as 1-2 and 1.1, and are no words.
    words = [
        [_attributes(token) for token in sentence if not isinstance(token.get("id"), tuple)]
        for sentence in sentences
    ]
    columns: dict[str, list[str]] = {}
    for word in chain.from_iterable(words):
        for name, value in word.items():
            columns.setdefault(name, []).append(value)
    # An attribute such as Sex=M has neither an O nor a label, and so holds no tags.
    tags = {
        name: values
        for name, values in columns.items()
        if are_tags(values) and ("O" in values or any(value[1:] for value in values))
    }
    if not tags:
        raise FileError(
            "is CoNLL-U, and has no entity tags such as NE=B-PER in its last column. Give a file "
            "that has some."
        )
    tag_name, notes = chosen_tags(tags, control)
    word_name = named_column(("form", "lemma"), text_key or "form", "--text-key")
    records = []
    document = None
    for position, sentence in enumerate(sentences):
        if sentence.metadata.keys() & {"newdoc", "newdoc id"}:
            document = position
        records.append(
            {
                "text": sentence.metadata.get("text"),
                "tokens": [word.get(word_name, "_") for word in words[position]],
                "ner_tags": [word.get(tag_name, "O") for word in words[position]],
                "doc": document,
            }
        )
    return records, notes


def _attributes(token: Token) -> dict[str, str]:
    """The token's columns that hold plain text, and each attribute of its MISC column."""
    misc = token.get("misc") or {}
    attributes = token | {name if value else "misc": value or name for name, value in misc.items()}
    return {
        name: value
        for name, value in attributes.items()
        if isinstance(value, str) and (name == "form" or value not in NO_VALUE)
    }
