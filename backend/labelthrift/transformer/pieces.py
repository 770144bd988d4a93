"""Cut texts into windows of word pieces, as the card's lines do, for training and scoring."""

from pathlib import Path

from tokenizers import Encoding, Tokenizer

TOKENIZER = "tokenizer.json"
# A model reads at most this many pieces at once, and the windows of a long text share that many.
WINDOW = 256
OVERLAP = 32


class Splitter:
    def __init__(self, folder: Path, window: int) -> None:
        """Load the folder's tokeniser, set to cut texts into windows of this many pieces."""
        self.window = window
        self.overlap = min(OVERLAP, window // 4)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.enable_truncation(window, stride=self.overlap)
        self._tokenizer.no_padding()
        # Some tokenisers put a mark, such as ##, before each piece that continues a word.
        self.word_mark: str | None = getattr(
            self._tokenizer.model, "continuing_subword_prefix", None
        )

    def windows(self, text: str) -> list[Encoding]:
        """The text's windows, each with the marks that the model expects before and after it."""
        first = self._tokenizer.encode(text)
        return [first, *first.overflowing]
