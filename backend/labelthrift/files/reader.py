"""Read a labelled file, whose format is told from what it holds."""

from pathlib import Path
from typing import Any

from labelthrift.core.errors import FileError
from labelthrift.core.questions import TaskType
from labelthrift.files import fields
from labelthrift.files.conll import read_corpus
from labelthrift.files.dataset import Dataset
from labelthrift.files.delimited import table_records
from labelthrift.files.export_tasks import is_export, is_export_header
from labelthrift.files.exports import Export, export_dataset
from labelthrift.files.opening import JSON_START, decoded, json_rows, opened
from labelthrift.files.records import read_records
from labelthrift.files.standoff import IS_PUBTATOR, pubtator_records
from labelthrift.files.tables import table_dataset
from labelthrift.files.tool_records import DOCBIN_START, docbin_records
from labelthrift.labelstudio.layout import NO_LAYOUT, Layout, fields_of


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
            return dataset_of(content, job, control or "", text_key or "")
        except fields.UnknownNameError as error:
            if not is_test:
                raise
            if error.flag == "--control":
                control = None
            else:
                text_key = None
            return read_dataset(path, job, control, text_key, is_test).noting(
                f'It has no "{error.name}", so it is read without {error.flag}.'
            )


def dataset_of(
    content: bytes,
    job: TaskType | None = None,
    control: str = "",
    text_key: str = "",
    layout: Layout | None = None,
) -> Dataset:
    """Tell the format, and read the content.

    With a project's `layout`, its fields are read, and the answers to every question.
    """
    if content.startswith(DOCBIN_START):
        return read_records(docbin_records(content), job, control, text_key, layout)
    text = decoded(content)
    if IS_PUBTATOR.match(text):
        return read_records(pubtator_records(text), job)
    is_json = JSON_START.match(text)
    notes: list[str] = []
    if not is_json and (sentences := read_corpus(text, control, text_key, notes)):
        if job in (TaskType.CHOICES, TaskType.RELATIONS):
            raise FileError(
                f"is CoNLL, which holds no {job}. Give --job spans or --job typing, or another "
                "file."
            )
        return read_records(sentences, job or TaskType.SPANS).noting(*notes)
    rows = _rows(text, layout or NO_LAYOUT)
    if rows is None:
        raise FileError(
            "is not JSON, a Label Studio CSV export, a table of texts and classes, a spaCy DocBin, "
            "or CoNLL with tags such as O, B-Drug and I-Drug after its tokens. Give a file in one "
            "of these formats."
        )
    if not rows:
        raise FileError("has no records. Give a file with labelled texts.")
    read = read_records if is_json else table_dataset
    if is_export(rows):
        read = export_dataset
    dataset = read(rows, job, control, text_key, layout)
    if fields.are_file_names(dataset.texts.values()):
        raise FileError(
            "holds the names of files in place of their texts, as the export of a project with "
            'valueType="url" does. Put each file\'s text in place of its name.'
        )
    return dataset


def read_export(path: Path, text_key: str | None = None) -> Export:
    """Open a Label Studio export for its lead times, and refuse any other kind of file."""
    with opened(path) as content:
        rows = _rows(decoded(content), NO_LAYOUT)
        if not (rows and is_export(rows)):
            raise FileError(
                "is not a Label Studio export, so it has no lead times. Export the project as "
                "JSON, JSON-MIN or CSV."
            )
        return Export(rows, controls=[], text_key=text_key or "", layout=None)


def _rows(text: str, layout: Layout) -> Any:
    """The records of JSON or of a table, or None if the text is neither.

    A table's header may have the usual names, or those of the project.
    """
    if JSON_START.match(text):
        return json_rows(text)
    texts = {*fields.TEXT_NAMES, *map(str.casefold, fields_of(layout.sources))}
    classes = {*fields.CLASS_NAMES, *map(str.casefold, layout.tags)} - texts

    def is_header(names: list[str]) -> object:
        return is_export_header(names) or (texts & {*names} and classes & {*names})

    return table_records(text, is_header)
