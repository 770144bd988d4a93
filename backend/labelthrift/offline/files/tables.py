"""A plain CSV or TSV file, with a column of texts and a column of classes."""

import csv
import re
from collections.abc import Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from io import StringIO
from itertools import islice

from labelthrift.core.errors import FileError
from labelthrift.core.questions import Job
from labelthrift.labelstudio.exports import filled_rows, named_rows
from labelthrift.offline.files.dataset import Dataset
from labelthrift.offline.files.records import read_records

DELIMITERS = "\t,;|"
TEXT_NAMES = ("text", "sentence", "content")
CLASS_NAMES = ("label", "labels", "class", "category", "intent")
SAMPLED_ROWS = 50

Row = Mapping[str, object]


def table_rows(text: str) -> Sequence[Row] | None:
    """None if it is no table. Without a header, the columns are called 1, 2 and so on."""
    text = re.sub(r"\Asep=.\s+", "", text)  # a spreadsheet's hint
    delimiter = max(DELIMITERS, key=lambda each: _evenness(text, each))
    if not _evenness(text, delimiter):
        return None
    first, *rest = rows = list(filled_rows(text, delimiter))
    is_data = any(
        cell.strip() and cell in (row[at] for row in rest if at < len(row))
        for at, cell in enumerate(first)
    )
    names = [str(at + 1) if is_data else cell.strip() for at, cell in enumerate(first)]
    return named_rows(names, rows if is_data else rest, text)


def read_table(
    rows: Sequence[Row], job: Job | None, control: str | None, text_key: str | None
) -> Dataset:
    if job not in (None, Job.CHOICES):
        raise FileError(
            f"is a plain table, which holds no {job}. Leave out --job, or give another file."
        )
    columns = _columns(rows)
    text_key, control = (
        _named(columns, text_key, "--text-key"),
        _named(columns, control, "--control"),
    )
    text_key = text_key or _text_column(
        {name: it for name, it in columns.items() if name != control}
    )
    control = control or class_column(rows, ignored={text_key})
    if control is None:
        raise FileError(
            f"has the columns {', '.join(columns)}, and it is not clear which holds the classes. "
            "Name it with --control, and the texts' with --text-key."
        )
    records = [{"text": row.get(text_key), "labels": row.get(control)} for row in rows]
    dataset = read_records(records, Job.CHOICES)
    note = (
        f'Texts are read from "{text_key}", and classes from "{control}". --text-key and '
        "--control change that."
    )
    return replace(dataset, notes=(note, *dataset.notes))


def class_column(rows: Sequence[Row], ignored: Container[str]) -> str | None:
    """The column with a usual name for it, or else the only one whose values repeat."""
    columns = {name: values for name, values in _columns(rows).items() if name not in ignored}
    usual = [name for name in columns if name.lower() in CLASS_NAMES]
    found = usual or [name for name, values in columns.items() if _repeats(values)]
    return found[0] if len(found) == 1 else None


def _text_column(columns: Mapping[str, list[str]]) -> str:
    def likelihood(name: str) -> tuple[bool, int]:
        is_usual = name.lower() in TEXT_NAMES and not _repeats(columns[name])
        return is_usual, sum(map(len, set(columns[name])))

    return max(columns, key=likelihood, default="")


def _named(columns: Collection[str], name: str | None, flag: str) -> str | None:
    alike = [each for each in columns if name and each.lower() == name.lower()]
    if name is not None and not alike:
        raise FileError(f'has no column "{name}". Give {flag} one of {", ".join(columns)}.')
    return name if name in columns else next(iter(alike), None)


def _columns(rows: Sequence[Row]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [str(row[name]) for row in rows if row.get(name) is not None] for name in names}


def _repeats(values: list[str]) -> bool:
    return 1 < len(set(values)) <= len(values) / 2


def _evenness(text: str, delimiter: str) -> float:
    """The share of the first rows that have as many cells as the very first, which needs two."""
    with suppress(csv.Error):
        table = csv.reader(StringIO(text, newline=""), delimiter=delimiter)
        widths = [len(row) for row in islice(filter(None, table), SAMPLED_ROWS)]
        if len(widths) > 1 and widths[0] > 1 and 2 * widths.count(widths[0]) > len(widths):
            return widths.count(widths[0]) / len(widths)
    return 0.0
