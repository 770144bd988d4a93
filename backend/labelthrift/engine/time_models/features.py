"""The five time features of Wei et al., summed over the sentences of a task."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.token_features import TokenFeature

NAMES = ("constant", "words", "entities", "entity words", "summed IDF", "syntactic entropy")


def text_features(index: TokenIndex) -> FloatArray:
    """The three features that need no labels: words, summed IDF and syntactic entropy."""
    return np.column_stack(
        [index.lengths, index.sum_by_task(_idf(index)), index.sum_by_task(_bigram_entropy(index))]
    )


def time_features(text: FloatArray, entities: FloatArray, entity_words: FloatArray) -> FloatArray:
    """A row per task, in the order of NAMES."""
    return np.column_stack([np.ones(len(text)), text[:, 0], entities, entity_words, text[:, 1:]])


def entity_counts(tags: IntArray, lengths: IntArray) -> FloatArray:
    """A row for each run of BIO tags, which have these lengths: its entities, and their words."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    counted = bio.begins(tags), tags != bio.OUTSIDE
    return np.column_stack([np.bincount(owners, each, len(lengths)) for each in counted]).astype(
        float
    )


def _idf(index: TokenIndex) -> FloatArray:
    """Each token's inverse document frequency, with sentences as the documents."""
    words = index.numbered(TokenFeature.WORD)
    sentences = len(index.sentence_bounds) - 1
    occurrences = np.unique(words * sentences + index.token_sentences)
    return np.log(sentences / np.bincount(occurrences // max(sentences, 1))[words])


def _bigram_entropy(index: TokenIndex) -> FloatArray:
    """-p log p of the tag bigram that ends at each token. It is 0 throughout without a tagger."""
    tags = index.numbered(TokenFeature.TAG)
    seconds = np.flatnonzero(~index.opens_sentence)
    bigrams = tags[seconds - 1] * (tags.max(initial=0) + 1) + tags[seconds]
    _, kinds, counts = np.unique(bigrams, return_inverse=True, return_counts=True)
    probabilities = counts[kinds] / len(bigrams)
    entropy = np.zeros(len(tags))
    entropy[seconds] = -probabilities * np.log(probabilities)
    return entropy
