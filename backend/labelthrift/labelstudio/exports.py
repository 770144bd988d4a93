"""Label Studio's JSON, JSON-MIN and CSV exports, brought into one shape."""

import json
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, field_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.core.limits import DEEPEST_NESTING, is_too_deep
from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.results import with_whole_offsets
from labelthrift.labelstudio.task_data import UNSTORABLE
from labelthrift.labelstudio.versions import merged

# JSON-MIN and CSV have a row per annotation, with these beside the data and the answers.
FLAT_FIELDS = frozenset({"annotation_id", "annotator", "lead_time"})
BOOKKEEPING = FLAT_FIELDS | {"id", "created_at", "updated_at"}
# What spreadsheets and scripts write for a missing number.
NOT_AVAILABLE = ("n/a", "#n/a", "na", "nan", "null", "none", "-")
UNKNOWN_ANNOTATOR = "unknown"
TOO_DEEP = f"is nested over {DEEPEST_NESTING} levels deep. Remove the field that is."

Json = TypeVar("Json")


class ExportedAnnotation(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: int | None = None
    annotator: str = Field(UNKNOWN_ANNOTATOR, alias="completed_by")
    result: list[object] | None = None
    lead_time: float | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    prediction: object = None  # the one that the editor showed

    @field_validator("annotator", mode="before")
    @classmethod
    def _user(cls, value: object) -> object:
        user = value.get("id", value.get("email")) if isinstance(value, dict) else value
        return UNKNOWN_ANNOTATOR if user in (None, "") else user

    @field_validator("result")
    @classmethod
    def _offsets(cls, result: list[object] | None) -> list[object]:
        return with_whole_offsets(result or ())

    @property
    def shown(self) -> list[object]:
        """The result of the prediction that it started from, where the export has that."""
        match self.prediction:
            case {"result": list(result)}:
                return result
        return []


class ExportedTask(BaseModel):
    data: dict[str, object]
    annotations: list[ExportedAnnotation] | None = None
    predictions: object = None

    def predicted(self, multi_label: Container[str]) -> dict[str, Result]:
        """The result of each model version. Some exports give only the predictions' ids."""
        results: dict[str, list[object]] = {}
        for prediction in self.predictions if isinstance(self.predictions, list) else ():
            match prediction:
                case {"result": list(result), **rest}:
                    results.setdefault(str(rest.get("model_version") or ""), []).append(result)
        return {version: merged(own, multi_label) for version, own in results.items()}


def exported_tasks(
    rows: Sequence[object], controls: Collection[str] = ()
) -> dict[int, ExportedTask] | None:
    """By position, or None if the rows are no export. `controls` name flat columns of choices."""
    objects = [row for row in rows if isinstance(row, dict)]
    if any(isinstance(row.get("data"), dict) for row in objects):
        return {place: parsed(ExportedTask, row, place) for place, row in enumerate(rows)}
    if len(objects) == len(rows) and any(map(is_export_header, objects)):
        return _from_flat(list(map(_with_usual_names, objects)), controls)
    return None


def is_export_header(names: Iterable[str]) -> bool:
    """Whether these are the columns of a flat export.

    Other files may name an annotator too, so one field is not enough.
    """
    return len(FLAT_FIELDS & {name.strip().lower() for name in names}) >= 2


def _with_usual_names(row: Mapping[str, object]) -> dict[str, object]:
    return {
        key.lower() if key.lower() in BOOKKEEPING else key: _cell(cell) for key, cell in row.items()
    }


def storable_json(value: Json) -> Json:
    """The value without halves of characters, which can be neither hashed nor printed."""
    if is_too_deep(value):
        raise FileError(TOO_DEEP)
    whole: Json = json.loads(UNSTORABLE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    return whole


def _cell(value: object) -> object:
    """Parse a cell that holds JSON. A CSV export holds spans, and several choices, as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[{", '{"', "[]")):
        with suppress(ValueError, RecursionError, FileError):
            return storable_json(json.loads(value))
    return value


def _from_flat(
    rows: Sequence[dict[str, object]], controls: Collection[str]
) -> dict[int, ExportedTask]:
    tasks: dict[int, ExportedTask] = {}
    firsts: dict[str, int] = {}
    span_columns = {name for row in rows for name, cell in row.items() if _lists_spans(cell)}
    # A single choice is a bare string, so its column shows only in rows that have several.
    choice_columns = {*controls} | {
        name
        for row in rows
        for name, cell in row.items()
        if isinstance(cell, dict) and "choices" in cell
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
    """A cell in the form that a number is parsed from.

    A spreadsheet may have saved a decimal comma, or a word for "missing".
    """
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
