"""Learn from annotators' spans where words must be cut: in codes, or at attached particles."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

from labelthrift.core.cuts import Cuts
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Span

MOST_CHARACTERS = 300_000
# New cuts mean indexing and encoding the pool again, so they must mend this many spans.
FEWEST_MENDED = 3
# They must also mend this share of all spans.
LEAST_SHARE_MENDED = 0.05
# An affix must be cut off this often.
FEWEST_CUTS = 2
# It must also be cut off this share of the marked words that have it. A slip of the mouse, which
# now and then loses a last letter, is then no affix.
LEAST_SHARE_CUT = 0.3


# The start or the end of a span: the word that it touches, and its place in that word.
Edge = tuple[str, int]


def find_cuts(marked: Iterable[tuple[str, Sequence[Span]]], tokenizer: Tokenizer) -> Cuts:
    """Find where words must be cut, so that the marked spans begin and end at tokens.

    The tokeniser's present cuts are returned, unless new ones mend enough spans.
    """
    plain = replace(tokenizer.cuts, pieces=False, prefixes=(), suffixes=())
    starts, ends = _edges(marked, Tokenizer(tokenizer.language, cuts=plain))
    enough = max(FEWEST_MENDED, LEAST_SHARE_MENDED * len(ends))

    # This counts the starts and ends of spans that these cuts leave inside a token.
    def missed(cuts: Cuts) -> int:
        return sum(not cuts.cuts_at(*edge) for edge in (*starts, *ends))

    in_pieces = replace(plain, pieces=True)
    proposed = in_pieces if missed(plain) - missed(in_pieces) >= enough else plain
    # Whatever spans still cut off their words may be an affix.
    prefixes = [word[:place] for word, place in starts if not proposed.cuts_at(word, place)]
    suffixes = [word[place:] for word, place in ends if not proposed.cuts_at(word, place)]
    proposed = replace(
        proposed,
        prefixes=_affixes(prefixes, starts, str.startswith),
        suffixes=_affixes(suffixes, ends, str.endswith),
    )
    return proposed if missed(tokenizer.cuts) - missed(proposed) >= enough else tokenizer.cuts


def _edges(
    marked: Iterable[tuple[str, Sequence[Span]]], tokenizer: Tokenizer
) -> tuple[list[Edge], list[Edge]]:
    """Find where in a word each span starts, and where each ends, as (word, offset in it).

    An edge inside a word shows that people cut words where the tokenizer does not.
    """
    starts: list[Edge] = []
    ends: list[Edge] = []
    characters = 0
    for text, spans in marked:
        if not spans:
            continue
        words = list(chain(*next(tokenizer.split([text]))))
        for span in spans:
            for edges, offset, letter in (
                (starts, span.start, span.start),
                (ends, span.end, span.end - 1),
            ):
                # The last of the words that have begun by this letter is the one that it touches.
                if begun := bisect_right(words, letter, key=attrgetter("start")):
                    word = words[begun - 1]
                    edges.append((word.text, min(offset - word.start, len(word.text))))
        if (characters := characters + len(text)) > MOST_CHARACTERS:
            break
    return starts, ends


def _affixes(
    cut_off: list[str], edges: list[Edge], has: Callable[[str, str], bool]
) -> tuple[str, ...]:
    """Keep those of the parts in `cut_off` that spans cut off often enough to be affixes.

    `has` tells whether a word has an affix, at the side that these edges are on.
    """
    return tuple(
        affix
        for affix, count in sorted(Counter(cut_off).items())
        if count >= FEWEST_CUTS
        and count >= LEAST_SHARE_CUT * sum(has(word, affix) for word, _ in edges)
    )
