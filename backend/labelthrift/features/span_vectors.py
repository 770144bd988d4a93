"""A given span by its own words and those around it, after Lee et al. (2004)."""

from collections.abc import Iterator

import numpy as np

from labelthrift.core.hashing import HashArray, salted, text_hash
from labelthrift.core.ranges import expand
from labelthrift.core.values import BoolArray, IntArray
from labelthrift.features.bags import Bags
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import TokenFeature

LAST_WORDS = 3
CONTEXT_WORDS = 2
OF_EVERY_WORD = (TokenFeature.WORD, TokenFeature.BRIEF_SHAPE)
OF_THE_LAST_WORDS = (TokenFeature.WORD, TokenFeature.SHAPE, TokenFeature.SUFFIX_3)
# In the Penn Treebank's tags and in Universal Dependencies'.
NOUNS_AND_VERBS = "NN NNS NNP NNPS VB VBD VBG VBN VBP VBZ NOUN PROPN VERB"


def span_vectors(index: TokenIndex) -> Bags:
    """A row for each given span, with 1 for each feature that it has."""
    bags = Bags.counted(len(index.given), _features(index))
    bags.matrix.data[:] = 1
    return bags


def _features(index: TokenIndex) -> Iterator[tuple[IntArray, HashArray]]:
    """Yield the occurrences of each kind of feature, in the form that `Bags.counted` takes."""
    firsts, stops = index.given_tokens.T
    spans = np.arange(len(firsts))

    def hashed(
        name: str, feature: TokenFeature, tokens: IntArray, owners: IntArray
    ) -> tuple[IntArray, HashArray]:
        """Pair each of the `owners` with its token's feature, as a key under this name."""
        return owners, salted(
            index.lexicon[index.lexemes[tokens], feature], f"{name} {feature.name}"
        )

    for feature in OF_EVERY_WORD:
        yield hashed("inside", feature, *expand(firsts, stops))
    for back in range(1, LAST_WORDS + 1):
        long_enough = stops - back >= firsts
        for feature in OF_THE_LAST_WORDS:
            yield hashed(f"last {back}", feature, stops[long_enough] - back, spans[long_enough])

    begins = index.sentence_bounds[index.token_sentences[firsts]]
    ends = index.sentence_bounds[index.token_sentences[stops - 1] + 1]
    yield hashed("before", TokenFeature.WORD, *expand(np.maximum(firsts - 1, begins), firsts))
    yield hashed("after", TokenFeature.WORD, *expand(stops, np.minimum(stops + 1, ends)))
    # These are the nearest nouns and verbs on either side, within the sentence.
    content = np.flatnonzero(_is_noun_or_verb(index))
    left = content.searchsorted(firsts)
    right = content.searchsorted(stops)
    for name, low, high in (
        ("left", np.maximum(left - CONTEXT_WORDS, content.searchsorted(begins)), left),
        ("right", right, np.minimum(right + CONTEXT_WORDS, content.searchsorted(ends))),
    ):
        places, owners = expand(low, high)
        yield hashed(name, TokenFeature.WORD, content[places], owners)


def _is_noun_or_verb(index: TokenIndex) -> BoolArray:
    """Say for each token whether it is tagged as a noun or a verb."""
    tags = np.array([text_hash(tag) for tag in NOUNS_AND_VERBS.split()], dtype=np.uint64)
    return np.isin(index.lexicon[:, TokenFeature.TAG], tags)[index.lexemes]
