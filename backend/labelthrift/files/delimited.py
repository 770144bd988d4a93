"""The one reader of CSV and TSV files. Where a file could mean two things, it is refused."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from itertools import chain, dropwhile, islice
from statistics import mode
from typing import Any

from labelthrift.core.errors import FileError
from labelthrift.files.fields import Row

SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
# Excel takes a first line such as "sep=;" for the name of the separator.
SEPARATOR_HINT = re.compile(r'\A(\s*)"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
# The separator is told from this many rows.
SAMPLED_ROWS = 200
# The header may stand below this many rows of titles and remarks.
TOP_ROWS = 10
# The csv module would refuse a cell of over 131,072 characters.
LONGEST_CELL = 2**31 - 1

Cells = list[str]
# The cells of each row that is not blank, by the line on which the row begins.
Rows = dict[int, Cells]
# It knows the usual headers, and is given a row in lower case.
IsHeader = Callable[[Cells], object]


def table_records(text: str, is_header: IsHeader) -> list[Row] | None:
    """Read each row by the names of the columns. None if the text is no table.

    Without a header, the columns are called 1, 2 and so on.
    """
    header, rows = read_table(text, is_header)
    is_named = bool(header)
    if not header:
        if len(rows) < 2:
            return None
        # The first row of the usual width is the header, unless it looks like data.
        usual = mode(map(width_of, rows.values()))
        line = next(line for line, cells in rows.items() if width_of(cells) >= usual)
        header = rows[line]
        is_named = not _is_data(header, below := _below(line, rows))
        rows = below if is_named else rows
    names = [
        cell.strip() if is_named and cell.strip() else str(number)
        for number, cell in enumerate(header, 1)
    ]
    ((commonest, count),) = Counter(names_in(names)).most_common(1)
    if count > 1:
        raise FileError(f'has two columns called "{commonest}". Rename or remove one.')
    records = []
    for line, cells in rows.items():
        if width_of(cells) > len(names):
            raise FileError(
                f"has more cells in line {line} than it has columns. Put quotes around a cell "
                "that holds the separator, or save the file again."
            )
        values = (cell if cell.strip() else None for cell in cells)
        records.append(dict(zip(names, values, strict=False)))
    if records and len(records[-1]) < width_of(header) and text[-1] not in "\r\n":
        raise FileError(f"is cut off in line {max(rows)}. Save or download it again.")
    return records


def read_table(text: str, is_header: IsHeader) -> tuple[Cells, Rows]:
    """Split a text into its header, if that is a known one, and its rows below the header.

    There are neither if the text is no table.
    """
    csv.field_size_limit(LONGEST_CELL)
    hint = SEPARATOR_HINT.match(text)
    text = SEPARATOR_HINT.sub(r"\1", text)
    separator = hint[2] if hint else _separator(text, is_header)
    if separator is None:
        return [], {}
    try:
        rows = dict(_rows(text, separator, strict=True))
        _refuse_swallowed_rows(rows, separator)
    except FileError:
        # Many programs write tabs without any quoting, so that a quote is a character like another.
        # The rows below the titles then all have the same number of cells.
        rows = dict(_rows(text, separator, quoting=csv.QUOTE_NONE))
        widths = set(dropwhile(lambda width: width == 1, map(len, rows.values())))
        if separator != "\t" or len(widths) > 1:
            raise
    above: Cells = []
    for line, cells in islice(rows.items(), TOP_ROWS):
        # Below a row of data, a row only looks like a header.
        if is_header(names_in(cells)) and not _is_data(above, below := _below(line, rows)):
            return cells, below
        above = cells
    return [], rows


def names_in(cells: Iterable[str]) -> Cells:
    """The cells in the form in which headers are compared: trimmed and in lower case."""
    return [cell.strip().casefold() for cell in cells]


def width_of(cells: Cells) -> int:
    """How many cells a row has, without the empty ones at its end."""
    return max(number for number, cell in enumerate(cells, 1) if cell.strip())


def _rows(text: str, separator: str, **dialect: Any) -> Iterator[tuple[int, Cells]]:
    """Yield the cells of each row that is not blank, with the line on which it begins."""
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, **dialect)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise _open_quote(line) from None


def _below(header_line: int, rows: Rows) -> Rows:
    """The rows below a header, without any that repeat it."""
    header = names_in(rows[header_line])
    return {
        line: cells
        for line, cells in rows.items()
        if line > header_line and names_in(cells) != header
    }


def _is_data(cells: Cells, below: Rows) -> bool:
    """Whether one of a row's cells comes again in its column, as no title and no header's does."""
    pairs = (zip(cells, other, strict=False) for other in below.values() if other != cells)
    return any(cell.strip() and cell == other for cell, other in chain.from_iterable(pairs))


def _separator(text: str, is_header: IsHeader) -> str | None:
    """Find the separator that gives a known header, or else the most even rows.

    The result is None if no separator makes a table of the text.
    """
    fits = {separator: _fit(text, separator, is_header) for separator in SEPARATORS}
    best_fit = max(fits.values())
    # Even the best gives neither a header nor even rows.
    if not any(best_fit[:2]):
        return None
    best = [separator for separator in fits if fits[separator] == best_fit]
    # No text holds a tab on each line by chance.
    if len(best) > 1 and "\t" not in best:
        raise FileError(
            f"could be separated by {' or by '.join(map(SEPARATORS.__getitem__, best))}, from "
            f"line 1 on. Put a line such as sep={best[-1]} above it."
        )
    return best[0]


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[bool, float, bool]:
    """Score a separator, as a tuple in which the greater is the better.

    It holds whether there is a known header, how even the rows are, and whether the text is more
    than prose. The evenness is the share of the rows with the usual number of cells, if half are.
    """
    evenness = 0.0
    # A stray quote may swallow rows, so the lines are first looked at as they stand.
    for quoting in (csv.QUOTE_NONE, csv.QUOTE_MINIMAL):
        rows = [cells for _, cells in islice(_rows(text, separator, quoting=quoting), SAMPLED_ROWS)]
        for width, count in Counter(map(len, rows)).items():
            if width > 1 and 2 * count >= len(rows):
                evenness = max(evenness, count / len(rows))
    has_header = any(is_header(names_in(cells)) for cells in rows[:TOP_ROWS])
    is_prose = all(cell.startswith(" ") for cells in rows for cell in cells[1:])
    return has_header, evenness, not is_prose


def _refuse_swallowed_rows(rows: Rows, separator: str) -> None:
    """Refuse a cell that two stray quotes have made of the rows between them.

    Each line of its row then has the cells of a whole row. Prose may have as many commas, so a
    part of the cell must also be a whole cell of some row.
    """
    all_cells = set(filter(str.strip, chain.from_iterable(rows.values())))
    for line, cells in rows.items():
        lines = [part.split(separator) for part in re.split(r"[\r\n]+", separator.join(cells))]
        has_whole_rows = lines[1:] and min(map(len, lines)) >= len(cells)
        if has_whole_rows and all_cells.intersection(Counter(chain(*lines)) - Counter(cells)):
            raise _open_quote(line)


def _open_quote(line: int) -> FileError:
    return FileError(
        f"has a quote in line {line} that does not end with its cell, or is cut off there. Remove "
        'the quote, or put quotes around the cell and write "" for each one inside it.'
    )
