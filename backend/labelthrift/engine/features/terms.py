"""A list of terms with their labels, and where they occur. Letter case does not count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import capwords

import numpy as np

from labelthrift.core.hashing import HashArray, salted, text_hash
from labelthrift.core.questions import Question
from labelthrift.core.ranges import expand
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import IntArray, Task
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.traits import Trait

APOSTROPHES = "'\u2019"


@dataclass(frozen=True, eq=False)
class Terms:
    """Each array has an entry per term, in the order of `keys`."""

    keys: HashArray  # of all its words
    openers: HashArray  # of its first word
    sizes: IntArray  # in tokens
    labels: IntArray  # hashes of the labels' names

    @classmethod
    def of(cls, terms: Sequence[tuple[str, str]], tokenizer: Tokenizer) -> "Terms":
        terms = [(spelling, label) for text, label in terms for spelling in _spellings(text)]
        tasks = [Task(place, text) for place, (text, _) in enumerate(terms)]
        index = TokenIndex.build(tasks, replace(tokenizer, tagger=None))
        rows = np.flatnonzero(index.lengths)
        words, firsts = index.lexicon[index.lexemes, Trait.WORD], index.task_bounds[rows]
        keys = np.zeros(len(rows), np.uint64)
        for place in range(index.lengths.max(initial=0)):
            longer = index.lengths[rows] > place
            keys[longer] = _followed_by(keys[longer], words[firsts[longer] + place])
        labels = np.array([text_hash(terms[row][1]) for row in rows.tolist()], dtype=np.int64)
        distinct = np.column_stack([keys, labels.astype(np.uint64)])
        _, order = np.unique(distinct, axis=0, return_index=True)
        return cls(keys[order], words[firsts][order], index.lengths[rows][order], labels[order])

    def only(self, question: Question) -> "Terms":
        kept = np.isin(self.labels, _label_hashes(question))
        return Terms(*(each[kept] for each in vars(self).values()))

    def found_in(
        self, index: TokenIndex, question: Question
    ) -> tuple[IntArray, IntArray, IntArray]:
        """The first token, the token after the last, and the label's place. The longest wins."""
        words, sentence_ends = index.lexicon[:, Trait.WORD], index.sentence_bounds[1:]
        firsts = np.flatnonzero(np.isin(words, self.openers)[index.lexemes])
        room = sentence_ends[index.token_sentences[firsts]] - firsts
        keys, matches = np.zeros(len(firsts), np.uint64), []
        for size in range(1, self.sizes.max(initial=1) + 1):
            fits = room >= size
            firsts, keys, room = firsts[fits], keys[fits], room[fits]
            keys = _followed_by(keys, words[index.lexemes[firsts + size - 1]])
            terms, at = expand(self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right"))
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
