"""The five time features of Wei et al., and the edits that a task's suggestions call for."""

from collections.abc import Iterable

import numpy as np

from labelthrift.core import bio
from labelthrift.core.values import FloatArray, IntArray, Judgement
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import TokenFeature

OF_BLANK_TASK = ("constant", "words", "entities", "entity words", "summed IDF", "syntactic entropy")
# The first is 1 for a task that has any suggestion. The others count suggestions. Their prices are
# what they take beyond labelling the same task from nothing, so they may be below 0.
EDITS = ("with suggestions", "accepted", "corrected", "deleted")
NAMES = (*OF_BLANK_TASK, *EDITS)
IS_EDIT = np.isin(NAMES, EDITS)
ENTITIES = NAMES.index("entities")
# However many suggestions are right, a task takes this share of its time without them.
LEAST_SHARE_OF_BLANK = 0.1


def text_features(index: TokenIndex) -> FloatArray:
    """The three features that need no labels: words, summed IDF and syntactic entropy."""
    return np.column_stack(
        [index.lengths, index.sum_by_task(_idf(index)), index.sum_by_task(_bigram_entropy(index))]
    )


def time_features(text: FloatArray, entities: FloatArray, entity_words: FloatArray) -> FloatArray:
    """A row per task, in the order of NAMES. The tasks are blank."""
    ones = np.ones(len(text))
    edits = np.zeros((len(text), len(EDITS)))
    return np.column_stack([ones, text[:, 0], entities, entity_words, text[:, 1:], edits])


def with_edits(features: FloatArray, edits: FloatArray) -> FloatArray:
    """The features of the same tasks with suggestions.

    `edits` has a row per task, with how many suggestions are accepted, corrected and deleted.
    """
    return np.column_stack([features[:, ~IS_EDIT], edits.any(axis=1), edits])


def as_blank(features: FloatArray) -> FloatArray:
    """The features of the same tasks without suggestions."""
    return np.where(IS_EDIT, 0.0, features)


def edits_of(annotations: Iterable[Judgement]) -> FloatArray:
    """Count the suggestions that each annotation accepted, corrected and deleted."""
    offers = (annotation.offered for annotation in annotations)
    counts = [(len(offer.accepted), len(offer.corrected), len(offer.deleted)) for offer in offers]
    return np.array(counts, dtype=np.float64).reshape(-1, 3)


def bounded(features: FloatArray, prices: FloatArray) -> FloatArray:
    """Put a floor under what suggestions save.

    Where these prices would save too much, the features are a share of the blank task's instead.
    """
    least = LEAST_SHARE_OF_BLANK * as_blank(features)
    is_too_cheap = features[:, IS_EDIT].any(axis=1) & (features @ prices < least @ prices)
    return np.where(is_too_cheap[:, None], least, features)


def entity_counts(tags: IntArray, lengths: IntArray) -> FloatArray:
    """A row for each run of BIO tags, which have these lengths: its entities, and their words."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    counted = bio.begins(tags), tags != bio.OUTSIDE
    return np.column_stack([np.bincount(owners, kind, len(lengths)) for kind in counted])


def _idf(index: TokenIndex) -> FloatArray:
    """Each token's inverse document frequency, with sentences as the documents."""
    words = index.numbered(TokenFeature.WORD)
    sentences = len(index.sentence_bounds) - 1
    pairs = np.unique(words * sentences + index.token_sentences)  # of a word and a sentence
    sentences_with = np.bincount(pairs // max(sentences, 1))
    return np.log(sentences / sentences_with[words])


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
