"""A list of terms with their labels, and where they occur."""

import re
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from string import capwords

import numpy as np

from labelthrift.core.hashing import HashArray, salted, text_hash
from labelthrift.core.questions import Question
from labelthrift.core.ranges import bounds_of, expand
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import BoolArray, IntArray
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.token_features import TokenFeature, token_features

APOSTROPHES = "'\u2019"
# A term of at most this many capitals is an abbreviation, which matches only in capitals. That is
# not so in a list that has no small letters at all.
LONGEST_ABBREVIATION = 5
WORDS_PER_TEXT = 5000


@dataclass(frozen=True, eq=False)
class Terms:
    """Each array has an entry per term, in the order of `keys`."""

    keys: HashArray  # of all its words
    openers: HashArray  # of its first word
    sizes: IntArray  # in tokens
    labels: IntArray  # hashes of the labels' names

    @classmethod
    def of(cls, terms: Sequence[tuple[str, str]], tokenizer: Tokenizer) -> "Terms":
        is_cased = any(text != text.upper() for text, _ in terms)
        spellings = [
            (spelling.split(), is_exact, label)
            for text, label in terms
            for is_exact in [is_cased and _is_abbreviation(text)]
            for spelling in ({text} if is_exact else _spellings(text))
        ]
        tokens_of = _tokens_of({word for words, *_ in spellings for word in words}, tokenizer)
        lengths, hashes, openers, labels = [], [], [], []
        for words, is_exact, label in spellings:
            if tokens := [token for word in words for token in tokens_of[word]]:
                lengths.append(len(tokens))
                hashes += [_token_hash(token, is_exact) for token in tokens]
                openers.append(_token_hash(tokens[0], is_exact=False))
                labels.append(text_hash(label))
        sizes = np.array(lengths, dtype=np.int64)
        keys = _keys(np.array(hashes, dtype=np.uint64), sizes)
        return cls._distinct(
            keys, np.array(openers, dtype=np.uint64), sizes, np.array(labels, dtype=np.int64)
        )

    @classmethod
    def of_tokens(
        cls,
        index: TokenIndex,
        firsts: IntArray,
        stops: IntArray,
        is_exact: BoolArray,
        question: Question,
        labels: IntArray,
    ) -> "Terms":
        """From runs of tokens, each with its label's place. An exact one matches only its case."""
        openers = index.lexicon[index.lexemes[firsts], TokenFeature.WORD]
        keys = phrase_keys(index, firsts, stops, is_exact)
        return cls._distinct(keys, openers, stops - firsts, _label_hashes(question)[labels])

    @classmethod
    def _distinct(
        cls, keys: HashArray, openers: HashArray, sizes: IntArray, labels: IntArray
    ) -> "Terms":
        pairs = np.column_stack([keys, labels.astype(np.uint64)])
        _, order = np.unique(pairs, axis=0, return_index=True)
        return cls(keys[order], openers[order], sizes[order], labels[order])

    def only(self, question: Question) -> "Terms":
        kept = np.isin(self.labels, _label_hashes(question))
        return Terms(*(each[kept] for each in vars(self).values()))

    def found_in(
        self, index: TokenIndex, question: Question
    ) -> tuple[IntArray, IntArray, IntArray]:
        """The first token, the token after the last, and the label's place. The longest wins."""
        words, sentence_ends = index.lexicon[:, TokenFeature.WORD], index.sentence_bounds[1:]
        firsts = np.flatnonzero(np.isin(words, self.openers)[index.lexemes])
        room = sentence_ends[index.token_sentences[firsts]] - firsts
        # Each run of tokens has two keys: in any letter case, and in its own.
        spellings = np.column_stack([words, words + index.lexicon[:, TokenFeature.SHAPE]])
        keys, matches = np.zeros((len(firsts), 2), np.uint64), []
        for size in range(1, self.sizes.max(initial=1) + 1):
            fits = room >= size
            firsts, keys, room = firsts[fits], keys[fits], room[fits]
            keys = _followed_by(keys, spellings[index.lexemes[firsts + size - 1]])
            for own in keys.T:
                terms, at = expand(
                    self.keys.searchsorted(own), self.keys.searchsorted(own, "right")
                )
                matches.append((firsts[at], firsts[at] + size, self.labels[terms]))
        firsts, stops, labels = map(np.concatenate, zip(*matches, strict=True))

        tokens, owners = expand(firsts, stops)
        sizes, longest = (stops - firsts)[owners], np.zeros(len(index.lexemes), np.int64)
        np.maximum.at(longest, tokens, sizes)
        is_beaten = np.bincount(owners, longest[tokens] > sizes, len(firsts)) > 0
        kept, places = np.nonzero(
            (labels[:, None] == _label_hashes(question)) & ~is_beaten[:, None]
        )
        return firsts[kept], stops[kept], places


def phrase_keys(
    index: TokenIndex, firsts: IntArray, stops: IntArray, is_exact: BoolArray | None = None
) -> HashArray:
    """The key of each run of tokens, which is the same in any letter case unless it is exact."""
    tokens, owners = expand(firsts, stops)
    words, shapes = index.lexicon[index.lexemes[tokens]].T[[TokenFeature.WORD, TokenFeature.SHAPE]]
    if is_exact is not None:
        words += shapes * is_exact[owners]
    return _keys(words, stops - firsts)


def _keys(tokens: HashArray, sizes: IntArray) -> HashArray:
    """`tokens` has the hashes of one phrase after another."""
    firsts, keys = bounds_of(sizes)[:-1], np.zeros(len(sizes), np.uint64)
    for place in range(sizes.max(initial=0)):
        longer = sizes > place
        keys[longer] = _followed_by(keys[longer], tokens[firsts[longer] + place])
    return keys


def _is_abbreviation(term: str) -> bool:
    return term.isupper() and sum(map(str.isalpha, term)) <= LONGEST_ABBREVIATION


def _tokens_of(words: Iterable[str], tokenizer: Tokenizer) -> dict[str, list[str]]:
    """Each distinct word is tokenised once, and many at a time, since a list may be long."""
    found: dict[str, list[str]] = {word: [] for word in sorted(words)}
    ordered = list(found)
    for first in range(0, len(ordered), WORDS_PER_TEXT):
        part = ordered[first : first + WORDS_PER_TEXT]
        ends = list(accumulate(len(word) + 1 for word in part))
        for token in tokenizer.words(" ".join(part)):
            found[part[bisect(ends, token.start)]].append(token.text)
    return found


def _token_hash(token: str, is_exact: bool) -> int:
    if not is_exact:
        return text_hash(token.lower())
    own = token_features(token, "")
    return own[TokenFeature.WORD] + own[TokenFeature.SHAPE]


def _spellings(term: str) -> set[str]:
    """Tokenisers split at punctuation by the letter case: "St." is one token, and "st." two."""
    if term.replace(" ", "").isalnum():
        return {term}
    cases = term, term.lower(), term.upper(), term.title(), capwords(term), term.capitalize()
    return {re.sub(f"[{APOSTROPHES}]", mark, each) for each in cases for mark in APOSTROPHES}


def _followed_by(keys: HashArray, words: HashArray) -> HashArray:
    return salted(keys + words, "term")


def _label_hashes(question: Question) -> IntArray:
    return np.array([text_hash(each) for each in question.labels], dtype=np.int64)


NO_TERMS = Terms.of([], Tokenizer())
