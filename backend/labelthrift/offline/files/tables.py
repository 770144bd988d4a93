"""A plain CSV or TSV file, with columns of texts and columns of classes."""

from collections import Counter
from collections.abc import Sequence

from labelthrift.core.errors import FileError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.layout import Layout, fields_of, plain_sources, text_of
from labelthrift.labelstudio.task_data import storable, why_unusable
from labelthrift.offline.files import fields
from labelthrift.offline.files.dataset import Dataset, untimed

NO_CLASS = "rows left out because they have no class"


def table_dataset(
    rows: Sequence[fields.Record],
    job: TaskType | None,
    control: str | None,
    text_key: str | None,
    layout: Layout | None,
) -> Dataset:
    if job not in (None, TaskType.CHOICES):
        raise FileError(
            f"is a plain table, which holds no {job}. Leave out --job, or give another file."
        )
    columns = fields.columns_of(rows)
    controls = fields.named_columns(columns, control, "--control")
    sources = plain_sources(fields.named_columns(columns, text_key, "--text-key"))
    if layout:
        sources = layout.sources_in(columns)
        controls = [name for name in layout.tags_in(columns) if name not in fields_of(sources)]
    sources = sources or plain_sources(fields.text_columns(rows, ignored=controls))
    read = [name for name in columns if any(f"${name}" in each.value for each in sources)]
    if not controls:
        if (column := fields.class_column(rows, ignored=read)) is None:
            raise FileError(
                f"has the columns {', '.join(columns)}, and it is not clear which holds the "
                "classes. Name it with --control, and the texts' with --text-key."
            )
        controls = [column]
    # A test file may call its one column otherwise, so that question has no name.
    names = controls if layout or controls[1:] else [""]
    texts, annotations, left_out = {}, [], Counter[str]()
    for position, row in enumerate(rows):
        text = text_of(row, sources)
        if reason := why_unusable(text):
            left_out[reason] += 1
            continue
        texts[position] = text
        cells = zip(names, (storable(row.get(each)).strip() for each in controls), strict=True)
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
