"""Another model's answers, kept by the hash of the text that they are about."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from labelthrift.core.hashing import text_hash
from labelthrift.core.questions import Question, in_text_order
from labelthrift.core.ranges import bounds_of, within
from labelthrift.core.values import Answer, BoolArray, IntArray
from labelthrift.features.index import TokenIndex

# A hint is a row: the key of its label, and the ends of up to two spans.
WIDTH = 5
NO_SPAN = (-1, -1)


def label_key(question: str, label: str) -> int:
    return text_hash(f"{question} {label}")


def packed(answers: Iterable[Answer]) -> bytes:
    """Pack one text's hints into the bytes that are stored."""
    rows = []
    for answer in sorted(set(map(in_text_order, answers))):
        extents = [*answer.about, NO_SPAN, NO_SPAN]
        rows.append((label_key(answer.question, answer.label), *extents[0], *extents[1]))
    return np.array(rows, dtype="<i8").tobytes()


@dataclass(frozen=True, eq=False)
class Hints:
    """Another model's answers for some texts, in one table with a row for each answer."""

    texts: IntArray  # the hashes of those that it has answered, sorted. An answer may be empty.
    bounds: IntArray  # where each one's rows begin
    table: IntArray

    @classmethod
    def of(cls, by_text: Mapping[int, bytes]) -> "Hints":
        """Unpack each text's stored hints, which are given by its hash, into one table."""
        texts = sorted(by_text)
        parts = [by_text[text] for text in texts]
        sizes = np.fromiter(map(len, parts), np.int64) // (8 * WIDTH)
        table = np.frombuffer(b"".join(parts), "<i8").reshape(-1, WIDTH)
        return cls(np.array(texts, dtype=np.int64), bounds_of(sizes), table)

    def gives(self, question: Question) -> BoolArray:
        """For each label, whether any text has it. One that none has is not said to be absent."""
        return np.isin(_keys(question), self.table[:, 0])

    def covers(self, index: TokenIndex) -> BoolArray:
        """Say for each task whether the other model has answered its text."""
        return np.isin(index.text_hashes, self.texts)

    def about(self, index: TokenIndex, question: Question) -> tuple[IntArray, IntArray, IntArray]:
        """For each hint on these tasks: the task's row, the label's place, and the spans' ends."""
        rows = np.flatnonzero(self.covers(index))
        places = self.texts.searchsorted(index.text_hashes[rows])
        hints, owners = within(self.bounds, places)
        matching, labels = np.nonzero(self.table[hints, :1] == _keys(question))
        return rows[owners[matching]], labels, self.table[hints[matching], 1:]


def _keys(question: Question) -> IntArray:
    """Give the key of each of the question's labels, as the table of hints has it."""
    return np.array([label_key(question.name, label) for label in question.labels], dtype=np.int64)


NO_HINTS = Hints.of({})
