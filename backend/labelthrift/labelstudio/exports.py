"""Label Studio's JSON, JSON-MIN and CSV exports, brought into one shape."""

import csv
import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import StringIO
from itertools import chain, islice

from pydantic import BaseModel, ConfigDict, field_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.results import with_whole_offsets

# JSON-MIN and CSV have a row per annotation, with these beside the data and the answers.
FLAT_FIELDS = frozenset({"annotation_id", "annotator", "lead_time"})
BOOKKEEPING = FLAT_FIELDS | {"id", "created_at", "updated_at"}
LONGEST_CELL = 2**31 - 1
TOP_ROWS = 10
END_OF_FILE = "\ue000end of the file"
# What spreadsheets and scripts write for a missing number.
NOT_AVAILABLE = ("n/a", "#n/a", "na", "nan", "null", "none", "-")


class ExportedAnnotation(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: int | None = None
    completed_by: str | None = None
    result: list[object] | None = None
    lead_time: float | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None

    @field_validator("completed_by", mode="before")
    @classmethod
    def _user(cls, value: object) -> object:
        return value.get("id", value.get("email")) if isinstance(value, dict) else value

    @field_validator("result")
    @classmethod
    def _offsets(cls, result: list[object] | None) -> list[object]:
        return with_whole_offsets(result or ())


class ExportedTask(BaseModel):
    data: dict[str, object]
    annotations: list[ExportedAnnotation] | None = None
    predictions: object = None

    def predicted(self) -> dict[str, list[object]]:
        """The latest result of each model version. Some exports give only the predictions' ids."""
        found = {}
        for each in self.predictions if isinstance(self.predictions, list) else ():
            match each:
                case {"result": list(result), **rest}:
                    found[str(rest.get("model_version") or "")] = with_whole_offsets(result)
        return found


def exported_tasks(rows: Sequence[object], control: str | None) -> dict[int, ExportedTask] | None:
    """By position, or None if the rows are no export. `control` names a flat column of choices."""
    objects = [row for row in rows if isinstance(row, dict)]
    if any(isinstance(row.get("data"), dict) for row in objects):
        return {place: parsed(ExportedTask, row, place) for place, row in enumerate(rows)}
    if len(objects) == len(rows) and any(map(_is_header, objects)):
        return _from_flat(objects, control)
    return None


def csv_rows(text: str) -> list[object] | None:
    """None if no header of an export is near the top. A spreadsheet may put lines above it."""
    for delimiter in ",;\t|":
        filled = filled_rows(text, delimiter)
        if header := next(filter(_is_header, islice(filled, TOP_ROWS)), None):
            names = (name.strip() for name in header)
            return [
                *named_rows(
                    [it.lower() if it.lower() in BOOKKEEPING else it for it in names], filled, text
                )
            ]
    return None


def filled_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """If the file ends inside quotes, its last row is an empty list."""
    csv.field_size_limit(LONGEST_CELL)
    # This extra line is a row of its own, unless a quote is still open.
    table = csv.reader(chain(StringIO(text, newline=""), [END_OF_FILE]), delimiter=delimiter)
    for row in table:
        if row and row[-1].endswith(END_OF_FILE):
            if row != [END_OF_FILE]:
                yield []
        elif any(map(str.strip, row)):
            yield row


def named_rows(names: list[str], rows: Iterable[list[str]], text: str) -> list[dict[str, object]]:
    named, row = [], names
    for number, row in enumerate(rows, 1):
        if any(row[len(names) :]):
            raise FileError(
                f"has more cells than its header in record {number}. Put quotes around a cell that "
                "holds the separator, or save the file again."
            )
        named.append({name: _cell(cell) for name, cell in zip(names, row, strict=False)})
    if not row or (len(row) < len(names) and not text.endswith(("\n", "\r"))):
        raise FileError(
            f"is cut off in its last record, number {len(named)}, or leaves a quote open. "
            "Save or download it again."
        )
    return named


def _is_header(row: Iterable[str]) -> bool:
    """Other files may name an annotator too, so one field is not enough."""
    return len(FLAT_FIELDS & {cell.strip().lower() for cell in row}) >= 2


def _cell(text: str) -> object:
    if text.lstrip().startswith(("[{", '{"', "[]")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text if text.strip() else None


def _from_flat(rows: Sequence[dict[str, object]], control: str | None) -> dict[int, ExportedTask]:
    tasks: dict[int, ExportedTask] = {}
    firsts: dict[str, int] = {}
    span_columns = {name for row in rows for name, cell in row.items() if _lists_spans(cell)}
    # A single choice is a bare string, so its column shows only in rows that have several.
    choice_columns = {control} | {
        name for row in rows for name, it in row.items() if isinstance(it, dict) and "choices" in it
    }
    for position, row in enumerate(rows):
        if broken := [name for name in span_columns if isinstance(row.get(name) or [], str)]:
            raise FileError(
                f'has no list of spans under "{broken[0]}" in record {position + 1}, as other '
                "records do. Correct that record, or export the project again."
            )
        data = {key: value for key, value in row.items() if key not in BOOKKEEPING}
        first = firsts.setdefault(str(row.get("id") or f"row {position}"), position)
        task = tasks.setdefault(first, ExportedTask(data=data))
        if any(row.get(name) not in (None, "") for name in FLAT_FIELDS):
            fields = {
                "id": _number(row.get("annotation_id")),
                "completed_by": row.get("annotator"),
                "lead_time": _number(row.get("lead_time")),
                "result": list(_regions(data, choice_columns)),
            }
            task.annotations = task.annotations or []
            task.annotations.append(parsed(ExportedAnnotation, fields, position))
    return tasks


def _number(cell: object) -> object:
    """A spreadsheet may have saved a decimal comma, or a word for "missing"."""
    if isinstance(cell, str):
        return None if cell.strip().lower() in ("", *NOT_AVAILABLE) else cell.replace(",", ".")
    return cell or None


def _lists_spans(cell: object) -> bool:
    match cell:
        case [{"start": _, **rest}, *_]:
            return bool(rest.keys() & {*SPAN_KINDS})
    return False


def _regions(data: Mapping[str, object], choice_columns: Container[object]) -> Iterator[object]:
    for name, cell in data.items():
        match cell:
            case list(values):
                yield from ({"from_name": name, "value": value} for value in values)
            case {"choices": _}:
                yield {"from_name": name, "value": cell}
            case str() if name in choice_columns:
                yield {"from_name": name, "value": {"choices": [cell]}}
