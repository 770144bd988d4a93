"""Learn from annotators' spans where words must be cut: in codes, or at attached particles."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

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


class Edge(NamedTuple):
    """The start or the end of a span, in the word that it touches."""

    word: str
    place: int
    is_start: bool


def find_cuts(marked: Iterable[tuple[str, Sequence[Span]]], tokenizer: Tokenizer) -> Cuts:
    """Find the cuts that these marked texts call for, unless the tokeniser's do as well."""
    plain = replace(tokenizer.cuts, pieces=False, prefixes=(), suffixes=())
    edges = _edges(marked, Tokenizer(tokenizer.language, cuts=plain))
    enough = max(FEWEST_MENDED, LEAST_SHARE_MENDED * len(edges) / 2)

    def missed(cuts: Cuts) -> list[Edge]:
        return [edge for edge in edges if not cuts.cuts_at(edge.word, edge.place)]

    in_pieces = replace(plain, pieces=True)
    found = in_pieces if len(missed(plain)) - len(missed(in_pieces)) >= enough else plain
    left = missed(found)
    found = replace(
        found,
        prefixes=_affixes(left, edges, is_start=True),
        suffixes=_affixes(left, edges, is_start=False),
    )
    return found if len(missed(tokenizer.cuts)) - len(missed(found)) >= enough else tokenizer.cuts


def _edges(marked: Iterable[tuple[str, Sequence[Span]]], tokenizer: Tokenizer) -> list[Edge]:
    edges = []
    characters = 0
    for text, spans in marked:
        if not spans:
            continue
        words = [word for sentence in next(tokenizer.split([text])) for word in sentence]
        starts = [word.start for word in words]
        for span in spans:
            # An edge belongs to the word of the span's first letter, or of its last.
            for offset, letter, is_start in (
                (span.start, span.start, True),
                (span.end, span.end - 1, False),
            ):
                if at := bisect_right(starts, letter):
                    word = words[at - 1]
                    edges.append(
                        Edge(word.text, min(offset - word.start, len(word.text)), is_start)
                    )
        if (characters := characters + len(text)) > MOST_CHARACTERS:
            break
    return edges


def _affixes(missed: list[Edge], edges: list[Edge], is_start: bool) -> tuple[str, ...]:
    cut_off = Counter(
        word[:place] if is_start else word[place:]
        for word, place, side in missed
        if side == is_start
    )
    words = [edge.word for edge in edges if edge.is_start == is_start]
    has = str.startswith if is_start else str.endswith
    return tuple(
        affix
        for affix, count in sorted(cut_off.items())
        if count >= FEWEST_CUTS
        and count >= LEAST_SHARE_CUT * sum(has(word, affix) for word in words)
    )
