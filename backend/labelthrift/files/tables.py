"""A plain CSV or TSV file, with columns of texts and columns of classes."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from labelthrift.core.errors import FileError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.files import fields
from labelthrift.files.dataset import Dataset, untimed
from labelthrift.files.delimited import SAMPLED_ROWS
from labelthrift.files.other_formats import TO_ENTITIES, TO_TABLE
from labelthrift.files.tags import are_tags
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.layout import Layout, fields_of, plain_sources, text_of
from labelthrift.labelstudio.task_data import storable, why_unusable

NO_CLASS = "rows left out because they have no class"
OFFSET = re.compile(r"\d{1,9}")
WORD = re.compile(r"[\w-]+")
# This is the start of a list of spans, as JSON or Python writes it.
LIST_OF_SPANS = re.compile(r"\[\s*([(\[]\s*\d|\{)")


def table_dataset(
    rows: Sequence[fields.Record],
    job: TaskType | None,
    control: str | None,
    text_key: str | None,
    layout: Layout | None,
) -> Dataset:
    """Read a table. Each row is a text, and each column of classes a question."""
    columns = fields.columns_of(rows)
    _refuse_entities(rows[:SAMPLED_ROWS], is_named=bool(control))
    if job not in (None, TaskType.CHOICES):
        raise FileError(
            f"is a plain table, which holds no {job}. Leave out --job, or give another file."
        )
    controls = fields.named_columns(columns, control, "--control")
    sources = plain_sources(fields.named_columns(columns, text_key, "--text-key"))
    if layout:
        sources = layout.sources_in(columns)
        controls = [name for name in layout.tags_in(columns) if name not in fields_of(sources)]
    sources = sources or plain_sources(fields.text_columns(rows, ignored=controls))
    read = [name for name in columns if any(f"${name}" in source.value for source in sources)]
    if not controls and (column := fields.class_column(rows, ignored=read)):
        controls = [column]
    if not controls and (repeating := [name for name in columns if fields.repeats(columns[name])]):
        raise FileError(
            f"has the columns {', '.join(columns)}, and it is not clear which holds the classes. "
            f"Give --control {' or '.join(repeating)}, and name the texts' with --text-key."
        )
    if not controls or (control and {*controls} & {*read, *fields.prose_fields(rows)}):
        raise FileError(f"has no column that holds classes and no texts. {TO_TABLE}")
    if any(LIST_OF_SPANS.match(cell) for column in controls for cell in columns[column]):
        raise FileError(f"has entities with their offsets in place of classes. {TO_ENTITIES}")
    # A test file may call its one column otherwise, so that question has no name.
    names = controls if layout or controls[1:] else [""]
    texts = {}
    annotations = []
    left_out = Counter[str]()
    for position, row in enumerate(rows):
        text = text_of(row, sources)
        if reason := why_unusable(text):
            left_out[reason] += 1
            continue
        texts[position] = text
        cells = zip(names, (storable(row.get(column)).strip() for column in controls), strict=True)
        if answers := [Answer((), label, name) for name, label in cells if label]:
            annotations.append(untimed(position, (), answers))
        elif layout:
            left_out[NO_CLASS] += 1
    note = (
        f"Texts are read from {fields.quoted(read)}, and classes from {fields.quoted(controls)}. "
        "--text-key and --control change that."
    )
    questions = tuple(Question(TaskType.CHOICES, (), name=name) for name in names)
    return Dataset(
        questions, texts, annotations, notes=(note, *count_notes(left_out)), sources=sources
    )


def _refuse_entities(rows: Sequence[fields.Record], is_named: bool) -> None:
    """Refuse a table of entities, whose labels would be taken for the classes of its rows.

    Prose whose classes the user has named is read even if it has offsets beside them.
    """
    has_prose = fields.prose_fields(rows)
    for name, cells in fields.columns_of(rows).items():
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


def _has_offsets(row: fields.Record) -> bool:
    """Whether two of a row's numbers are where one of its cells, or a part of one, is."""
    cells = {name: str(cell) for name, cell in row.items()}
    numbers = {name: int(cell) for name, cell in cells.items() if OFFSET.fullmatch(cell)}
    lengths = [len(cell) for name, cell in cells.items() if name not in numbers]
    return any(
        (start and end - start in lengths)
        or ("start" in name.lower() and start < end <= max(lengths, default=0))
        for (name, start), (_, end) in pairwise(numbers.items())
    )
