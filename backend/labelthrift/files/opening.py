"""Open a file, and turn its bytes into text or into JSON records."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from labelthrift.core.errors import FileError, LabelthriftError
from labelthrift.core.limits import DEEPEST_NESTING, LARGEST_FILE, is_too_deep
from labelthrift.files.fields import Row, quoted
from labelthrift.files.standoff import brat_records
from labelthrift.labelstudio.task_data import storable

TO_ENTITIES = (
    'Convert it to JSONL, with lines such as {"text": "Ada left", "entities": [[0, 3, "PER"]]}.'
)
TO_TABLE = 'Save it as CSV or JSONL, with "text" and "label".'
# A format is told from this many bytes at the start of a file.
SAMPLED_BYTES = 100_000
# These formats are refused by name, because some would pass for tables.
REFUSALS = {
    rb"\A(\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a|(?s:.{257})ustar[\0 ])": (
        "is an archive, or is compressed. Unpack it, and give the file that is in it."
    ),
    rb"\A(PAR1\x15|ARROW1\0|\xff{4})": (
        "is a Parquet or Arrow file, which is not read. Save it as JSONL, as pandas does with "
        'to_json(path, orient="records", lines=True).'
    ),
    rb"\A%PDF-": f"is a PDF, which is not read. {TO_TABLE}",
    rb"^T\d+\t\S+ \d+ \d+[\t;]": "holds brat's annotations without their text. Give their folder.",
    rb"\A#FORMAT=WebAnno": "is WebAnno's TSV, which is not read. Export CoNLL 2002 in its place.",
    rb"\A\s*<(\?xml|!DOCTYPE|\w+( [^<>]*)?>(\s*\n\s*<|.*>\s*\Z|.{50000}))": (
        f"is XML or HTML, which is not read. {TO_ENTITIES}"
    ),
    rb"\A\s*\|.*\n\|[-:| ]+\|\r?$": f"is a Markdown table, which is not read. {TO_TABLE}",
    rb"\A__label__\S+ ": f"is in fastText's format, which is not read. {TO_TABLE}",
    rb"\A(%.*\n|\s)*(?i:@relation)\s": f"is Weka's ARFF, which is not read. {TO_TABLE}",
}
# .xlsx and .ods are ZIP archives, and .xls is one of Microsoft's compound files.
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A bracket alone may be the first token of a CoNLL file.
JSON_START = re.compile(r'\s*(\[\s*([{\]]|\[\s*"|"([^"\\]|\\.)*+"\s*,\s*\{)|\{\s*["}])')
NOT_BLANK = re.compile(r"\S")
TOO_DEEP = f"is nested over {DEEPEST_NESTING} levels deep. Remove the field that is."


@contextmanager
def opened(path: Path, largest: int = LARGEST_FILE) -> Iterator[bytes]:
    """The file's bytes, or a brat folder as JSON. A fault in them is reported with the name."""
    with about_file(str(path)):
        try:
            if path.is_dir() and not any(path.rglob("*.ann")):
                raise FileError("is a folder without brat's .ann files. Give one file.")
            check_size(path.stat().st_size, largest)
            content = (
                json.dumps([*brat_records(path)]).encode() if path.is_dir() else path.read_bytes()
            )
        except OSError as error:
            lacking = f" at {error.filename}" if path.is_dir() else ""
            raise FileError(f"cannot be read{lacking}: {error.strerror}. Check the path.") from None
        yield content


@contextmanager
def about_file(name: str) -> Iterator[None]:
    """Puts the file's name in front of any fault in it."""
    try:
        yield
    except UnicodeError:
        raise LabelthriftError(
            f"{name} is not UTF-8 text. If it is text, save it as UTF-8. Otherwise convert it to "
            "CSV or JSONL."
        ) from None
    except FileError as error:
        raise LabelthriftError(f"{name} {error}") from None


def check_size(size: int, largest: int) -> None:
    """Refuse a file of more than `largest` bytes."""
    if size > largest:
        limit = f"{largest // 10**9} GB" if largest >= 10**9 else f"{largest // 10**6} MB"
        raise FileError(f"is over {limit}. Give a part of it.")


def decoded(content: bytes) -> str:
    """The text that a file holds, in characters that can be stored.

    A workbook gives its table, with tabs between the cells.
    """
    if content.startswith(WORKBOOK_STARTS):
        return storable(_workbook_as_tsv(content))
    start = content[:SAMPLED_BYTES].removeprefix(b"\xef\xbb\xbf")
    for signature, refusal in REFUSALS.items():
        if re.search(signature, start, re.MULTILINE):
            raise FileError(refusal)
    text = content.decode("utf-8-sig")
    if not text.strip():
        raise FileError("is empty. Give a file with labelled texts.")
    return storable(text)


def json_rows(text: str) -> list[Row]:
    """Read one JSON list of records, or records one after another."""
    rows = []
    decoder = json.JSONDecoder()
    end = 0
    while start := NOT_BLANK.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise FileError(TOO_DEEP) from None
        except ValueError as error:
            raise FileError(
                f"is not valid JSON: {error}. Correct it, or export it again."
            ) from None
        rows += _records_in(storable_json(value))
    return rows


def storable_json(value: object) -> Any:
    """Replace the characters in parsed JSON that cannot be stored, and refuse deep nesting.

    Among them are halves of characters, which can be neither hashed nor printed.
    """
    if is_too_deep(value):
        raise FileError(TOO_DEEP)
    return json.loads(storable(json.dumps(value, ensure_ascii=False)))


def _records_in(value: object) -> list[Row]:
    """Flatten a JSON value into its records, and refuse anything else in it."""
    match value:
        case dict():
            return [value]
        case [str(text), dict(annotations)]:  # spaCy's examples are often saved as such pairs.
            return [{"text": text, **annotations}]
        case list():
            return [record for inner in value for record in _records_in(inner)]
    raise FileError(f"has {json.dumps(value)[:60]} in place of a record. Remove that.")


def _workbook_as_tsv(content: bytes) -> str:
    """Turn the workbook's one visible table into text with tabs between the cells.

    A sheet of one column is no table, and is taken to hold only remarks.
    """
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        tables = {
            about.name: sheet.to_python()
            for about in workbook.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
            and (sheet := workbook.get_sheet_by_name(about.name, load_merged_cells=False)).width > 1
        }
    except CalamineError:
        raise FileError(
            "is an archive, a document, or a workbook that is damaged or has a password. Unpack "
            "an archive, and save anything else as CSV."
        ) from None
    if len(tables) != 1:
        raise FileError(
            f"has tables on the sheets {quoted(tables)}. Save the one to read as a file of its own."
            if tables
            else "has no sheet with two columns. Put the texts in one, and their labels in another."
        )
    (rows,) = tables.values()
    text = StringIO()
    csv.writer(text, "excel-tab").writerows(map(_as_shown, row) for row in rows)
    return text.getvalue()


def _as_shown(cell: object) -> object:
    """A cell as the spreadsheet shows it. A workbook holds the whole number 3 as 3.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
