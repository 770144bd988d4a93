"""Tell which fields of a file hold its texts, and which its classes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from labelthrift.core.errors import FileError
from labelthrift.core.values import PART_BREAK
from labelthrift.labelstudio.config_tags import listed
from labelthrift.labelstudio.layout import Layout, fields_of, plain_sources
from labelthrift.labelstudio.schema import DataTag

TEXT_NAMES = ("text", "sentence", "content")
CLASS_NAMES = ("label", "labels", "class", "category", "intent")
# A field is prose if its values mostly differ, and usually have this many words.
FEWEST_WORDS_OF_PROSE = 4
# What a task holds in place of its text, where Label Studio fetches that from a file.
FILE_ADDRESS = re.compile(
    r"(/data/(upload|local-files)/|/tasks/\d+/|(s3|gs|azure-blob)://).*"
    r"|(/|https?://)\S+\.(txt|json|md|xml|csv)(\?\S*)?",
    re.IGNORECASE,
)

Row = dict[str, Any]
Columns = Mapping[str, list[str]]


class UnknownNameError(FileError):
    def __init__(self, flag: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f'has no "{name}" that {flag} could name. Give one of {", ".join(known)}.')
        self.flag = flag
        self.name = name


def columns_of(rows: Iterable[Row]) -> Columns:
    """Every field of these rows, with those of its values that are strings."""
    columns: dict[str, list[str]] = {}
    for row in rows:
        for name, cell in row.items():
            cells = columns.setdefault(name, [])
            if isinstance(cell, str):
                cells.append(cell)
    return columns


def named_column(columns: Collection[str], name: str, flag: str) -> str:
    """The column or field that a flag names, in any letter case."""
    spelled = {column.lower(): column for column in columns}
    if name.lower() not in spelled:
        raise UnknownNameError(flag, name, columns)
    return name if name in columns else spelled[name.lower()]


def named_columns(columns: Collection[str], names: str, flag: str) -> list[str]:
    """The columns that a flag names, with commas between them."""
    asked = [names] if names.lower() in map(str.lower, columns) else listed(names)
    return [named_column(columns, name, flag) for name in asked]


def named_sources(
    fields: Collection[str], text_key: str, layout: Layout | None
) -> tuple[DataTag, ...]:
    """The fields that a project shows, or else those that --text-key names. There may be none."""
    if layout:
        return layout.sources_in(fields)
    paths = plain_sources(listed(text_key))  # A path such as note.body leads into a field.
    if {*fields_of(paths)} <= {*fields}:
        return paths
    return plain_sources(named_columns(fields, text_key, "--text-key"))


def shown_fields(sources: Iterable[DataTag], fields: Collection[str]) -> list[str]:
    """Those of these fields that the sources show."""
    shown = []
    for source in sources:
        # A column's name may hold a space, which would end a variable of a labelling config.
        whole = source.value.removeprefix("$")
        shown += [whole] if whole in fields else fields_of([source])
    return [name for name in shown if name in fields]


def text_columns(columns: Columns, ignored: Collection[str]) -> list[str]:
    """Guess the columns of texts: one with a usual name, or those of prose, or the longest."""
    longest = [name for name in columns if name not in ignored]
    longest.sort(key=lambda name: -sum(map(len, set(columns[name]))))
    usual = [name for name in longest if name.lower() in TEXT_NAMES and not repeats(columns[name])]
    return usual[:1] or [name for name in longest if is_prose(columns[name])] or longest[:1]


def class_columns(columns: Columns, ignored: Collection[str]) -> list[str]:
    """Guess the columns of classes: those with a usual name, or else those that repeat."""
    names = [name for name in columns if name not in ignored]
    usual = [name for name in names if name.lower() in CLASS_NAMES]
    return usual or [name for name in names if repeats(columns[name])]


def is_prose(cells: Sequence[str]) -> bool:
    """Whether a column holds texts: its cells mostly differ, and have several words."""
    mostly_differ = 2 * len(set(cells)) > len(cells)
    return mostly_differ and median(len(cell.split()) for cell in cells) >= FEWEST_WORDS_OF_PROSE


def repeats(cells: Sequence[str]) -> bool:
    """Whether a column has several values that come twice or more on average, as classes do."""
    return 1 < len(set(cells)) <= len(cells) / 2


def are_file_names(texts: Iterable[str]) -> bool:
    """Whether most of these texts are only the addresses of files."""
    return mostly(FILE_ADDRESS.fullmatch(text.partition(PART_BREAK)[0].strip()) for text in texts)


def mostly(findings: Iterable[object]) -> bool:
    """Whether over half of these are true."""
    counts = Counter(map(bool, findings))
    return counts[True] > counts[False]


def quoted(names: Iterable[str]) -> str:
    return " and ".join(f'"{name}"' for name in names)
