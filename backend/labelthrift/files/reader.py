"""Open a file, and tell its format from what it holds."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from labelthrift.core.errors import FileError, LabelthriftError
from labelthrift.core.limits import LARGEST_FILE
from labelthrift.core.questions import TaskType
from labelthrift.files import fields
from labelthrift.files.conll import is_conll, read_conll
from labelthrift.files.dataset import Dataset
from labelthrift.files.delimited import read_table
from labelthrift.files.exports import Export
from labelthrift.files.other_formats import BRAT, refuse_other_formats
from labelthrift.files.records import read_records
from labelthrift.files.tables import table_dataset
from labelthrift.files.tags import Tagged
from labelthrift.files.tool_records import DOCBIN_START, docbin_records, is_pair
from labelthrift.files.treebanks import CONLLU_START, read_conllu
from labelthrift.files.workbooks import WORKBOOK_STARTS, workbook_as_tsv
from labelthrift.labelstudio.config_tags import listed
from labelthrift.labelstudio.exports import (
    TOO_DEEP,
    exported_tasks,
    is_export_header,
    storable_json,
)
from labelthrift.labelstudio.layout import Layout, fields_of

# A bracket alone may be the first token of a CoNLL file.
JSON_START = re.compile(r'\s*(\[\s*([{\]]|\[\s*"|"([^"\\]|\\.)*+"\s*,\s*\{)|\{\s*["}])')
NOT_BLANK = re.compile(r"\S")


def read_dataset(
    path: Path,
    job: TaskType | None = None,
    control: str | None = None,
    text_key: str | None = None,
    is_test: bool = False,
) -> Dataset:
    """Read a labelled file of any format.

    A file to test on may be of another format, and so lack the names that the flags give.
    """
    with opened(path) as content:
        try:
            return dataset_of(content, job, control, text_key)
        except fields.UnknownNameError as error:
            if not is_test:
                raise
            note = f'It has no "{error.name}", so it is read without {error.flag}.'
            if error.flag == "--control":
                control = None
            else:
                text_key = None
    dataset = read_dataset(path, job, control, text_key, is_test)
    return replace(dataset, notes=(note, *dataset.notes))


def dataset_of(
    content: bytes,
    job: TaskType | None = None,
    control: str | None = None,
    text_key: str | None = None,
    layout: Layout | None = None,
) -> Dataset:
    """Tell the format, and read the content.

    With a project's `layout`, its fields are read, and the answers to every question.
    """
    if content.startswith(DOCBIN_START):
        return read_records(docbin_records(content), job, control, text_key, layout)
    text = decoded(content)
    is_json = JSON_START.match(text)
    if not is_json and (corpus := read_corpus(text, control, text_key)):
        return _of_corpus(corpus, job)
    rows = json_rows(text) if is_json else _table_rows(text, layout)
    if not rows:
        raise FileError("has no records. Give a file with labelled texts.")
    records = [row for row in rows if isinstance(row, dict)]
    named = layout.tags_in(fields.columns_of(records)) if layout else listed(control or "")
    if tasks := exported_tasks(rows, [*named, control or ""]):
        dataset = _of_export(rows, Export(tasks, text_key, layout), job, control, text_key, layout)
    elif is_json:
        dataset = read_records(rows, job, control, text_key, layout)
    else:
        dataset = table_dataset(records, job, control, text_key, layout)
    if fields.are_file_names(dataset.texts.values()):
        raise FileError(
            "holds the names of files in place of their texts, as the export of a project with "
            'valueType="url" does. Put each file\'s text in place of its name.'
        )
    return dataset


def _of_corpus(corpus: Tagged, job: TaskType | None) -> Dataset:
    if job in (TaskType.CHOICES, TaskType.RELATIONS):
        raise FileError(
            f"is CoNLL, which holds no {job}. Give --job spans or --job typing, or another file."
        )
    records, notes = corpus
    dataset = read_records(records, job or TaskType.SPANS)
    return replace(dataset, notes=(*notes, *dataset.notes))


def _of_export(
    rows: list[object],
    export: Export,
    job: TaskType | None,
    control: str | None,
    text_key: str | None,
    layout: Layout | None,
) -> Dataset:
    # In a flat export, a single choice looks like any other field of the data.
    if not (control or export.tags.names):
        column = fields.class_column([*export.data.values()], ignored={text_key or ""})
        tasks = column and exported_tasks(rows, [column])
        if tasks and (flat := Export(tasks, text_key, layout)).tags.names:
            flat.notes.append(f'The classes are read from "{column}". --control changes that.')
            return flat.dataset(job, column)
    return export.dataset(job, control)


def read_export(path: Path, text_key: str | None = None) -> Export:
    with opened(path) as content:
        text = decoded(content)
        rows = []
        if JSON_START.match(text):
            rows = json_rows(text)
        elif (table := read_table(text, is_export_header)) and table.has_known_header:
            rows = storable_json([*table.records()])
        tasks = exported_tasks(rows)
        if tasks is None:
            raise FileError(
                "is not a Label Studio export, so it has no lead times. Export the project as "
                "JSON, JSON-MIN or CSV."
            )
        return Export(tasks, text_key)


@contextmanager
def opened(path: Path, largest: int = LARGEST_FILE) -> Iterator[bytes]:
    """The file's bytes. A fault that is found in them is reported with the file's name."""
    with about_file(str(path)):
        if path.is_dir():
            raise FileError(BRAT if any(path.glob("*.ann")) else "is a folder. Give one file.")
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
            f"{name} is not UTF-8 text. If it is text, save it as UTF-8. Otherwise convert it to "
            "CSV or JSONL."
        ) from None
    except FileError as error:
        raise LabelthriftError(f"{name} {error}") from None


def check_size(size: int, largest: int) -> None:
    if size > largest:
        limit = f"{largest // 10**9} GB" if largest >= 10**9 else f"{largest // 10**6} MB"
        raise FileError(f"is over {limit}. Give a part of it.")


def decoded(content: bytes) -> str:
    """The text that a file holds. A workbook gives its table, with tabs between the cells."""
    if content.startswith(WORKBOOK_STARTS):
        return workbook_as_tsv(content)
    refuse_other_formats(content)
    text = content.decode("utf-8-sig")
    if not text.strip():
        raise FileError("is empty. Give a file with labelled texts.")
    return text


def _table_rows(text: str, layout: Layout | None) -> list[object]:
    """The rows of a table, whose header may have the usual names or those of the project."""
    texts = {*fields.TEXT_NAMES, *map(str.casefold, fields_of(layout.sources if layout else ()))}
    classes = {*fields.CLASS_NAMES, *map(str.casefold, layout.tags if layout else ())}

    def is_header(names: Sequence[str]) -> bool:
        return is_export_header(names) or bool(texts & {*names} and classes & {*names} - texts)

    table = read_table(text, is_header)
    if table is None or not (table.has_known_header or table.rows[1:]):
        raise FileError(
            "is not JSON, a Label Studio CSV export, a table of texts and classes, a spaCy DocBin, "
            "or CoNLL with tags such as O, B-Drug and I-Drug after its tokens. Give a file in one "
            "of these formats."
        )
    return storable_json([*table.records()])


def json_rows(text: str) -> list[object]:
    """One JSON list, or JSON records one after another."""
    rows: list[object] = []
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
        rows += value if isinstance(value, list) and not is_pair(value) else [value]
    return storable_json(rows)


# Three runs of lines that have single words between tabs, with blank lines between the runs.
UNTAGGED_SENTENCES = re.compile(r"\t\S*\n(\s*\n(#.*\n)*(\S+\t[^\n ]+\n){2,}+){2}")


def read_corpus(text: str, control: str | None, text_key: str | None) -> Tagged | None:
    """The sentences of CoNLL or CoNLL-U, or None if the text is neither."""
    text = re.sub("\r\n?", "\n", text)
    if CONLLU_START.match(text):
        return read_conllu(text, control, text_key)
    # Without any blank line, --text-key says that it is a table whose classes look like tags.
    if is_conll(text) and (not text_key or "\n\n" in text.strip()):
        return read_conll(text, control, text_key)
    if UNTAGGED_SENTENCES.search(text):
        raise FileError(
            "has a word on each line, like CoNLL, but no entity tags after the words. Follow each "
            "word with one, such as O, B-Drug or I-Drug."
        )
    return None
