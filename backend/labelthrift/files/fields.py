"""Tell which fields of a file hold its texts, and which its classes."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from statistics import median

from labelthrift.core.errors import FileError
from labelthrift.core.values import PART_BREAK
from labelthrift.labelstudio.config_tags import listed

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

Record = Mapping[str, object]


class UnknownNameError(FileError):
    def __init__(self, flag: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f'has no "{name}" that {flag} could name. Give one of {", ".join(known)}.')
        self.flag = flag
        self.name = name


def columns_of(rows: Sequence[Record], ignored: Container[str] = ()) -> dict[str, list[str]]:
    """The cells of each column that is not ignored, without the missing ones."""
    names = dict.fromkeys(name for row in rows for name in row if name not in ignored)
    return {name: [str(row[name]) for row in rows if row.get(name) is not None] for name in names}


def named_column(columns: Collection[str], name: str, flag: str) -> str:
    """The column or field that a flag names, in any letter case."""
    spelled = {column.lower(): column for column in columns}
    if name.lower() not in spelled:
        raise UnknownNameError(flag, name, columns)
    return name if name in columns else spelled[name.lower()]


def named_columns(columns: Collection[str], names: str | None, flag: str) -> list[str]:
    """The columns that a flag names, with commas between them."""
    asked = [names] if names and names.lower() in map(str.lower, columns) else listed(names or "")
    return [named_column(columns, name, flag) for name in asked]


def text_columns(rows: Sequence[Record], ignored: Container[str]) -> list[str]:
    """The column with a usual name for it, or else each one of prose, or else the longest."""
    columns = columns_of(rows, ignored)
    longest = sorted(columns, key=lambda name: -sum(map(len, set(columns[name]))))
    usual = [name for name in longest if name.lower() in TEXT_NAMES and not repeats(columns[name])]
    prose = prose_fields(rows)
    return usual[:1] or [name for name in longest if name in prose] or longest[:1]


def prose_fields(rows: Sequence[Record]) -> list[str]:
    strings = [{key: cell for key, cell in row.items() if isinstance(cell, str)} for row in rows]
    return [
        name
        for name, values in columns_of(strings).items()
        if 2 * len(set(values)) > len(values)
        and median(len(value.split()) for value in values) >= FEWEST_WORDS_OF_PROSE
    ]


def class_column(rows: Sequence[Record], ignored: Container[str]) -> str | None:
    """The column with a usual name for it, or else the only one whose values repeat."""
    columns = columns_of(rows, ignored)
    usual = [name for name in columns if name.lower() in CLASS_NAMES]
    found = usual or [name for name, values in columns.items() if repeats(values)]
    return found[0] if len(found) == 1 else None


def are_file_names(texts: Iterable[str]) -> bool:
    return mostly(FILE_ADDRESS.fullmatch(text.partition(PART_BREAK)[0].strip()) for text in texts)


def mostly(findings: Iterable[object]) -> bool:
    """Whether over half of these are true."""
    counts = Counter(map(bool, findings))
    return counts[True] > counts[False]


def quoted(names: Iterable[str]) -> str:
    return " and ".join(f'"{name}"' for name in names)


def repeats(values: list[str]) -> bool:
    return 1 < len(set(values)) <= len(values) / 2
