"""The files that a project starts from: labelled texts from elsewhere, and a list of terms."""

import csv
import re
from io import StringIO
from pathlib import Path

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LARGEST_UPLOAD, LONGEST_TERM
from labelthrift.core.uploads import LabelledText, Upload
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.exports import LONGEST_CELL
from labelthrift.labelstudio.task_data import storable
from labelthrift.offline.files.reader import about_file, check_size, dataset_of, decoded, opened
from labelthrift.offline.files.tables import DELIMITERS

FLAG = re.compile(r"--(text-key|control|job)\b")
HEADER = ("term", "label")
SHAPE = "Write term,label on each line, with quotes around a term that has a comma."


def read_upload(option: str, path: Path) -> Upload:
    with opened(path, LARGEST_UPLOAD) as content:
        return upload_of(option, path.name, content)


def upload_of(option: str, name: str, content: bytes) -> Upload:
    """`option` is "earlier" or "terms"."""
    name = storable(name.encode(errors="replace").decode())
    with about_file(name):
        check_size(len(content), LARGEST_UPLOAD)
        return (
            Upload(name, terms=_terms(decoded(content)))
            if option == "terms"
            else _texts(name, content)
        )


def _texts(name: str, content: bytes) -> Upload:
    try:
        dataset = dataset_of(content)
    except FileError as error:  # flags that name columns are for the project, and not for this file
        advice = ' Call the columns "text" and "label".' if FLAG.search(str(error)) else ""
        raise FileError(_without_flags(str(error)) + advice) from None
    texts = tuple(
        LabelledText(dataset.texts[task], each.spans, each.answers)
        for task, each in dataset.gold.items()
    )
    if not any(each.spans or each.answers for each in texts):
        raise FileError("has no labels. Give a file with labelled texts.")
    notes = (*map(_without_flags, dataset.notes), *count_notes(dataset.repairs))
    return Upload(name, texts, notes=tuple(filter(None, notes)))


def _without_flags(message: str) -> str:
    return " ".join(each for each in re.split(r"(?<=\.) ", message) if not FLAG.search(each))


def _terms(text: str) -> tuple[tuple[str, str], ...]:
    # The separator is the one that gives most lines a label.
    tables = [_numbered_rows(text, each) for each in DELIMITERS]
    rows = max(tables, key=lambda table: sum((len(row) > 1) + (len(row) == 2) for _, row in table))
    header = [cell.lower().removesuffix("s") for cell in rows[0][1]] if rows else []
    places, width = (0, 1), 2
    if {*HEADER} <= {*header}:
        places, width, rows = (header.index("term"), header.index("label")), len(header), rows[1:]
    terms = []
    for line, row in rows:
        term, label = (row[at] if at < len(row) else "" for at in places)
        if len(row) > width:
            raise FileError(f"has {len(row)} cells in line {line}. {SHAPE}")
        if not (term and label):
            raise FileError(f"has no {'label' if term else 'term'} in line {line}. {SHAPE}")
        if any(len(cell.splitlines()) > 1 for cell in (term, label)):
            raise FileError(
                f"has a quote that does not end in line {line}. Close it, or remove it."
            )
        if len(term) > LONGEST_TERM:
            raise FileError(
                f"has a term of over {LONGEST_TERM} characters in line {line}. Remove it."
            )
        terms.append((storable(term), storable(label)))
    if not terms:
        raise FileError(f"has no terms. {SHAPE}")
    return tuple(dict.fromkeys(terms))


def _numbered_rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Each filled row, without its empty last cells, and the line on which it begins."""
    csv.field_size_limit(LONGEST_CELL)
    table = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    for row in table:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (line == 1 and cells[0].lower().startswith("sep=")):
            rows.append((line, cells))
        line = table.line_num + 1
    return rows
