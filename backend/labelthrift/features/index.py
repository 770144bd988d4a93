"""Every token of a set of tasks in flat arrays, so that no round needs a loop over words."""

import re
from array import array
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from labelthrift.core import bio
from labelthrift.core.copies import copy_hash
from labelthrift.core.hashing import HashArray, salted
from labelthrift.core.ranges import bounds_of, within
from labelthrift.core.repairs import Repair
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import PART_BREAK, BoolArray, FloatArray, IntArray, Span, Task
from labelthrift.features.token_features import TokenFeature, token_features

# Added to offsets once per task, to make them ascend through a pool. No text is this long.
TASK_STRIDE = 2**32
# A stretch has up to this many passages.
LONGEST_STRETCH = 64
PER_TASK = ("task_ids", "text_hashes", "copy_hashes", "documents", "lengths", "given_counts")
PER_TOKEN = ("lexemes", "starts", "ends", "opens_sentence", "parts")


@dataclass(frozen=True, eq=False)
class TokenIndex:
    """The tokens of some tasks, laid end to end. A *lexeme* is a distinct spelling with its tag."""

    # One entry per task. A task's position here is its "row".
    task_ids: IntArray
    text_hashes: IntArray
    copy_hashes: IntArray
    documents: IntArray
    lengths: IntArray
    given_counts: IntArray
    # One row per given span: its start and its end.
    given: IntArray
    # One entry per token.
    lexemes: IntArray
    starts: IntArray
    ends: IntArray
    opens_sentence: BoolArray
    parts: IntArray  # which field of its task it is in
    # One row per lexeme, one column per feature.
    lexicon: HashArray

    @classmethod
    def build(cls, tasks: Sequence[Task], tokenizer: Tokenizer) -> "TokenIndex":
        """Tokenise the tasks. Each distinct pair of spelling and tag becomes one lexeme."""
        lexeme_numbers: dict[tuple[str, str], int] = {}
        tokens = array("q")
        lengths = []
        split = tokenizer.split(task.text for task in tasks) if tasks else ()
        for task, sentences in zip(tasks, split, strict=True):
            lengths.append(sum(map(len, sentences)))
            breaks = [match.start() for match in re.finditer(PART_BREAK, task.text)]
            for sentence in sentences:
                part = bisect(breaks, sentence[0].start)
                for position, (text, start, tag) in enumerate(sentence):
                    lexeme = lexeme_numbers.setdefault((text, tag), len(lexeme_numbers))
                    tokens.extend((lexeme, start, start + len(text), position == 0, part))
        columns = np.array(tokens, dtype=np.int64).reshape(-1, 5).T.copy()
        lexemes, starts, ends, opens, parts = columns
        lexicon = np.array([token_features(*lexeme) for lexeme in lexeme_numbers], dtype=np.uint64)
        given = np.array([extent for task in tasks for extent in task.given], dtype=np.int64)
        return cls(
            task_ids=np.array([task.id for task in tasks], dtype=np.int64),
            text_hashes=np.array([task.content_hash for task in tasks], dtype=np.int64),
            copy_hashes=np.array([copy_hash(task.text) for task in tasks], dtype=np.int64),
            documents=np.array([task.document for task in tasks], dtype=np.int64),
            lengths=np.array(lengths, dtype=np.int64),
            given_counts=np.array([len(task.given) for task in tasks], dtype=np.int64),
            given=given.reshape(-1, 2),
            lexemes=lexemes,
            starts=starts,
            ends=ends,
            opens_sentence=opens.astype(bool),
            parts=parts.astype(np.int16),
            lexicon=lexicon.reshape(-1, len(TokenFeature)),
        )

    def __len__(self) -> int:
        return len(self.task_ids)

    @cached_property
    def stretches(self) -> IntArray:
        """Number the tasks, with one number for neighbouring passages of one document.

        An encoder reads those as one text, since a word's vector gains by its context.
        """
        blocks = np.where(self.documents > 0, self.task_ids // LONGEST_STRETCH, self.task_ids)
        return np.unique([self.documents, blocks], axis=1, return_inverse=True)[1].ravel()

    @cached_property
    def task_bounds(self) -> IntArray:
        """Where each task's tokens begin, and then where the last one's end."""
        return bounds_of(self.lengths)

    @cached_property
    def sentence_bounds(self) -> IntArray:
        """Where each sentence's tokens begin, and then where the last one's end."""
        return np.append(np.flatnonzero(self.opens_sentence), len(self.lexemes))

    @cached_property
    def token_rows(self) -> IntArray:
        """The row of each token's task."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def token_sentences(self) -> IntArray:
        """The number of each token's sentence, counted through all the tasks."""
        numbers: IntArray = self.opens_sentence.cumsum() - 1
        return numbers

    @cached_property
    def originals(self) -> IntArray:
        """For each task, the row of the first one of which it is a copy, or else its own."""
        _, firsts, groups = np.unique(self.copy_hashes, return_index=True, return_inverse=True)
        return firsts[groups]

    @cached_property
    def given_rows(self) -> IntArray:
        """The row of each given span's task."""
        return np.repeat(np.arange(len(self)), self.given_counts)

    @cached_property
    def given_tokens(self) -> IntArray:
        """For each given span, its first token and the one after its last."""
        return self.tokens_touched(self.given_rows, self.given)

    def tokens_touched(self, rows: IntArray, extents: IntArray) -> IntArray:
        """For spans of these tasks: the first token that each touches, and the one after."""
        if not len(extents):
            return extents
        # Offsets start anew in each task. Shifted by its row they ascend, and can be searched.
        shift = self.token_rows * TASK_STRIDE
        starts, ends = extents.T + rows * TASK_STRIDE
        firsts = (self.ends + shift).searchsorted(starts, side="right")
        return np.column_stack([firsts, (self.starts + shift).searchsorted(ends)])

    def tokens_of(self, row: int) -> slice:
        return slice(self.task_bounds[row], self.task_bounds[row + 1])

    def tags(
        self, rows: IntArray, spans: Sequence[Sequence[Span]], labels: Sequence[str]
    ) -> tuple[IntArray, Counter[Repair]]:
        """The BIO tags of these tasks' tokens, one task after another, given each task's spans."""
        tokens, places = within(self.task_bounds, rows)
        starts, ends = (
            offsets[tokens] + places * TASK_STRIDE for offsets in (self.starts, self.ends)
        )
        counts = np.fromiter(map(len, spans), np.int64)
        shifts = np.repeat(np.arange(len(rows)) * TASK_STRIDE, counts)
        return bio.encode(
            [span for of_task in spans for span in of_task], starts, ends, labels, shifts
        )

    def sample(self, rows: IntArray, tokens: int, salt: str) -> IntArray:
        """A random part of these rows that holds about this many tokens. The salt fixes it."""
        order = rows[salted(self.task_ids[rows], salt).argsort()]
        return np.sort(order[: self.lengths[order].cumsum().searchsorted(tokens) + 1])

    def sum_by_task(self, token_values: FloatArray) -> FloatArray:
        """Add up a value of each token by its task."""
        return np.bincount(self.token_rows, token_values, len(self)).astype(np.float64)

    def numbered(self, feature: TokenFeature) -> IntArray:
        """For each token, a small number that it shares with the tokens that share the feature."""
        return np.unique(self.lexicon[:, feature], return_inverse=True)[1][self.lexemes]

    def neighbours(self, offset: int) -> IntArray:
        """The lexeme at an offset from each token, or len(lexicon) past the sentence's edge."""
        lexemes = np.roll(self.lexemes, -offset)
        firsts = self.sentence_bounds[:-1]
        stops = self.sentence_bounds[1:]
        # The last tokens of a sentence have nothing after them, and the first nothing before.
        for step in range(abs(offset)):
            edge = np.maximum(stops - 1 - step, firsts) if offset > 0 else firsts + step
            lexemes[np.minimum(edge, stops - 1)] = len(self.lexicon)
        return lexemes

    def select(self, rows: IntArray) -> "TokenIndex":
        """The tasks at these rows, in this order."""
        tokens, _ = within(self.task_bounds, rows)
        given, _ = within(bounds_of(self.given_counts), rows)
        arrays = self._taken(PER_TASK, rows) | self._taken(PER_TOKEN, tokens)
        # Keep only the lexemes that these tasks have, and number them anew.
        used = np.zeros(len(self.lexicon), dtype=bool)
        used[arrays["lexemes"]] = True
        arrays["lexemes"] = (used.cumsum() - 1)[arrays["lexemes"]]
        return TokenIndex(given=self.given[given], lexicon=self.lexicon[used], **arrays)

    def only_part(self, part: int) -> "TokenIndex":
        """The same tasks, with the tokens of one field."""
        kept = self.parts == part
        lengths = np.bincount(self.token_rows[kept], minlength=len(self))
        return replace(self, lengths=lengths, **self._taken(PER_TOKEN, kept))

    def _taken(self, names: tuple[str, ...], places: Any) -> dict[str, Any]:
        """Take these places from each of the named arrays."""
        return {name: getattr(self, name)[places] for name in names}

    def with_given(self, rows: IntArray, extents: IntArray) -> "TokenIndex":
        """The same tasks, as if they came with these spans, which are in order."""
        return replace(self, given=extents, given_counts=np.bincount(rows, minlength=len(self)))

    @classmethod
    def merged(cls, parts: Sequence["TokenIndex"]) -> "TokenIndex":
        """All their tasks by ascending id. The result does not depend on how they were split."""
        # Each part numbers its lexemes itself, so number them anew in one lexicon without repeats.
        lexicon = np.vstack([part.lexicon for part in parts])
        _, first, renumbered = np.unique(
            lexicon[:, TokenFeature.IDENTITY], return_index=True, return_inverse=True
        )
        shifts = bounds_of(np.array([len(part.lexicon) for part in parts]))
        shifted = [part.lexemes + shift for shift, part in zip(shifts, parts, strict=False)]
        joined = cls(
            lexicon=lexicon[first],
            lexemes=renumbered[np.concatenate(shifted)],
            **{
                name: np.concatenate([getattr(part, name) for part in parts])
                for name in {field.name for field in fields(cls)} - {"lexicon", "lexemes"}
            },
        )
        in_order = (np.diff(joined.task_ids) > 0).all()
        return joined if in_order else joined.select(joined.task_ids.argsort())
