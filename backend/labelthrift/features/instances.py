"""What a classifier decides on: whole texts, spans, or pairs of spans."""

from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.hashing import HashArray, salted
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Extent, IntArray
from labelthrift.features.bags import Bags
from labelthrift.features.index import TokenIndex
from labelthrift.features.pair_vectors import pair_vectors, pairs_in_sentences
from labelthrift.features.span_vectors import span_vectors
from labelthrift.features.text_vectors import Vocabulary, weighted, word_counts

FAR_APART = 5  # spans


@dataclass(frozen=True, eq=False)
class Instances:
    """The texts, spans or pairs of some tasks that a classifier decides on, with their features."""

    rows: IntArray  # each one's task, ascending
    extents: IntArray  # each one's spans, of shape (instances, 0 to 2, 2)
    bags: Bags
    vocabulary: Vocabulary | None = None  # only whole texts have one

    @classmethod
    def build(
        cls,
        index: TokenIndex,
        job: TaskType,
        vocabulary: Vocabulary | None = None,
        binary: bool = False,
    ) -> "Instances":
        """Make the job's instances with their features: spans, pairs of them, or whole texts.

        `vocabulary` and `binary` apply only to whole texts.
        """
        if job is TaskType.TYPING:
            return cls(index.given_rows, index.given[:, None], span_vectors(index))
        if job is TaskType.RELATIONS:
            pairs = pairs_in_sentences(index)
            rows = index.given_rows[pairs[:, 0]]
            return cls(rows, index.given[pairs], pair_vectors(index, pairs))
        counts = word_counts(index, stems=not binary)
        vocabulary = vocabulary or Vocabulary.of(counts)
        no_spans = np.zeros((len(index), 0, 2), dtype=np.int64)
        bags = weighted(counts, vocabulary, binary)
        return cls(np.arange(len(index)), no_spans, bags, vocabulary)

    @classmethod
    def of_marked(cls, index: TokenIndex, job: TaskType, labels: HashArray) -> "Instances":
        """The instances of spans that annotators or models have marked.

        Spans that were marked have a label each, which says much about their type and links.
        """
        instances = cls.build(index, job)
        spans = (
            pairs_in_sentences(index)
            if job is TaskType.RELATIONS
            else np.arange(len(labels))[:, None]
        )
        # Four more features: each end's label, both together, and both with how far apart they are.
        first = salted(labels[spans[:, 0]], "first")
        last = salted(labels[spans[:, -1]], "last")
        both = salted(first + last, "both")
        apart = (spans[:, -1] - spans[:, 0]).clip(max=FAR_APART).astype(np.uint64)
        features = first, last, both, salted(both + apart, "apart")
        named = Bags.counted(len(spans), ((np.arange(len(spans)), keys) for keys in features))
        named.matrix.data /= len(features) ** 0.5
        return replace(instances, bags=Bags.side_by_side([instances.bags, named]))

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, chosen: IntArray) -> "Instances":
        bags = Bags(self.bags.keys, self.bags.matrix[chosen])
        return Instances(self.rows[chosen], self.extents[chosen], bags, self.vocabulary)

    def outer_extents(self, among: slice = slice(None)) -> IntArray:
        """A row per instance: the start of its first span, and the furthest end of any."""
        extents = self.extents[among]
        return np.column_stack([extents[:, 0, 0], extents[:, :, 1].max(axis=1)])

    def about(self, instance: int) -> tuple[Extent, ...]:
        """Give the offsets of an instance's spans. A whole text has none."""
        return tuple((start, end) for start, end in self.extents[instance].tolist())
