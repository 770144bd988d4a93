"""Place a result's spans in the plain text, and check each against the words that it quotes.

Scripts and other tools count offsets in other ways, as for CRLF or emoji. The quote is then right.
But where the editor widens a selection to whole words or sentences, it quotes only what was dragged
over, and the offsets are right.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from heapq import nsmallest
from unicodedata import category

from labelthrift.core.cuts import UNSPACED_LETTER
from labelthrift.core.repairs import Repair
from labelthrift.core.values import PART_BREAK, Extent, trimmed
from labelthrift.labelstudio.documents import PLACE_KEYS, Document, Result
from labelthrift.labelstudio.task_data import storable

# White space does not count in a quote. The editor saves a line break as a backslash and an n.
LETTER = re.compile(r"\\n|\s|(.)", re.DOTALL)
# This many of the matches that are nearest to the offsets are compared.
MOST_MATCHES = 100
# A match inside a word must be within this many characters of the offsets.
NEAR = 60
# A quote that is nowhere in the text still confirms offsets whose words are this much like it.
LEAST_LIKENESS = 0.8
# This matches at an offset where one sentence or line ends, or the next one begins.
SENTENCE_EDGE = re.compile(
    rf"^|$|(?<=[.!?。{PART_BREAK}])|(?<=[.!?] )|(?={PART_BREAK}|\r)", re.MULTILINE
)


def located(
    result: Result, document: Document, sources: Mapping[str, str]
) -> tuple[Result, Counter[Repair]]:
    """Give a result's regions plain offsets, and count what was wrong with them.

    `sources` has the source of each tag that is to be placed. A region that cannot be placed is
    left out.
    """
    placed = []
    drifts = {0: 0}  # how far the spans that claimed to start at these offsets were moved
    problems = dict[object, Repair | None]()
    for region in result:
        match region:
            case {"from_name": str(name), "value": {"start": _} as value} if name in sources:
                # Several regions may share a span, whose problem must count only once.
                where = sources[name], repr([value.get(key) for key in PLACE_KEYS])
                extent, problems[where] = _find(document, sources[name], value, drifts)
                if extent:
                    rest = {key: field for key, field in value.items() if key not in PLACE_KEYS}
                    plain = rest | {"start": extent[0], "end": extent[1]}
                    placed.append(region | {"value": plain})
            case _:
                placed.append(region)
    return placed, Counter(filter(None, problems.values()))


def for_editor(plain: Result, document: Document, sources: Mapping[str, str]) -> Result:
    """Gives the regions that `located` has placed the editor's addresses again."""
    return [
        document.for_editor([region])[0] if str(region.get("from_name")) in sources else region
        for region in plain
    ]


def _find(
    document: Document, source: str, value: Mapping[str, object], drifts: dict[int, int]
) -> tuple[Extent | None, Repair | None]:
    """Where the region with this value is, and what was wrong with it. `drifts` gets any move."""
    text = document.text
    extent = document.extent(source, value)
    quote = storable(value.get("text"))
    quoted = _letters(quote)
    covered = _letters(text[slice(*extent)]) if extent else ""
    if extent and (quoted in ("", covered) or _is_widened(text, extent, quote)):
        return extent, None
    # Offsets drift more and more through a text, so the drift of a neighbour is expected.
    start = extent[0] if extent else 0
    expected = start + drifts[min(drifts, key=lambda offset: abs(offset - start))]
    if quoted and (match := _nearest(quote, text, document.bounds(source), expected)):
        drifts[start] = match[0] - start
        return match, Repair.MOVED
    if extent and SequenceMatcher(None, quoted, covered).quick_ratio() >= LEAST_LIKENESS:
        return extent, None
    return None, Repair.LOST


def _nearest(quote: str, text: str, bounds: Extent, expected: int) -> Extent | None:
    """Find the quote within these bounds, where it begins nearest to the expected offset."""
    letters, places = _squeezed(text)
    low, high = (bisect_left(places, bound) for bound in bounds)
    wanted = _letters(quote)
    # A lookahead also finds the matches that overlap.
    matches = re.compile(f"(?=({re.escape(wanted)}))").finditer(letters, low, high)
    ranked = []
    for match in nsmallest(
        MOST_MATCHES, matches, key=lambda match: abs(places[match.start()] - expected)
    ):
        begin = places[match.start()]
        end = places[match.end(1) - 1] + 1
        other_case = text[begin] != LETTER.findall(quote.strip())[0]
        distance = abs(begin - expected)
        cuts_word = _is_in_word(text, begin) or _is_in_word(text, end)
        # A match inside a word is probably chance, unless it is near and in the quote's own case.
        if not (cuts_word and (other_case or distance > NEAR)):
            # Either flaw counts like this much distance.
            ranked.append((distance + (NEAR if cuts_word or other_case else 0), begin, end))
    return min(ranked)[1:] if ranked else None


@lru_cache(maxsize=1)
def _squeezed(text: str) -> tuple[str, list[int]]:
    """The text without white space and in lower case, and the offset of each such letter."""
    return _letters(text), [letter.start() for letter in LETTER.finditer(text) if letter[1]]


def _is_widened(text: str, extent: Extent, quote: str) -> bool:
    """Whether the offsets cover the quote and the rest of its words, or of its sentences."""
    start, end = trimmed(extent, text)
    before, quoted, after = _letters(text[start:end]).partition(_letters(quote))
    # Offsets that only add punctuation are miscounted, and so are those that count bytes.
    adds_letters = any(category(letter)[0] in "LMN" for letter in before + after)
    counts_bytes = UNSPACED_LETTER.search(quote) and len(quote.encode()) == end - start
    if not (quoted and adds_letters) or counts_bytes:
        return False
    # With as many words as the quote it was widened to whole words, and otherwise to sentences.
    if len(text[start:end].split()) == len(quote.replace("\\n", " ").split()):
        return not (_is_in_word(text, start) or _is_in_word(text, end))
    return all(SENTENCE_EDGE.match(text, offset) for offset in (start, end))


def _letters(text: str) -> str:
    """Drop the white space and lower the case, with one character for each that remains."""
    return "".join(letter.lower()[:1] for letter in LETTER.findall(text))


def _is_in_word(text: str, offset: int) -> bool:
    """Whether this offset lies between two letters or digits of a script that has spaces."""
    pair = text[max(offset - 1, 0) : offset + 1]
    return len(pair) == 2 and pair.isalnum() and not UNSPACED_LETTER.search(pair)
