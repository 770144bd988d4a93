"""Label Studio's JSON, JSON-MIN and CSV exports, brought into one shape."""

import csv
import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice

from pydantic import BaseModel, ConfigDict, field_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.labelstudio.results import with_whole_offsets

# JSON-MIN and CSV have a row per annotation, with these beside the data and the answers.
FLAT_FIELDS = frozenset({"annotation_id", "annotator", "lead_time"})
BOOKKEEPING = FLAT_FIELDS | {"id", "created_at", "updated_at"}
LONGEST_CELL = 2**31 - 1
TOP_ROWS = 10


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
    csv.field_size_limit(LONGEST_CELL)
    for delimiter in ",;\t|":
        table = csv.reader(StringIO(text, newline=""), delimiter=delimiter)
        filled = (row for row in table if any(map(str.strip, row)))
        header = [name.strip() for name in next(filter(_is_header, islice(filled, TOP_ROWS)), [])]
        if not header:
            continue
        names = [name.lower() if name.lower() in BOOKKEEPING else name for name in header]
        rows: list[object] = []
        for row in filled:
            if any(row[len(names) :]):
                raise FileError(
                    f"has more cells than its header in the row that ends on line "
                    f"{table.line_num}. Export it again, as JSON if you can."
                )
            rows.append({name: _cell(cell) for name, cell in zip(names, row, strict=False)})
        return rows
    return None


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
                "id": row.get("annotation_id") or None,
                "completed_by": row.get("annotator"),
                "lead_time": row.get("lead_time") or None,
                "result": list(_regions(data, choice_columns)),
            }
            task.annotations = task.annotations or []
            task.annotations.append(parsed(ExportedAnnotation, fields, position))
    return tasks


def _lists_spans(cell: object) -> bool:
    match cell:
        case [{"start": _, "labels": _}, *_]:
            return True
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
