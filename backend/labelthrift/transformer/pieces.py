"""Cut texts into word pieces, and long ones into windows. Training and scoring share this."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from labelthrift.core.values import BoolArray, IntArray, trimmed

TOKENIZER = "tokenizer.json"
# A model reads at most this many pieces at once, and the windows of a long text share that many.
WINDOW = 256
OVERLAP = 32


@dataclass(frozen=True, eq=False)
class Pieces:
    ids: list[int]
    starts: IntArray
    ends: IntArray  # a piece of white space alone ends where it starts
    begins_word: BoolArray  # true throughout unless the tokeniser marks a word's further pieces

    @property
    def has_text(self) -> IntArray:
        """The positions of the pieces that cover some letters."""
        return np.flatnonzero(self.starts < self.ends)


class Splitter:
    def __init__(self, folder: Path, window: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        sample = self._tokenizer.encode("a")
        first = sample.special_tokens_mask.index(0)
        stop = first + sample.special_tokens_mask.count(0)
        # These are the marks that the model expects before and after each window.
        self.before, self.after = sample.ids[:first], sample.ids[stop:]
        self.word_mark: str | None = getattr(
            self._tokenizer.model, "continuing_subword_prefix", None
        )
        self._size = window - len(self.before) - len(self.after)

    def pieces(self, text: str) -> Pieces:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        extents = np.array([trimmed(each, text) for each in encoding.offsets], np.int64)
        starts, ends = extents.reshape(-1, 2).T
        begins_word = [
            not (self.word_mark and it.startswith(self.word_mark)) for it in encoding.tokens
        ]
        return Pieces(encoding.ids, starts, np.maximum(starts, ends), np.array(begins_word, bool))

    def windows(self, pieces: Pieces) -> list[slice]:
        overlap = min(OVERLAP, self._size // 4)
        firsts = range(0, max(len(pieces.ids) - overlap, 1), self._size - overlap)
        return [slice(first, first + self._size) for first in firsts]

    def ids(self, pieces: Pieces, window: slice) -> list[int]:
        return [*self.before, *pieces.ids[window], *self.after]
