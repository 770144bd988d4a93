"""From texts to a vector for each item."""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from more_itertools import chunked, map_reduce
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from tokenizers import BertWordPieceTokenizer, Encoding
from tokenizers import Tokenizer as PieceTokenizer

from labelthrift.core.hashing import salted
from labelthrift.core.progress import OnProgress, unwatched
from labelthrift.core.ranges import bounds_of, expand
from labelthrift.core.values import PART_BREAK, Codes, IntArray
from labelthrift.encoders import files
from labelthrift.encoders.runtimes import has_gpu, onnx_network, token_shape, torch_network
from labelthrift.features.features import WHOLE_TEXT, Features
from labelthrift.features.recipe import EncoderId
from labelthrift.features.vectors import Floats, to_codes

# A text that is longer than the encoder's window is read in windows that share this many pieces.
OVERLAP = 32
# A batch of more word pieces than this falls out of the processor's cache, and is no faster.
PIECES_PER_BATCH = 512
# The vectors of a wider encoder are projected down to this.
MOST_DIMENSIONS = 768
# Among this many texts, those of equal length are run together. Progress is reported after them.
TEXTS_AT_ONCE = 128

Encoded = TypeVar("Encoded", bound=Features)


class Encoder:
    def __init__(self, folder: Path, encoder: EncoderId, threads: int = 1) -> None:
        """Load the encoder.

        The folder is one that `files.folder_of` or `files.copy_encoder` has filled.
        """
        self.id = encoder
        with files.running(encoder.name):
            config = json.loads((folder / files.CONFIG).read_bytes())
            self._tokenizer = _tokenizer_in(folder, encoder)
            self._prefix = self._tokenizer.encode(encoder.prefix, add_special_tokens=False).ids
            # The prefix goes after the mark that opens a window, if there is one.
            self._opening = self._tokenizer.encode("a").special_tokens_mask[0]
            # Two positions are spared, because RoBERTa's count does not begin at 0.
            window = min(encoder.window, config.get("max_position_embeddings", 512) - 2)
            window -= len(self._prefix)
            self._tokenizer.enable_truncation(window, stride=min(OVERLAP, window // 4))
            weights = files.runnable_weights(encoder)
            # Several windows are run in one call only where that cannot change their vectors.
            if weights == files.SAFETENSORS:
                is_for_sentences = (folder / files.SENTENCE_MODULES).exists()
                self._network = torch_network(folder, threads, is_for_sentences)
                self._takes_batches = has_gpu()
            else:
                self._network = onnx_network(folder / weights, config, encoder.output, threads)
                self._takes_batches = encoder.layers is not None
            (self._width,) = token_shape(self._network)

    def of_tasks(
        self,
        features: Features,
        rows: IntArray,
        texts: Sequence[str],
        progress: OnProgress = unwatched,
    ) -> list[Codes]:
        """Encode the tasks in these rows, whose texts are given, with a row for each item.

        The tasks of one stretch are joined into one text.
        """
        index = features.index
        in_order = index.task_ids[rows].argsort().tolist()
        groups = map_reduce(in_order, lambda place: index.stretches[rows[place]]).values()
        wholes = []
        extents: dict[int, IntArray] = {}
        for group in groups:
            whole = ""
            for place in group:
                of_task = features.extents_to_encode(rows[place]).clip(max=len(texts[place]) + 1)
                extents[place] = len(whole) + of_task
                whole += texts[place]
            wholes.append(whole)
        of_wholes = [np.vstack([extents[place] for place in group]) for group in groups]
        codes: dict[int, Codes] = {}
        for group, table in zip(groups, self._encode(wholes, of_wholes, progress), strict=True):
            ends = np.cumsum([len(extents[place]) for place in group])
            codes.update(zip(group, np.split(table, ends[:-1]), strict=True))
        return [codes[place] for place in range(len(rows))]

    def of_texts(self, texts: Sequence[str]) -> list[Codes]:
        """Encode each text as a whole, into one row of codes."""
        return self._encode(texts, [WHOLE_TEXT] * len(texts))

    def added_to(
        self,
        features: Encoded,
        texts: Sequence[str],
        descriptions: Sequence[str] = (),
        known: dict[int, Codes] | None = None,
        progress: OnProgress = unwatched,
    ) -> Encoded:
        """The features with a vector for each item, and for each of the labels' descriptions.

        `known` has the codes made so far, by text hash, and gets the new ones.
        """
        known = {} if known is None else known
        hashes = features.index.text_hashes.tolist()
        new = {text_hash: row for row, text_hash in enumerate(hashes) if text_hash not in known}
        rows = np.fromiter(new.values(), np.int64)
        new_codes = self.of_tasks(features, rows, [texts[row] for row in rows], progress)
        known.update(zip(new, new_codes, strict=True))
        codes = [known[text_hash] for text_hash in hashes]
        # The empty first block gives the table its width even where there is no task.
        table = np.vstack([np.zeros((0, min(self._width, MOST_DIMENSIONS)), np.int8), *codes])
        starts = bounds_of(np.fromiter(map(len, codes), np.int64))[:-1]
        described = dict(zip(descriptions, self.of_texts(descriptions), strict=True))
        return features.with_codes(self.id, table, starts, described)

    def _encode(
        self, texts: Sequence[str], extents: Sequence[IntArray], progress: OnProgress = unwatched
    ) -> list[Codes]:
        """For each text, a row of codes for each of its extents.

        The first windows of many texts are run together. A long text's later windows are run only
        when its turn comes, so that few vectors are held at once.
        """
        codes: list[Codes] = []
        for batch in chunked(texts, TEXTS_AT_ONCE):
            progress(len(codes), len(texts))
            encodings = [self._tokenizer.encode(text.replace(PART_BREAK, "\n")) for text in batch]
            for encoding, first in zip(encodings, self._run(encodings), strict=True):
                later = encoding.overflowing
                offsets = [pair for window in (encoding, *later) for pair in window.offsets]
                vectors = np.vstack([first, *self._run(later)])
                codes.append(pooled(offsets, vectors, extents[len(codes)]))
        return codes

    def _run(self, windows: list[Encoding]) -> list[Floats]:
        """The vectors of each window's pieces. Windows of equal length are run together."""
        vectors = [np.zeros((0, self._width), np.float32)] * len(windows)
        by_length = map_reduce(range(len(windows)), lambda place: len(windows[place]))
        # A window without pieces has no vectors, and is not run.
        by_length.pop(0, None)
        prefix_places = np.arange(len(self._prefix)) + self._opening
        for length, places in by_length.items():
            for batch in chunked(places, PIECES_PER_BATCH // length if self._takes_batches else 1):
                # The model reads the prefix in each window, and its vectors are dropped again.
                rows = [windows[place].ids for place in batch]
                ids = [
                    [*row[: self._opening], *self._prefix, *row[self._opening :]] for row in rows
                ]
                outputs = np.delete(self._network(np.array(ids)), prefix_places, axis=1)
                for place, output in zip(batch, outputs, strict=True):
                    vectors[place] = output
        return vectors


def _tokenizer_in(folder: Path, encoder: EncoderId) -> PieceTokenizer:
    """The encoder's tokeniser. Older BERTs have only a vocabulary, and may have settings."""
    main_file, *settings = (folder / name for name in encoder.tokenizer)
    if main_file.suffix == ".json":
        tokenizer = PieceTokenizer.from_file(str(main_file))
        tokenizer.no_padding()
        return tokenizer
    if settings:
        lowers = json.loads(settings[0].read_bytes()).get(files.LOWER_CASE, True)
    else:
        lowers = not files.is_cased(main_file.read_text(encoding="utf-8").split())
    return PieceTokenizer.from_str(
        BertWordPieceTokenizer(str(main_file), lowercase=lowers).to_str()
    )


def pooled(offsets: ArrayLike, vectors: Floats, extents: IntArray) -> Codes:
    """Give each extent the codes of its word pieces, given each piece's offsets and vector.

    An item's vector is the mean of the pieces that overlap it.
    """
    pieces = np.array(offsets, dtype=np.int64).reshape(-1, 2)
    order = np.lexsort(pieces.T[::-1])
    starts, ends = pieces[order].T
    # Windows overlap, so the sorted pieces' ends need not rise. Their running maximum does.
    firsts = np.maximum.accumulate(ends).searchsorted(extents[:, 0], side="right")
    stops = np.maximum(starts.searchsorted(extents[:, 1]), firsts)
    places, items = expand(firsts, stops)
    # The sparse product sums each extent's pieces, and `to_codes` takes the scale away.
    ones = np.ones(len(items), np.float32)
    sums = csr_matrix((ones, (items, order[places])), (len(extents), len(vectors))) @ vectors
    return to_codes(sums @ _narrowing(sums.shape[1]) if sums.shape[1] > MOST_DIMENSIONS else sums)


def load_encoder(encoder: EncoderId, threads: int = 1) -> Encoder:
    """Load the encoder, or reuse it if it was the last one that this process loaded."""
    # The cache would take a call that leaves `threads` out for another than one that gives 1.
    return _loaded(encoder, threads)


@lru_cache(maxsize=1)
def _loaded(encoder: EncoderId, threads: int) -> Encoder:
    return Encoder(files.folder_of(encoder), encoder, threads)


@cache
def _narrowing(dimensions: int) -> Floats:
    """A fixed random projection. Its signs come from a hash, so every machine has the same."""
    bits = salted(np.arange(dimensions * MOST_DIMENSIONS), "narrowing") >> np.uint64(63)
    return np.asarray(2 * bits.astype(np.float32).reshape(dimensions, -1) - 1)
