"""What a classifier decides on: whole texts, given spans, or pairs of given spans."""

from dataclasses import dataclass

import numpy as np

from labelthrift.core.values import Extent, IntArray, Job
from labelthrift.engine.features.bags import Bags
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.pair_vectors import pair_vectors, pairs_in_sentences
from labelthrift.engine.features.span_vectors import span_vectors
from labelthrift.engine.features.text_vectors import Vocabulary, weighted, word_counts


@dataclass(frozen=True, eq=False)
class Instances:
    rows: IntArray  # each one's task, ascending
    extents: IntArray  # each one's spans, of shape (instances, 0 to 2, 2)
    bags: Bags
    vocabulary: Vocabulary | None = None  # only whole texts have one

    @classmethod
    def build(
        cls,
        index: TokenIndex,
        job: Job,
        vocabulary: Vocabulary | None = None,
        binary: bool = False,
    ) -> "Instances":
        if job is Job.TYPING:
            return cls(index.given_rows, index.given[:, None], span_vectors(index))
        if job is Job.RELATIONS:
            pairs = pairs_in_sentences(index)
            rows = index.given_rows[pairs[:, 0]]
            return cls(rows, index.given[pairs], pair_vectors(index, pairs))
        counts = word_counts(index, stems=not binary)
        vocabulary = vocabulary or Vocabulary.of(counts)
        no_spans = np.zeros((len(index), 0, 2), dtype=np.int64)
        bags = weighted(counts, vocabulary, binary)
        return cls(np.arange(len(index)), no_spans, bags, vocabulary)

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, chosen: IntArray) -> "Instances":
        bags = Bags(self.bags.keys, self.bags.matrix[chosen])
        return Instances(self.rows[chosen], self.extents[chosen], bags, self.vocabulary)

    def of_task(self, row: int) -> range:
        return range(*self.rows.searchsorted([row, row + 1]))

    def about(self, instance: int) -> tuple[Extent, ...]:
        return tuple((start, end) for start, end in self.extents[instance].tolist())
