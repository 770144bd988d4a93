"""Where a tokeniser's words are cut further, so that a span can start or end inside one."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

# Thai, Lao, Tibetan, Burmese and Khmer, and then Chinese and Japanese with their punctuation.
UNSPACED_LETTER = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
    "\U00020000-\U0003ffff]"
)
SHORTEST_STEM = 2


@dataclass(frozen=True)
class Cuts:
    """The rules by which words are cut further.

    It is stored with models, so a new field needs a default that changes nothing.
    """

    unspaced: bool = False  # around each letter of a script that has no spaces
    pairs: bool = False  # such a letter is tagged with the one before it, as the two may be a word
    pieces: bool = False  # around punctuation, and at digits and capitals, as in PUMP_eastWing3
    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    whole_emoji: bool = False  # no token begins inside an emoji of several code points

    @property
    def cut_words(self) -> bool:
        """Whether any rule cuts inside the words of scripts that have spaces."""
        return bool(self.pieces or self.prefixes or self.suffixes)

    def pieces_of(self, word: str) -> list[tuple[int, str]]:
        """Cut a word into its pieces, and give each with its offset in the word."""
        if word.isascii() and not self.cut_words:
            return [(0, word)]
        return [(start, word[start:end]) for start, end in pairwise(_places(self, word))]

    def cuts_at(self, word: str, place: int) -> bool:
        return place in _places(self, word)


@lru_cache(maxsize=2**16)
def _places(cuts: Cuts, word: str) -> list[int]:
    """The offsets at which the word is cut, in order and including both of its ends."""
    size = len(word)
    places = {0, size}
    if cuts.unspaced:
        places.update(end for letter in UNSPACED_LETTER.finditer(word) for end in letter.span())
    if cuts.pieces:
        places.update(
            place for place in range(1, size) if _begins_piece(word[place - 1], word[place])
        )
    longest_affix = size - SHORTEST_STEM
    places.update(
        len(prefix)
        for prefix in cuts.prefixes
        if len(prefix) <= longest_affix and word.startswith(prefix)
    )
    places.update(
        size - len(suffix)
        for suffix in cuts.suffixes
        if len(suffix) <= longest_affix and word.endswith(suffix)
    )
    return sorted(places)


def _begins_piece(before: str, letter: str) -> bool:
    """Whether a word is cut between these two characters.

    It is cut where the Unicode category changes, around anything but letters and digits, and before
    a capital that follows a small letter.
    """
    # A combining mark, such as a vowel sign, belongs to its letter.
    kind_before, kind = (
        unicodedata.category(character)[0].replace("M", "L") for character in (before, letter)
    )
    return kind_before != kind or kind_before not in "LN" or (before.islower() and letter.isupper())
