"""A task's sources as one plain text, and the way between its offsets and the editor's.

Everything else works with *plain* regions, whose `start` and `end` are offsets into that text.
"""

import json
import re
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, NamedTuple

from labelthrift.core.limits import LONGEST_TEXT, is_too_deep
from labelthrift.core.values import PART_BREAK, Extent, Task
from labelthrift.labelstudio.html_text import text_nodes
from labelthrift.labelstudio.schema import DataTag, SourceKind
from labelthrift.labelstudio.task_data import shown_value, storable

Region = dict[str, Any]
Result = list[Region]
PLACE_KEYS = ("start", "end", "startOffset", "endOffset", "globalOffsets")


class Piece(NamedTuple):
    """A stretch of the plain text that the editor has one address for. It is stored."""

    start: int
    end: int
    source: str
    path: str = ""  # the XPath of a text node, the number of a turn, or nothing in plain text
    offset: int = 0  # of its start in an HTML page, as the editor counts


@dataclass(frozen=True)
class Document:
    text: str
    pieces: tuple[Piece, ...] = ()  # none for one plain text, whose offsets are the editor's
    # The spans that come with it, distinct and in order.
    given: Result = field(default_factory=list)
    passage_of: int = 0  # the id of the task that it was split from, if any

    @classmethod
    def of(cls, sources: Sequence[DataTag], values: Iterable[object]) -> "Document":
        """Join the sources into one plain text. `values` are what each source shows."""
        texts: list[str] = []
        pieces = []
        start = 0
        for place, (source, value) in enumerate(zip(sources, values, strict=True)):
            # A break stands before every source but the first. It is no piece, so it has no path.
            stretches = [(None, PART_BREAK, 0)] if place else []
            if place and source.kind is SourceKind.TEXT and not isinstance(value, str):
                source = replace(source, kind=SourceKind.FIELDS)  # such as a number, or a list
            for path, text, offset in chain(stretches, _stretches(source, value)):
                if path is not None:
                    pieces.append(Piece(start, start + len(text), source.name, path, offset))
                texts.append(text)
                start += len(text)
                if start > LONGEST_TEXT:  # it is set aside, so the rest need not be read
                    break
        is_plain = len(sources) == 1 and sources[0].kind is SourceKind.TEXT
        return cls("".join(texts), () if is_plain else tuple(pieces))

    def task(self, task_id: int) -> Task:
        return Task(task_id, self.text, extents(self.given), self.passage_of)

    def bounds(self, source: str) -> Extent:
        """Where this source's part of the plain text begins and ends."""
        if not self.pieces:
            return 0, len(self.text)
        pieces = self._by_source.get(source)
        return (pieces[0].start, pieces[-1].end) if pieces else (0, 0)

    def extent(self, source: str, value: Mapping[str, object]) -> Extent | None:
        """Turn the address in a region's value into offsets of the plain text.

        The result is None if the address leads nowhere.
        """
        pieces = self._by_source.get(source, [])
        match value:
            # HTML and dialogues are addressed by two nodes, and an offset within each.
            case {
                "start": first,
                "end": last,
                "startOffset": int(start),
                "endOffset": int(end),
            } if pieces and pieces[0].path:
                one_end = self._offset_of(pieces, first, start)
                other_end = self._offset_of(pieces, last, end)
                if one_end is not None and other_end is not None:
                    return one_end, other_end
            # Plain text is addressed by offsets from the start of its source.
            case {"start": int(start), "end": int(end)} if not (pieces and pieces[0].path):
                shift, _ = self.bounds(source)
                return start + shift, end + shift
        match value:
            # If its nodes were not found, HTML also has offsets that count through the page.
            case {"globalOffsets": {"start": int(start), "end": int(end)}} if pieces:
                first_piece = _last_before(pieces, start, "offset")
                last_piece = _last_before(pieces, end - 1, "offset")
                return (
                    first_piece.start + start - first_piece.offset,
                    last_piece.start + end - last_piece.offset,
                )
        return None

    def for_editor(self, result: Result) -> Result:
        """Give plain regions the addresses that the editor uses."""
        return list(map(self._for_editor, result)) if self.pieces else result

    @cached_property
    def _by_source(self) -> dict[str, list[Piece]]:
        return {name: list(pieces) for name, pieces in groupby(self.pieces, attrgetter("source"))}

    def _offset_of(self, pieces: list[Piece], path: object, units: int) -> int | None:
        """The offset in the plain text of a place in one of the editor's nodes.

        The editor counts UTF-16 units within a node. Older releases name an element.
        """
        # A step of an XPath without a number means the first such node, which our paths spell out.
        full_path = (
            re.sub(r"(?<=[\w)])(?=/|$)", "[1]", path)
            if isinstance(path, str) and "/" in path
            else path
        )
        for piece in (piece for piece in pieces if f"{piece.path}/".startswith(f"{full_path}/")):
            encoded = self.text[piece.start : piece.end].encode("utf-16-le")
            if 0 <= 2 * units <= len(encoded):
                return piece.start + len(encoded[: 2 * units].decode("utf-16-le", "ignore"))
            units -= len(encoded) // 2
        return None

    def _for_editor(self, region: Region) -> Region:
        """Give one plain region the editor's address. A region without a place is unchanged."""
        pieces = self._by_source.get(str(region.get("to_name")))
        if not (pieces and (extent := extent_of(region))):
            return region
        start, end = extent
        first = _last_before(pieces, start, "start")
        last = _last_before(pieces, end - 1, "start")
        place: Region = {"start": start - first.start, "end": end - first.start}
        # In HTML and in a dialogue, the editor names two nodes and counts UTF-16 units in each.
        if first.path:
            place = {
                "start": first.path,
                "end": last.path,
                "startOffset": len(self.text[first.start : start].encode("utf-16-le")) // 2,
                "endOffset": len(self.text[last.start : end].encode("utf-16-le")) // 2,
            }
        # Only HTML has XPaths.
        if first.path.startswith("/"):
            place["globalOffsets"] = {
                "start": first.offset + start - first.start,
                "end": last.offset + end - last.start,
            }
        return region | {"value": region["value"] | place}


