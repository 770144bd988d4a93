"""A plain CSV or TSV file, with columns of texts and columns of classes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from labelthrift.core.errors import FileError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.files.dataset import Dataset, untimed
from labelthrift.files.delimited import SAMPLED_ROWS
from labelthrift.files.fields import (
    Row,
    class_columns,
    columns_of,
    is_prose,
    mostly,
    named_columns,
    named_sources,
    quoted,
    shown_fields,
    text_columns,
)
from labelthrift.files.opening import TO_ENTITIES, TO_TABLE
from labelthrift.files.tags import are_tags
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.documents import document_of
from labelthrift.labelstudio.layout import Layout, plain_sources
from labelthrift.labelstudio.task_data import why_unusable

NO_CLASS = "rows left out because they have no class"
OFFSET = re.compile(r"\d{1,9}")
WORD = re.compile(r"[\w-]+")
# This is the start of a list of spans, as JSON or Python writes it.
LIST_OF_SPANS = re.compile(r"\[\s*([(\[]\s*\d|\{)")


def table_dataset(
    rows: Sequence[Row], job: TaskType | None, control: str, text_key: str, layout: Layout | None
) -> Dataset:
    """Read a table. Each row is a text, and each column of classes a question.

    The columns are those of a project's `layout`, or those that the flags name, or else guessed.
    """
    _refuse_entities(rows[:SAMPLED_ROWS], is_named=bool(control))
    if job not in (None, TaskType.CHOICES):
        raise FileError(
            f"is a plain table, which holds no {job}. Leave out --job, or give another file."
        )
    columns = columns_of(rows)
    asked = layout.tags_in(columns) if layout else named_columns(columns, control, "--control")
    sources = named_sources(columns, text_key, layout) or plain_sources(
        text_columns(columns, ignored=asked)
    )
    of_texts = shown_fields(sources, columns)
    of_classes = [name for name in asked if name not in of_texts]
    if not (of_classes or control):
        of_classes = class_columns(columns, ignored=of_texts)
        if len(of_classes) > 1:
            raise FileError(
                f"has the columns {', '.join(columns)}, and it is not clear which holds the "
                f"classes. Give --control {' or '.join(of_classes)}, and name the texts' with "
                "--text-key."
            )
    names_a_text = control and any(name in of_texts or is_prose(columns[name]) for name in asked)
    if names_a_text or not of_classes:
        raise FileError(f"has no column that holds classes and no texts. {TO_TABLE}")
    if any(LIST_OF_SPANS.match(cell) for name in of_classes for cell in columns[name]):
        raise FileError(f"has entities with their offsets in place of classes. {TO_ENTITIES}")

    # Each column's question has the column's name. But a test file may call its only column
    # otherwise, so that question has no name.
    questions = {name: name if layout or of_classes[1:] else "" for name in of_classes}
    texts = {}
    annotations = []
    set_aside: Counter[str] = Counter()
    for position, row in enumerate(rows):
        text = document_of(row, sources).text
        answers = [
            Answer((), row[name].strip(), questions[name]) for name in of_classes if row.get(name)
        ]
        if reason := why_unusable(text):
            set_aside[reason] += 1
        elif answers:
            texts[position] = text
            annotations.append(untimed(position, (), answers))
        elif layout:
            set_aside[NO_CLASS] += 1
        else:  # A simulation has an unlabelled text in its pool.
            texts[position] = text
    return Dataset(
        tuple(Question(TaskType.CHOICES, (), name=name) for name in questions.values()),
        texts,
        annotations,
        sources=sources,
    ).noting(
        f"Texts are read from {quoted(of_texts)}, and classes from {quoted(of_classes)}. "
        "--text-key and --control change that.",
        *count_notes(set_aside),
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
    if not (is_named and has_prose) and mostly(map(_has_offsets, rows)):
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
