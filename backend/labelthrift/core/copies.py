"""Recognise copies of a text, whatever their spacing or letter case."""

import re
from unicodedata import normalize

from labelthrift.core.hashing import text_hash
from labelthrift.core.values import PART_BREAK

# What tokenisers and editors add, drop or replace: white space, quotes and invisible characters.
INCIDENTAL = re.compile(rf"[\s{PART_BREAK}\"'`\u2018-\u201f\xab\xbb\xad\u200b-\u200f\ufeff]+")


def copy_hash(text: str) -> int:
    """A hash that a text shares with its copies.

    Texts with the same hash must never stand on both sides of a test.
    """
    return text_hash(INCIDENTAL.sub("", normalize("NFKC", text).casefold()))
