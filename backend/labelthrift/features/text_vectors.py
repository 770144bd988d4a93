"""A whole text as a bag of lower-cased words."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from labelthrift.core.hashing import HashArray, salted
from labelthrift.core.values import FloatArray
from labelthrift.features.bags import Bags
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import STEM, TokenFeature

LEAST_OCCURRENCES = 3


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words of a pool that count. A text outside the pool is described by the same ones."""

    words: HashArray
    idf: FloatArray

    @classmethod
    def of(cls, counts: Bags) -> "Vocabulary":
        """Keep the words that are frequent enough, with scikit-learn's smoothed IDF."""
        frequent = np.asarray(counts.matrix.sum(axis=0)).ravel() >= LEAST_OCCURRENCES
        texts = counts.matrix.getnnz(axis=0)[frequent]
        return cls(counts.keys[frequent], 1 + np.log((1 + counts.matrix.shape[0]) / (1 + texts)))


def word_counts(index: TokenIndex, stems: bool) -> Bags:
    """Count each word in each text, and with `stems` its stem too.

    A word is another feature in each field, since it matters whose answer it stands in.
    """
    if not index.parts.any():
        return _word_counts(index, stems, "")
    parts = np.unique(index.parts).tolist()
    return Bags.side_by_side(
        [
            _word_counts(index.only_part(part), stems, f" in {part}" if part else "")
            for part in parts
        ]
    )


def _word_counts(index: TokenIndex, stems: bool, salt: str) -> Bags:
    """Each word's count in each text. It goes by lexeme, as a hash per token takes gigabytes."""
    token_features = (TokenFeature.WORD, STEM) if stems else (TokenFeature.WORD,)
    lexemes = np.arange(len(index.lexicon))
    keys = (salted(index.lexicon[:, feature], feature.name + salt) for feature in token_features)
    words = Bags.counted(len(lexemes), ((lexemes, column) for column in keys))
    tokens = np.ones(len(index.lexemes)), index.lexemes, index.task_bounds
    counts = csr_matrix(tokens, (len(index), len(lexemes))) @ words.matrix
    counts.sort_indices()
    return Bags(words.keys, counts)


def weighted(counts: Bags, vocabulary: Vocabulary, binary: bool) -> Bags:
    """Sublinear TF-IDF of unit length, or else the paper's 1 for each word that is present."""
    idf = counts.per_column(vocabulary.words, vocabulary.idf)
    in_vocabulary = idf > 0
    matrix = counts.matrix[:, in_vocabulary]
    if binary:
        matrix.data[:] = 1
    elif matrix.nnz:
        matrix.data = (1 + np.log(matrix.data)) * idf[in_vocabulary][matrix.indices]
        matrix = normalize(matrix)
    return Bags(counts.keys[in_vocabulary], matrix)
