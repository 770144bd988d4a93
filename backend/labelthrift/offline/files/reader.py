"""Open a file, and tell its format from what it holds."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelthrift.core.errors import FileError, LabelthriftError
from labelthrift.core.limits import DEEPEST_NESTING, LARGEST_FILE, is_too_deep
from labelthrift.core.questions import Job
from labelthrift.labelstudio.exports import csv_rows, exported_tasks
from labelthrift.labelstudio.task_data import UNSTORABLE
from labelthrift.offline.files.conll import is_conll, read_conll
from labelthrift.offline.files.dataset import Dataset
from labelthrift.offline.files.docbin import DOCBIN_START, docbin_records
from labelthrift.offline.files.exports import Export
from labelthrift.offline.files.records import read_records
from labelthrift.offline.files.tables import class_column, read_table, table_rows

# A bracket alone may be the first token of a CoNLL file.
JSON_START = re.compile(r'\s*(\[\s*[{\]]|\{\s*["}])')
NOT_BLANK = re.compile(r"\S")
TOO_DEEP = f"is nested over {DEEPEST_NESTING} levels deep. Remove the field that is."


def read_dataset(
    path: Path, job: Job | None = None, control: str | None = None, text_key: str | None = None
) -> Dataset:
    with opened(path) as content:
        return dataset_of(content, job, control, text_key)


def dataset_of(
    content: bytes, job: Job | None = None, control: str | None = None, text_key: str | None = None
) -> Dataset:
    if content.startswith(DOCBIN_START):
        return read_records(docbin_records(content), job)
    text = decoded(content)
    rows = _rows(text)
    if rows == []:
        raise FileError("has no records. Give a file with labelled texts.")
    if rows is not None:
        return _of_rows(rows, job, control, text_key)
    if not text_key and is_conll(text):
        return read_conll(text, job, control)
    if table := table_rows(text):
        return read_table(table, job, control, text_key)
    raise FileError(
        "is not JSON, a Label Studio CSV export, a table of texts and classes, a spaCy DocBin, "
        "or CoNLL with tags such as O, B-Drug and I-Drug after its tokens. Give a file in one "
        "of these formats."
    )


def _of_rows(
    rows: list[object], job: Job | None, control: str | None, text_key: str | None
) -> Dataset:
    if not (tasks := exported_tasks(rows, control)):
        return read_records(rows, job, control, text_key)
    export = Export(tasks, text_key)
    # In a flat export, a single choice looks like any other field of the data.
    if not (control or export.tags.names):
        data = [task.data for task in tasks.values()]
        column = class_column(data, ignored={text_key or ""})
        if column and (flat := Export(exported_tasks(rows, column) or {}, text_key)).tags.names:
            flat.notes.append(f'The classes are read from "{column}". --control changes that.')
            return flat.dataset(job, column)
    return export.dataset(job, control)


def read_export(path: Path, text_key: str | None = None) -> Export:
    with opened(path) as content:
        tasks = exported_tasks(_rows(decoded(content)) or [], None)
        if tasks is None:
            raise FileError(
                "is not a Label Studio export, so it has no lead times. Export the project as "
                "JSON, JSON-MIN or CSV."
            )
        return Export(tasks, text_key)


@contextmanager
def opened(path: Path, largest: int = LARGEST_FILE) -> Iterator[bytes]:
    with about_file(str(path)):
        try:
            check_size(path.stat().st_size, largest)
            content = path.read_bytes()
        except OSError as error:
            raise FileError(f"cannot be read: {error.strerror}. Check the path.") from None
        yield content


@contextmanager
def about_file(name: str) -> Iterator[None]:
    """Puts the file's name in front of any fault in it."""
    try:
        yield
    except UnicodeError:
        raise LabelthriftError(
            f"{name} is not UTF-8 text. Save it as UTF-8, or unpack it if it is an archive."
        ) from None
    except FileError as error:
        raise LabelthriftError(f"{name} {error}") from None


def check_size(size: int, largest: int) -> None:
    if size > largest:
        limit = f"{largest // 10**9} GB" if largest >= 10**9 else f"{largest // 10**6} MB"
        raise FileError(f"is over {limit}. Give a part of it.")


def decoded(content: bytes) -> str:
    text = content.decode("utf-8-sig")
    if not text.strip():
        raise FileError("is empty. Give a file with labelled texts.")
    return text


def _rows(text: str) -> list[object] | None:
    """One JSON list, JSON objects one after another, or the rows of a CSV export."""
    rows = _json_rows(text) if JSON_START.match(text) else csv_rows(text)
    if is_too_deep(rows):
        raise FileError(TOO_DEEP)
    # JSON can spell half of a character, which could be neither hashed nor printed.
    whole: list[object] | None = json.loads(
        UNSTORABLE.sub("\ufffd", json.dumps(rows, ensure_ascii=False))
    )
    return whole


def _json_rows(text: str) -> list[object]:
    rows: list[object] = []
    decoder, end = json.JSONDecoder(), 0
    while start := NOT_BLANK.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise FileError(TOO_DEEP) from None
        except ValueError as error:
            raise FileError(
                f"is not valid JSON: {error}. Correct it, or export it again."
            ) from None
        rows += value if isinstance(value, list) else [value]
    return rows
