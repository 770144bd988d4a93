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
from typing import NamedTuple

from pydantic import JsonValue

from labelthrift.core.limits import LONGEST_TEXT, is_too_deep
from labelthrift.core.values import PART_BREAK, Extent, Task
from labelthrift.labelstudio.html_text import text_nodes
from labelthrift.labelstudio.schema import DataTag, SourceKind
from labelthrift.labelstudio.task_data import shown_value, storable

Region = dict[str, JsonValue]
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

    @classmethod
    def of(cls, sources: Sequence[DataTag], values: Iterable[object]) -> "Document":
        """Join the sources into one plain text. `values` are what each source shows."""
        texts: list[str] = []
        pieces = []
        start = 0
        for place, (source, value) in enumerate(zip(sources, values, strict=True)):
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
        return Task(task_id, self.text, extents(self.given))

    def bounds(self, source: str) -> Extent:
        if not self.pieces:
            return 0, len(self.text)
        own = self._by_source.get(source)
        return (own[0].start, own[-1].end) if own else (0, 0)

    def extent(self, source: str, value: Mapping[str, object]) -> Extent | None:
        """Where the editor's region with this value is. None if its address leads nowhere."""
        own = self._by_source.get(source, [])
        match value:
            case {
                "start": first,
                "end": last,
                "startOffset": int(start),
                "endOffset": int(end),
            } if own and own[0].path:
                one_end = self._at(own, first, start)
                other_end = self._at(own, last, end)
                if one_end is not None and other_end is not None:
                    return one_end, other_end
            case {"start": int(start), "end": int(end)} if not (own and own[0].path):
                shift, _ = self.bounds(source)
                return start + shift, end + shift
        match value:
            case {"globalOffsets": {"start": int(start), "end": int(end)}} if own:
                one = _last_before(own, start, "offset")
                other = _last_before(own, end - 1, "offset")
                return one.start + start - one.offset, other.start + end - other.offset
        return None

    def for_editor(self, result: Result) -> Result:
        return list(map(self._for_editor, result)) if self.pieces else result

    @cached_property
    def _by_source(self) -> dict[str, list[Piece]]:
        return {name: list(own) for name, own in groupby(self.pieces, attrgetter("source"))}

    def _at(self, pieces: list[Piece], path: object, units: int) -> int | None:
        """The offset in the plain text of a place in one of the editor's nodes.

        The editor counts UTF-16 units within a node. Older releases name an element.
        """
        full = (
            re.sub(r"(?<=[\w)])(?=/|$)", "[1]", path)
            if isinstance(path, str) and "/" in path
            else path
        )
        for piece in (piece for piece in pieces if f"{piece.path}/".startswith(f"{full}/")):
            encoded = self.text[piece.start : piece.end].encode("utf-16-le")
            if 0 <= 2 * units <= len(encoded):
                return piece.start + len(encoded[: 2 * units].decode("utf-16-le", "ignore"))
            units -= len(encoded) // 2
        return None

    def _for_editor(self, region: Region) -> Region:
        own = self._by_source.get(str(region.get("to_name")))
        value = region.get("value")
        if not (own and isinstance(value, dict) and (extent := extent_of(region))):
            return region
        start, end = extent
        first = _last_before(own, start, "start")
        last = _last_before(own, end - 1, "start")
        place: Region = {"start": start - first.start, "end": end - first.start}
        if first.path:
            place = {
                "start": first.path,
                "end": last.path,
                "startOffset": len(self.text[first.start : start].encode("utf-16-le")) // 2,
                "endOffset": len(self.text[last.start : end].encode("utf-16-le")) // 2,
            }
        if first.path.startswith("/"):
            place["globalOffsets"] = {
                "start": first.offset + start - first.start,
                "end": last.offset + end - last.start,
            }
        return region | {"value": value | place}


def document_of(data: Mapping[str, object], sources: Sequence[DataTag]) -> Document:
    """The plain text of a task's data.

    A source that is a file is read as if the data held the file's content.
    """
    return Document.of(sources, (shown_value(data, source.value) for source in sources))


def extent_of(region: object) -> Extent | None:
    match region:
        case {"value": {"start": int(start), "end": int(end)}}:
            return start, end
    return None


def covers_words(start: int, end: int, text: str) -> bool:
    """Whether these offsets are inside the text, and have more than white space between them."""
    return 0 <= start < end <= len(text) and not text[start:end].isspace()


def extents(regions: Result) -> tuple[Extent, ...]:
    return tuple(filter(None, map(extent_of, regions)))


def _last_before(pieces: list[Piece], place: int, key: str) -> Piece:
    """The last piece that begins at or before this place, as its field `key` counts."""
    return pieces[max(bisect_right(pieces, place, key=attrgetter(key)) - 1, 0)]


def _stretches(source: DataTag, value: object) -> Iterator[tuple[str | None, str, int]]:
    """Each one's path, text and offset. What stands between pieces has the path None."""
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
    """Decode Base64.

    Empty where the editor could show nothing either. Like a browser, it needs no padding.
    """
    letters = "".join(base64.split())
    try:
        return b64decode(letters + "=" * (-len(letters) % 4), validate=True).decode(character_set)
    except ValueError:
        return ""


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    elif value is not None:
        yield str(value)
