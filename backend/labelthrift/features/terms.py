"""A list of terms with their labels, and where they occur."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import capwords

import numpy as np

from labelthrift.core.hashing import HashArray, salted, text_hash
from labelthrift.core.questions import Question
from labelthrift.core.ranges import expand
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import BoolArray, IntArray, Task
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import TokenFeature

APOSTROPHES = "'\u2019"
# A term of at most this many capitals is an abbreviation, which matches only in capitals. That is
# not so in a list that has no small letters at all.
LONGEST_ABBREVIATION = 5


@dataclass(frozen=True, eq=False)
class Terms:
    """The hashes of some terms. Each array has an entry per term, in the order of `keys`."""

    keys: HashArray  # of all its words
    openers: HashArray  # of its first word
    sizes: IntArray  # in tokens
    labels: IntArray  # hashes of the labels' names

    @classmethod
    def of(cls, terms: Sequence[tuple[str, str]], tokenizer: Tokenizer) -> "Terms":
        """Tokenise these terms, each of which comes with its label, as the texts are tokenised."""
        is_cased = any(text != text.upper() for text, _ in terms)
        tasks = []
        is_exact = []
        labels = []
        for number, (text, label) in enumerate(terms):
            exact = (
                is_cased and text.isupper() and sum(map(str.isalpha, text)) <= LONGEST_ABBREVIATION
            )
            for spelling in [text] if exact else _spellings(text):
                tasks.append(Task(number, spelling))
                is_exact.append(exact)
                labels.append(text_hash(label))
        index = TokenIndex.build(tasks, replace(tokenizer, tagger=None))
        rows = np.flatnonzero(index.lengths)
        runs = index.task_bounds[rows], index.task_bounds[rows + 1]
        return cls.of_runs(
            index, *runs, np.array(is_exact, bool)[rows], np.array(labels, np.int64)[rows]
        )

    @classmethod
    def of_runs(
        cls,
        index: TokenIndex,
        firsts: IntArray,
        stops: IntArray,
        is_exact: BoolArray,
        labels: IntArray,
    ) -> "Terms":
        """Make a term of each run of tokens. An exact one matches only in its own letter case."""
        keys = phrase_keys(index, firsts, stops, is_exact)
        pairs = np.column_stack([keys, labels.astype(np.uint64)])
        _, kept = np.unique(pairs, axis=0, return_index=True)
        openers = index.lexicon[index.lexemes[firsts[kept]], TokenFeature.WORD]
        return cls(keys[kept], openers, (stops - firsts)[kept], labels[kept])

    def only(self, question: Question) -> "Terms":
        """Keep the terms whose labels this question has."""
        kept = np.isin(self.labels, label_hashes(question))
        return Terms(*(array[kept] for array in vars(self).values()))

    def found_in(
        self, index: TokenIndex, question: Question
    ) -> tuple[IntArray, IntArray, IntArray]:
        """Find the terms: each one's first token, the token after its last, and its label's place.

        Runs grow by a token at a time from every word that opens a term, and are looked up by their
        keys. Of matches that overlap, the longest wins.
        """
        words = index.lexicon[:, TokenFeature.WORD]
        sentence_ends = index.sentence_bounds[1:]
        firsts = np.flatnonzero(np.isin(words, self.openers)[index.lexemes])
        room = sentence_ends[index.token_sentences[firsts]] - firsts
        # Each run of tokens has two keys: in any letter case, and in its own.
        spellings = np.column_stack([words, words + index.lexicon[:, TokenFeature.SHAPE]])
        keys = np.zeros((len(firsts), 2), np.uint64)
        matches = []
        for size in range(1, self.sizes.max(initial=1) + 1):
            fits = room >= size
            firsts = firsts[fits]
            keys = keys[fits]
            room = room[fits]
            keys = _followed_by(keys, spellings[index.lexemes[firsts + size - 1]])
            for of_spelling in keys.T:
                terms, runs = expand(
                    self.keys.searchsorted(of_spelling),
                    self.keys.searchsorted(of_spelling, "right"),
                )
                matches.append((firsts[runs], firsts[runs] + size, self.labels[terms]))
        firsts, stops, labels = map(np.concatenate, zip(*matches, strict=True))

        tokens, owners = expand(firsts, stops)
        sizes = (stops - firsts)[owners]
        # A match is beaten if any of its tokens also lies in a longer one.
        longest = np.zeros(len(index.lexemes), np.int64)
        np.maximum.at(longest, tokens, sizes)
        is_beaten = np.bincount(owners, longest[tokens] > sizes, len(firsts)) > 0
        kept, places = np.nonzero((labels[:, None] == label_hashes(question)) & ~is_beaten[:, None])
        return firsts[kept], stops[kept], places


def phrase_keys(
    index: TokenIndex, firsts: IntArray, stops: IntArray, is_exact: BoolArray | None = None
) -> HashArray:
    """The key of each run of tokens, which is the same in any letter case unless it is exact."""
    keys = np.zeros(len(firsts), np.uint64)
    for place in range((stops - firsts).max(initial=0)):
        longer = firsts + place < stops
        lexemes = index.lexicon[index.lexemes[firsts[longer] + place]]
        words = lexemes[:, TokenFeature.WORD]
        if is_exact is not None:
            words += np.where(is_exact[longer], lexemes[:, TokenFeature.SHAPE], 0)
        keys[longer] = _followed_by(keys[longer], words)
    return keys


def _spellings(term: str) -> set[str]:
    """The spellings of a term that may be split into other tokens.

    Tokenisers split at punctuation by the letter case: "St." is one token, and "st." two.
    """
    if term.replace(" ", "").isalnum():
        return {term}
    cases = term, term.lower(), term.upper(), term.title(), capwords(term), term.capitalize()
    return {
        re.sub(f"[{APOSTROPHES}]", mark, spelling) for spelling in cases for mark in APOSTROPHES
    }


def _followed_by(keys: HashArray, words: HashArray) -> HashArray:
    """Give the keys of these runs of tokens, each extended by one more word."""
    return salted(keys + words, "term")


def label_hashes(question: Question) -> IntArray:
    return np.array([text_hash(label) for label in question.labels], dtype=np.int64)


NO_TERMS = Terms.of([], Tokenizer())
