"""The tasks of Label Studio's JSON, JSON-MIN and CSV exports, brought into one shape."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from pydantic import AliasPath, BaseModel, Field, field_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.files.fields import Row
from labelthrift.files.opening import storable_json
from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.given import ForeignPrediction
from labelthrift.labelstudio.results import regions_of

# JSON-MIN and CSV have a row per annotation, with these beside the data and the answers.
FLAT_FIELDS = frozenset({"annotation_id", "annotator", "lead_time"})
BOOKKEEPING = FLAT_FIELDS | {"id", "created_at", "updated_at"}
# What spreadsheets and scripts write for a missing number.
NOT_AVAILABLE = ("", "n/a", "#n/a", "na", "nan", "null", "none", "-")
UNKNOWN_ANNOTATOR = "unknown"


class ExportedAnnotation(BaseModel, coerce_numbers_to_str=True):
    id: int | None = None
    annotator: str = Field(UNKNOWN_ANNOTATOR, alias="completed_by")
    result: Result = []
    lead_time: float | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    # The result of the prediction that it started from, where the export has that.
    shown: Result = Field([], validation_alias=AliasPath("prediction", "result"))

    @field_validator("annotator", mode="before")
    @classmethod
    def _user(cls, value: object) -> object:
        """Name the annotator, whom an export may give as an object, or not at all."""
        user = value.get("id", value.get("email")) if isinstance(value, dict) else value
        return UNKNOWN_ANNOTATOR if user in (None, "") else user

    @field_validator("result", "shown", mode="before")
    @classmethod
    def _regions(cls, result: object) -> object:
        """Parse a result. One that is no list, and not empty either, is left to be refused."""
        return regions_of(result) if isinstance(result, list) else result or []


class ExportedTask(BaseModel, coerce_numbers_to_str=True):
    data: dict[str, object]
    annotations: list[ExportedAnnotation] | None = None
    predictions: list[ForeignPrediction] = []

    @field_validator("predictions", mode="before")
    @classmethod
    def _whole(cls, predictions: object) -> object:
        """Keep only the whole predictions, since some exports give just their ids."""
        listed = predictions if isinstance(predictions, list) else ()
        return [prediction for prediction in listed if isinstance(prediction, dict)]


def is_export(rows: Sequence[Row]) -> bool:
    """Whether these rows are a Label Studio export, nested or flat."""
    return not is_flat(rows) or any(map(is_export_header, rows))


def is_flat(rows: Sequence[Row]) -> bool:
    """Whether the rows lack the nested `data` that a full JSON export has."""
    return not any(isinstance(row.get("data"), dict) for row in rows)


def is_export_header(names: Iterable[str]) -> bool:
    """Whether these are the columns of a flat export.

    Other files may name an annotator too, so one field is not enough.
    """
    return len(FLAT_FIELDS & {name.strip().lower() for name in names}) >= 2


def exported_tasks(rows: Sequence[Row], controls: Collection[str]) -> dict[int, ExportedTask]:
    """Read an export's tasks, by their positions. `controls` name flat columns of choices."""
    if not is_flat(rows):
        return {place: parsed(ExportedTask, row, place) for place, row in enumerate(rows)}
    rows = [
        {key.lower() if key.lower() in BOOKKEEPING else key: _cell(row[key]) for key in row}
        for row in rows
    ]
    span_columns = set()
    choice_columns = {*controls}
    for name, cell in (field for row in rows for field in row.items()):
        match cell:
            case [{"start": _, **rest}, *_] if rest.keys() & {*SPAN_KINDS}:
                span_columns.add(name)
            # A single choice is a bare string, so its column shows only in rows that have several.
            case {"choices": _}:
                choice_columns.add(name)
    tasks: dict[int, ExportedTask] = {}
    first_rows: dict[str, int] = {}
    for position, row in enumerate(rows):
        data = {key: value for key, value in row.items() if key not in BOOKKEEPING}
        result: list[object] = []
        for name, cell in data.items():
            if isinstance(cell, str) and cell and name in span_columns:
                raise FileError(
                    f'has no list of spans under "{name}" in record {position + 1}, as other '
                    "records do. Correct that record, or export the project again."
                )
            if name in choice_columns and not isinstance(cell, list):
                cell = [{"choices": [cell]} if isinstance(cell, str) else cell]
            if isinstance(cell, list):
                result += ({"from_name": name, "value": value} for value in cell)
        # A task has a row for each annotation, and is known by the position of its first row.
        first = first_rows.setdefault(str(row.get("id") or f"row {position}"), position)
        task = tasks.setdefault(first, ExportedTask(data=data))
        if any(row.get(name) not in (None, "") for name in FLAT_FIELDS):
            fields = {
                "id": _number(row.get("annotation_id")),
                "completed_by": row.get("annotator"),
                "lead_time": _number(row.get("lead_time")),
                "result": result,
            }
            annotation = parsed(ExportedAnnotation, fields, position)
            task.annotations = [*(task.annotations or ()), annotation]
    return tasks


def _cell(value: object) -> object:
    """Parse a cell that holds JSON. A CSV export holds spans, and several choices, as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[{", '{"', "[]")):
        with suppress(ValueError, RecursionError, FileError):
            return storable_json(json.loads(value))
    return value


def _number(cell: object) -> object:
    """A cell in the form that a number is parsed from.

    A spreadsheet may have saved a decimal comma, or a word for "missing".
    """
    if isinstance(cell, str):
        return None if cell.strip().lower() in NOT_AVAILABLE else cell.replace(",", ".")
    return cell or None
