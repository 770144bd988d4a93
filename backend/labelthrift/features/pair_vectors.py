"""Pairs of given spans, and the global context kernel of Giuliano et al. (2006) as vectors."""

from collections.abc import Iterator

import numpy as np
from sklearn.preprocessing import normalize

from labelthrift.core.hashing import HashArray, salted
from labelthrift.core.ranges import expand, within
from labelthrift.core.values import IntArray
from labelthrift.features.bags import Bags
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import STEM

LONGEST_NGRAM = 3
# Spans that are further apart are no pair, or a long list of names would have thousands.
MOST_SPANS_APART = 25
# The pair's own two spans are replaced by this word, so that names are not learned.
CANDIDATE = np.uint64(0)
# Any other given span is replaced by this one.
OTHER_SPAN = np.uint64(1)


def pairs_in_sentences(index: TokenIndex) -> IntArray:
    """A row per pair: the positions of its two spans in `index.given`, the earlier first."""
    span_sentences = index.token_sentences[index.given_tokens[:, 0]]
    # A span's partners run from the next span to the last of its sentence, unless that is too far.
    nexts = np.arange(len(span_sentences)) + 1
    sentence_stops = span_sentences.searchsorted(span_sentences, "right")
    later, earlier = expand(nexts, np.minimum(sentence_stops, nexts + MOST_SPANS_APART))
    return np.column_stack([earlier, later])


def pair_vectors(index: TokenIndex, pairs: IntArray) -> Bags:
    """Count the n-grams of each pair's three contexts.

    Each context's part has unit length, so that a dot product is the sum of three cosines.
    """
    sentences = index.token_sentences[index.given_tokens[pairs[:, 0], 0]]
    tokens, owners = within(index.sentence_bounds, sentences)
    firsts, stops = index.given_tokens.T
    first, second = firsts[pairs[owners]].T
    # Every given span shrinks to one mark, so that it is the context that teaches, not the names.
    marked = (tokens == first) | (tokens == second)
    words = index.lexicon[index.lexemes, STEM]
    words[firsts] = OTHER_SPAN
    words = np.where(marked, CANDIDATE, words[tokens])
    kept = marked | ~np.isin(tokens, expand(firsts + 1, stops)[0])
    contexts = {
        "fore-between": kept & (tokens <= second),
        "between": kept & (first <= tokens) & (tokens <= second),
        "between-after": kept & (first <= tokens),
    }
    parts = [
        Bags.counted(len(pairs), _ngrams(words[inside], owners[inside], name))
        for name, inside in contexts.items()
    ]
    if not len(pairs):
        return parts[0]
    return Bags.side_by_side([Bags(part.keys, normalize(part.matrix)) for part in parts])


def _ngrams(
    words: HashArray, owners: IntArray, context: str
) -> Iterator[tuple[IntArray, HashArray]]:
    """For each length: the pair that each n-gram belongs to, and its key."""
    keys = salted(words, context)
    for added in range(LONGEST_NGRAM):
        if added:
            keys = salted(keys[:-1] + words[added:], "and then")
        whole = owners[: len(keys)] == owners[added:]
        yield owners[added:][whole], keys[whole]
