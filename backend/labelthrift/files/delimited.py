"""The one reader of CSV and TSV files. Where a file could mean two things, it is refused."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import chain, dropwhile, islice
from operator import not_
from statistics import mode
from typing import NamedTuple

from labelthrift.core.errors import FileError

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
# Excel takes a first line such as "sep=;" for the name of the separator.
SEPARATOR_HINT = re.compile(r'\A\s*"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
# The separator is told from this many rows.
SAMPLED_ROWS = 200
# The header may stand below this many rows of titles and remarks.
TOP_ROWS = 10
# The csv module would refuse a cell of over 131,072 characters.
LONGEST_CELL = 2**31 - 1

IsHeader = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    line: int  # on which it begins
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [cell.strip().casefold() for cell in self.cells]

    @property
    def width(self) -> int:
        """How many cells it has, without the empty ones at its end."""
        return len(list(dropwhile(not_, self.names[::-1])))


@dataclass(frozen=True)
class Table:
    rows: list[Row]  # from the header on, if there is one
    has_known_header: bool
    ends_with_newline: bool

    def records(self) -> list[dict[str, object]]:
        """Each row by the names of the columns.

        Without a header, the columns are called 1, 2 and so on.
        """
        first, *rest = self.rows if self.has_known_header else self._below_titles()
        is_header = self.has_known_header or not _is_data(first, rest)
        rows = [row for row in rest if row.names != first.names] if is_header else self.rows
        names = [cell.strip() if is_header else "" for cell in first.cells]
        names = [name or str(at) for at, name in enumerate(names, 1)]
        if twice := [
            name for name, count in Counter(map(str.casefold, names)).items() if count > 1
        ]:
            raise FileError(f'has two columns called "{twice[0]}". Rename or remove one.')
        for row in rows:
            if row.width > len(names):
                raise FileError(
                    f"has more cells in line {row.line} than in line {first.line}. Put quotes "
                    "around a cell that holds the separator, or save the file again."
                )
        if rows and len(rows[-1].cells) < first.width and not self.ends_with_newline:
            raise FileError(f"is cut off in line {rows[-1].line}. Save or download it again.")
        return [
            dict(zip(names, (cell if cell.strip() else None for cell in row.cells), strict=False))
            for row in rows
        ]

    def _below_titles(self) -> list[Row]:
        usual = mode(row.width for row in self.rows)
        return list(dropwhile(lambda row: row.width < usual, self.rows))


def read_table(text: str, is_header: IsHeader) -> Table | None:
    """Split a text into rows of cells.

    None if the text is no table. `is_header` knows the usual headers, in lower case.
    """
    csv.field_size_limit(LONGEST_CELL)
    hint = SEPARATOR_HINT.match(text)
    text = "\n" * hint[0].count("\n") + text[hint.end() :] if hint else text
    separator = hint[1] if hint else _separator(text, is_header)
    if separator is None:
        return None
    try:
        rows = list(_rows(text, separator, strict=True))
        _refuse_swallowed_rows(rows, separator)
    except FileError:
        # Many programs write tabs without any quoting, so that a quote is a character like another.
        rows = list(_rows(text, separator, quoting=csv.QUOTE_NONE))
        if separator != "\t" or len({len(row.cells) for row in rows} - {1}) > 1 or _is_broken(rows):
            raise
    top = next((at for at, row in enumerate(rows[:TOP_ROWS]) if is_header(row.names)), None)
    if top and _is_data(rows[top - 1], rows[top + 1 :]):  # then it only looks like a header
        top = None
    return Table(rows[top:], top is not None, text.endswith(("\n", "\r"))) if rows else None


def _rows(
    text: str, separator: str, strict: bool = False, quoting: int = csv.QUOTE_MINIMAL
) -> Iterator[Row]:
    """The rows that are not blank."""
    lines = StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, strict=strict, quoting=quoting)  # type: ignore[arg-type]
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise _open_quote(line) from None


def _separator(text: str, is_header: IsHeader) -> str | None:
    """The one that gives a known header, or else the same number of cells in most rows."""
    fits = {separator: _fit(text, separator, is_header) for separator in SEPARATORS}
    best_fit = max(fits.values())
    if not any(best_fit[:2]):
        return None
    best = [separator for separator in fits if fits[separator] == best_fit]
    # No text holds a tab on each line by chance.
    if best[1:] and "\t" not in best:
        raise FileError(
            f"could be separated by {' or by '.join(map(SEPARATORS.__getitem__, best))}, from "
            f"line 1 on. Put a line such as sep={best[-1]} above it."
        )
    return best[0]


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[bool, float, bool]:
    """Whether there is a known header, how even the rows are, and whether it is not just prose."""
    # A stray quote may swallow rows, so the lines are also looked at as they stand.
    quoted, bare = (
        list(islice(_rows(text, separator, quoting=quoting), SAMPLED_ROWS))
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE)
    )
    has_header = any(is_header(row.names) for row in quoted[:TOP_ROWS])
    is_prose = all(cell.startswith(" ") for row in quoted for cell in row.cells[1:])
    return has_header, max(_evenness(quoted), _evenness(bare)), not is_prose


def _evenness(rows: Sequence[Row]) -> float:
    """The share of the rows that have the usual number of cells. It is 0 unless half do."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    share = max(widths.values(), default=0) / max(len(rows), 1)
    return share if share >= 0.5 else 0.0


def _refuse_swallowed_rows(rows: Sequence[Row], separator: str) -> None:
    """Refuse a cell that two stray quotes have made of the rows between them.

    Each line of its row then has the cells of a whole row. Prose may have as many commas, so a
    part of the cell must also be a value that some row has in the same column.
    """
    known = {placed for row in rows for placed in enumerate(row.cells) if placed[1].strip()}
    for row in rows:
        lines = [line.split(separator) for line in re.split(r"[\r\n]+", separator.join(row.cells))]
        if lines[1:] and min(map(len, lines)) >= len(row.cells):
            for aligned in (lines, [line[-len(row.cells) :] for line in lines]):
                parts = Counter(chain.from_iterable(map(enumerate, aligned)))
                if known.intersection(parts - Counter(enumerate(row.cells))):
                    raise _open_quote(row.line)


def _is_broken(rows: Sequence[Row]) -> bool:
    """Whether a row of one cell stands below the titles, as the part of a quoted cell would."""
    return any(len(row.cells) == 1 for row in dropwhile(lambda row: len(row.cells) == 1, rows))


def _open_quote(line: int) -> FileError:
    return FileError(
        f"has a quote in line {line} that does not end with its cell, or is cut off there. Remove "
        'the quote, or put quotes around the cell and write "" for each one inside it.'
    )


def _is_data(first: Row, rest: Sequence[Row]) -> bool:
    """Whether the first row is data, and no header.

    A header's names do not come again in their columns, unless the whole header does.
    """
    values = {placed for row in rest if row.names != first.names for placed in enumerate(row.cells)}
    return any(cell.strip() for _, cell in values.intersection(enumerate(first.cells)))
