"""Read tasks with their annotations and predictions, page by page."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.given import ForeignPrediction
from labelthrift.labelstudio.results import started_from_prediction, with_whole_offsets

PAGE_SIZE = 2000
# The ids travel in the URL, which servers and proxies cut off at about 4,000 characters.
IDS_PER_REQUEST = 200
# `include` also filters the fields of the nested annotations.
WITH_ANNOTATIONS = (
    "id,data,annotations,result,completed_by,lead_time,was_cancelled,ground_truth,created_at,"
    "updated_at,parent_prediction,meta"
)
WITH_EVERYTHING = f"{WITH_ANNOTATIONS},predictions"
UNKNOWN_ANNOTATOR = -1


@dataclass(frozen=True)
class RemoteAnnotation:
    id: int
    annotator: int
    result: list[object]
    lead_time: float | None
    submitted_at: float
    skipped: bool
    ground_truth: bool
    updated_at: float
    assisted: bool


@dataclass(frozen=True)
class RemoteTask:
    id: int
    data: dict[str, object]
    annotations: list[RemoteAnnotation]
    predictions: list[ForeignPrediction]
    updated_at: float = 0.0
    meta: dict[str, object] = field(default_factory=dict)


def changed_tasks(
    studio: Studio,
    project_id: int,
    since: float | None,
    with_predictions: bool,
    after: int = 0,
    size: int | None = None,
) -> Iterator[list[RemoteTask]]:
    """The tasks that changed, or whose annotations did, page by page."""
    conditions = []
    if since is not None:
        moment = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        conditions.append(condition("updated_at", "greater", "Datetime", moment))
    fields = WITH_EVERYTHING if with_predictions else WITH_ANNOTATIONS
    for page in pages(studio, project_id, fields, conditions, last_id=after, size=size):
        yield list(map(_task, page))


def first_tasks(studio: Studio, project_id: int, count: int) -> list[RemoteTask]:
    return list(map(_task, next(pages(studio, project_id, "id,data,predictions", size=count), [])))


def annotated_tasks(studio: Studio, project_id: int) -> Iterator[RemoteTask]:
    annotated = [condition("total_annotations", "greater", "Number", 0)]
    for page in pages(studio, project_id, WITH_ANNOTATIONS, annotated):
        yield from map(_task, page)


def tasks_after(
    studio: Studio, project_id: int, after: int, count: int, annotated: bool = False
) -> list[RemoteTask]:
    """With their annotations and predictions."""
    conditions = [condition("total_annotations", "greater", "Number", 0)] if annotated else []
    found = pages(studio, project_id, WITH_EVERYTHING, conditions, last_id=after, size=count)
    return list(map(_task, next(found, [])))


def tasks_by_id(studio: Studio, project_id: int, task_ids: Sequence[int]) -> list[RemoteTask]:
    found = pages(studio, project_id, WITH_EVERYTHING, only=task_ids) if task_ids else ()
    return [_task(task) for page in found for task in page]


def has_task_between(studio: Studio, project_id: int, first: int, last: int) -> bool:
    found = next(pages(studio, project_id, "id", last_id=first - 1, size=1), [])
    return any(task.id <= last for task in found)


def all_task_ids(studio: Studio, project_id: int) -> set[int]:
    return {task.id for page in pages(studio, project_id, "id") for task in page}


def condition(column: str, operator: str, kind: str, value: object) -> dict[str, object]:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


def pages(
    studio: Studio,
    project_id: int,
    fields: str,
    conditions: Sequence[dict[str, object]] = (),
    only: Sequence[int] | None = None,
    last_id: int = 0,
    size: int | None = None,
) -> Iterator[list[Any]]:
    """Paged by id, since page numbers shift when tasks change in between."""
    while True:
        items = [*conditions, condition("id", "greater", "Number", last_id)]
        query: dict[str, object] = {
            "filters": {"conjunction": "and", "items": items},
            "ordering": ["tasks:id"],
        }
        if only is not None:
            query["selectedItems"] = {"all": False, "included": only}
        pager: Any = studio.sdk.tasks.list(
            project=project_id,
            query=json.dumps(query, separators=(",", ":")),
            fields="task_only" if fields == "id" else "all",
            include=fields,
            page_size=size or PAGE_SIZE,
            resolve_uri=False,
            review=True,  # keeps Label Studio from asking ML backends about every listed task
        )
        page = pager.items or []
        if page:
            yield page
        if not page or len(page) >= pager.response.total:
            return
        last_id = page[-1].id


def predictions_of(task: Any) -> list[ForeignPrediction]:
    return [ForeignPrediction(it.id, it.model_version, it.result) for it in task.predictions or []]


def _task(task: Any) -> RemoteTask:
    annotations = list(map(_annotation, task.annotations or []))
    meta = task.meta if isinstance(task.meta, dict) else {}
    updated_at = task.updated_at.timestamp() if task.updated_at else 0.0
    return RemoteTask(task.id, task.data or {}, annotations, predictions_of(task), updated_at, meta)


def _annotation(fields: dict[str, Any]) -> RemoteAnnotation:
    result = fields["result"] if isinstance(fields.get("result"), list) else []
    return RemoteAnnotation(
        id=fields["id"],
        annotator=fields.get("completed_by") or UNKNOWN_ANNOTATOR,
        result=with_whole_offsets(result),
        lead_time=fields.get("lead_time"),
        submitted_at=datetime.fromisoformat(fields["created_at"]).timestamp(),
        skipped=bool(fields.get("was_cancelled")),
        ground_truth=bool(fields.get("ground_truth")),
        updated_at=datetime.fromisoformat(fields["updated_at"]).timestamp(),
        assisted=bool(fields.get("parent_prediction")) or started_from_prediction(result),
    )
