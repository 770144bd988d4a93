"""Features of single tokens, each hashed once per distinct token of the pool."""

import re
from enum import IntEnum

import numpy as np

from labelthrift.core.hashing import HashArray, salted, text_hash

LONG_WORD = 14


class TokenFeature(IntEnum):
    """The columns of a lexicon, which has a row for each distinct pair of spelling and tag."""

    IDENTITY = 0
    BIAS = 1
    WORD = 2
    TAG = 3
    SHAPE = 4
    BRIEF_SHAPE = 5
    LENGTH = 6
    PREFIX_2 = 7
    PREFIX_3 = 8
    PREFIX_4 = 9
    PREFIX_5 = 10
    SUFFIX_1 = 11
    SUFFIX_2 = 12
    SUFFIX_3 = 13
    SUFFIX_4 = 14
    SUFFIX_5 = 15


# A word's first four letters stand in for its stem, which needs no rules for a language.
STEM = TokenFeature.PREFIX_4
# For each offset from a token, the features of the token there that describe it.
WINDOW: dict[int, tuple[TokenFeature, ...]] = {
    -2: (TokenFeature.WORD,),
    -1: (TokenFeature.WORD, TokenFeature.TAG, TokenFeature.BRIEF_SHAPE, TokenFeature.SUFFIX_3),
    0: tuple(feature for feature in TokenFeature if feature is not TokenFeature.IDENTITY),
    1: (TokenFeature.WORD, TokenFeature.TAG, TokenFeature.BRIEF_SHAPE, TokenFeature.SUFFIX_3),
    2: (TokenFeature.WORD,),
}


def token_features(text: str, tag: str) -> list[int]:
    """Hash a token's features, in the order of `TokenFeature`."""
    word = text.lower()
    shape = "".join(map(_letter_class, text))
    values = [
        f"{tag} {text}",
        "",
        word,
        tag,
        # The shape cuts a run of one class of letter to four, and the brief shape to one.
        re.sub(r"(.)\1{4,}", r"\1\1\1\1", shape),
        re.sub(r"(.)\1+", r"\1", shape),
        str(min(len(word), LONG_WORD) // 2),
        *(word[:length] for length in (2, 3, 4, 5)),
        *(word[-length:] for length in (1, 2, 3, 4, 5)),
    ]
    return [text_hash(value) for value in values]


def feature_keys(lexicon: HashArray, offset: int) -> HashArray:
    """The features that each lexeme lends at an offset. An extra last row is a sentence edge."""
    padded = np.vstack([lexicon, np.zeros((1, len(TokenFeature)), dtype=np.uint64)])
    return np.column_stack(
        [salted(padded[:, feature], f"{offset} {feature.name}") for feature in WINDOW[offset]]
    )


def _letter_class(character: str) -> str:
    """Give X for a capital, x for another letter, d for a digit, and else the character."""
    if character.isalpha():
        return "X" if character.isupper() else "x"
    return "d" if character.isdigit() else character