def document_of(data: Mapping[str, object], sources: Sequence[DataTag]) -> Document:
    """The plain text of a task's data.

    A source that is a file is read as if the data held the file's content.
    """
    return Document.of(sources, (shown_value(data, source.value) for source in sources))


def extent_of(region: object) -> Extent | None:
    """A plain region's start and end, or None if it has no place in the text."""
    match region:
        case {"value": {"start": int(start), "end": int(end)}}:
            return start, end
    return None


def covers_words(start: int, end: int, text: str) -> bool:
    """Whether these offsets are inside the text, and have more than white space between them."""
    return 0 <= start < end <= len(text) and not text[start:end].isspace()


def extents(regions: Result) -> tuple[Extent, ...]:
    """The start and end of each of these plain regions that has a place in the text."""
    return tuple(filter(None, map(extent_of, regions)))


def _last_before(pieces: list[Piece], place: int, key: str) -> Piece:
    """The last piece that begins at or before this place, as its field `key` counts."""
    return pieces[max(bisect_right(pieces, place, key=attrgetter(key)) - 1, 0)]


def _stretches(source: DataTag, value: object) -> Iterator[tuple[str | None, str, int]]:
    """Cut what a source shows into stretches, each with its path, text and offset.

    What stands between two pieces, such as a line break, has the path None.
    """
    if source.kind in (SourceKind.TURNS, SourceKind.FIELDS) and isinstance(value, str):
        with suppress(ValueError, RecursionError):  # a file, or the cell of an imported CSV file
            value = json.loads(value)
    if source.base64:
        value = _decoded(storable(value), source.base64)
    match source.kind:
        case SourceKind.TEXT:
            yield "", storable(value), 0
        case SourceKind.HTML:
            for path, text, offset in text_nodes(storable(value), source.inline):
                yield path or None, storable(text), offset
        case SourceKind.TURNS:
            for place, turn in enumerate(value if isinstance(value, list) else ()):
                yield str(place), storable(isinstance(turn, dict) and turn.get(source.turn_key)), 0
                yield None, "\n", 0
        case SourceKind.FIELDS:
            yield "", "" if is_too_deep(value) else storable("\n".join(_values(value))), 0


def _decoded(base64: str, character_set: str) -> str:
    """Decode Base64, which needs no padding here or in a browser.

    The result is empty where the editor could show nothing either.
    """
    letters = "".join(base64.split())
    try:
        return b64decode(letters + "=" * (-len(letters) % 4), validate=True).decode(character_set)
    except ValueError:
        return ""


def _values(value: object) -> Iterator[str]:
    """Every value in nested lists and objects, as text. Keys and nulls are left out."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    elif value is not None:
        yield str(value)
