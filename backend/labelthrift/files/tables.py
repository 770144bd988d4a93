"""A plain CSV or TSV file, with columns of texts and columns of classes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from labelthrift.core.errors import FileError
from labelthrift.core.questions import Question, TaskType
from labelthrift.files import fields
from labelthrift.files.dataset import Dataset
from labelthrift.files.delimited import SAMPLED_ROWS
from labelthrift.files.fields import Row, columns_of, is_prose, quoted
from labelthrift.files.opening import TO_ENTITIES, TO_TABLE
from labelthrift.files.records import plain_dataset
from labelthrift.files.tags import are_tags
from labelthrift.labelstudio.documents import document_of
from labelthrift.labelstudio.layout import Layout, plain_sources
from labelthrift.labelstudio.task_data import storable

NO_CLASS = "rows left out because they have no class"
OFFSET = re.compile(r"\d{1,9}")
WORD = re.compile(r"[\w-]+")
# This is the start of a list of spans, as JSON or Python writes it.
LIST_OF_SPANS = re.compile(r"\[\s*([(\[]\s*\d|\{)")


def table_dataset(
    rows: Sequence[Row], job: TaskType | None, control: str, text_key: str, layout: Layout | None
) -> Dataset:
    """Read a table. Each row is a text, and each column of classes a question."""
    _refuse_entities(rows[:SAMPLED_ROWS], is_named=bool(control))
    if job not in (None, TaskType.CHOICES):
        raise FileError(
            f"is a plain table, which holds no {job}. Leave out --job, or give another file."
        )
    columns = columns_of(rows)
    named = fields.named_columns(columns, control, "--control")
    tags = layout.tags_in(columns) if layout else named
    sources = fields.named_sources(columns, text_key, layout)
    sources = sources or plain_sources(fields.text_columns(columns, ignored=tags))
    text_columns = [
        name for name in columns if any(f"${name}" in source.value for source in sources)
    ]
    controls = named or [name for name in tags if name not in text_columns]
    if not controls:
        controls = fields.class_columns(columns, ignored=text_columns)
        if len(controls) > 1:
            raise FileError(
                f"has the columns {', '.join(columns)}, and it is not clear which holds the "
                f"classes. Give --control {' or '.join(controls)}, and name the texts' with "
                "--text-key."
            )
    if not controls or any(name in text_columns or is_prose(columns[name]) for name in named):
        raise FileError(f"has no column that holds classes and no texts. {TO_TABLE}")
    if any(LIST_OF_SPANS.match(cell) for column in controls for cell in columns[column]):
        raise FileError(f"has entities with their offsets in place of classes. {TO_ENTITIES}")
    # A test file may call its one column otherwise, so that question has no name.
    names = controls if layout or len(controls) > 1 else [""]
    records = []
    for row in rows:
        answers = [
            {"control": name, "label": storable(row[column]).strip()}
            for name, column in zip(names, controls, strict=True)
            if row.get(column)
        ]
        left_out = NO_CLASS if layout and not answers else None
        text = document_of(row, sources).text
        records.append({"text": text, "our named": answers, "our left_out": left_out})
    dataset = plain_dataset(records, TaskType.CHOICES, keeps_classes=True)
    questions = tuple(Question(TaskType.CHOICES, (), name=name) for name in names)
    return replace(dataset, questions=questions, sources=sources).noting(
        f"Texts are read from {quoted(text_columns)}, and classes from {quoted(controls)}. "
        "--text-key and --control change that."
    )


def _refuse_entities(rows: Sequence[Row], is_named: bool) -> None:
    """Refuse a table of entities, whose labels would be taken for the classes of its rows.

    Prose whose classes the user has named is read even if it has offsets beside them.
    """
    columns = columns_of(rows)
    has_prose = any(map(is_prose, columns.values()))
    for name, cells in columns.items():
        words = WORD.findall(" ".join(cells))
        if "O" in words and are_tags(words) and (not has_prose or len(words) > len(cells)):
            raise FileError(
                f'has tags of words, such as O and B-PER, in its column "{name}". Save it as '
                "CoNLL: a word, a tab and its tag on each line, and a blank line after a sentence."
            )
    if not (is_named and has_prose) and fields.mostly(map(_has_offsets, rows)):
        raise FileError(
            f"is a table of entities with their offsets, which is not read. {TO_ENTITIES}"
        )


def _has_offsets(row: Row) -> bool:
    """Whether two neighbouring numbers of a row look like an entity's start and end.

    They do if they lie as far apart as another cell is long, or if the first is called a start and
    both fit into the longest cell.
    """
    cells = {name: str(cell) for name, cell in row.items()}
    numbers = {name: int(cell) for name, cell in cells.items() if OFFSET.fullmatch(cell)}
    lengths = [len(cell) for name, cell in cells.items() if name not in numbers]
    return any(
        (start and end - start in lengths)
        or ("start" in name.lower() and start < end <= max(lengths, default=0))
        for (name, start), (_, end) in pairwise(numbers.items())
    )
