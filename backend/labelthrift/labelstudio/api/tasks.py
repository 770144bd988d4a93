"""Read tasks with their annotations and predictions, page by page."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from more_itertools import chunked, take

from labelthrift.core.values import SAVING_SECONDS
from labelthrift.labelstudio.api.client import Studio, unless_gone
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.given import ForeignPrediction
from labelthrift.labelstudio.results import regions_of

PAGE_SIZE = 2000
# The ids travel in the URL, which servers and proxies cut off at about 4,000 characters.
IDS_PER_REQUEST = 200
# `include` also filters the fields of the nested annotations.
WITH_ANNOTATIONS = (
    "id,data,annotations,result,completed_by,lead_time,was_cancelled,ground_truth,created_at,"
    "updated_at,updated_by,parent_prediction,meta"
)
WITH_PREDICTIONS = "id,predictions"
WITH_EVERYTHING = f"{WITH_ANNOTATIONS},predictions,overlap,is_labeled"
UNKNOWN_ANNOTATOR = -1
Condition = dict[str, object]


def condition(column: str, operator: str, kind: str, value: object) -> Condition:
    """Build one of the Data Manager's filters. `kind` is the type of the column."""
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


ANNOTATED = [condition("total_annotations", "greater", "Number", 0)]
# Unfinished, although somebody has labelled or skipped them.
STARTED = [
    condition("is_labeled", "equal", "Boolean", False),
    condition("annotators", "empty", "List", False),
]


@dataclass(frozen=True)
class RemoteAnnotation:
    id: int
    annotator: int
    result: Result
    lead_time: float | None
    submitted_at: float
    skipped: bool
    ground_truth: bool
    updated_at: float
    editor: int | None = None  # whoever last updated it, unless that was its author
    # The result of the prediction that it started from, if that still exists. It may change later
    # while the annotation does not, so it is left out of the annotation's fingerprint.
    shown: Result | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class RemoteTask:
    id: int
    data: dict[str, object]
    annotations: list[RemoteAnnotation]
    predictions: list[ForeignPrediction]
    updated_at: float = 0.0
    meta: dict[str, object] = field(default_factory=dict)
    # These two are read only together with the predictions.
    overlap: int = 1
    is_labelled: bool = False

    def has_work_after(self, annotation_id: int | None) -> bool:
        """Whether it has an annotation that is newer than this one. All are newer than None."""
        return any(annotation.id > (annotation_id or 0) for annotation in self.annotations)


def changed_tasks(
    studio: Studio,
    project_id: int,
    since: float | None,
    with_predictions: bool,
    after: int = 0,
    size: int | None = None,
) -> Iterator[list[RemoteTask]]:
    """Read the tasks that changed since that time, or whose annotations did, by pages.

    If `since` is None, all tasks are read. Only ids above `after` count, and `size` is a page's.
    """
    conditions = []
    if since is not None:
        moment = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        conditions.append(condition("updated_at", "greater", "Datetime", moment))
    fields = WITH_EVERYTHING if with_predictions else WITH_ANNOTATIONS
    tasks = listed(studio, project_id, fields, conditions, after, size)
    for page in chunked(tasks, size or PAGE_SIZE):
        # A task needs its predictions all the same if an annotation started from one of them.
        with_parents = [
            task.id
            for task in page
            if not with_predictions
            and any(annotation.get("parent_prediction") for annotation in task.annotations or [])
        ]
        fetched = predictions_of(studio, project_id, with_parents)
        yield [_task(task, fetched.get(task.id)) for task in page]


def tasks_where(
    studio: Studio, project_id: int, conditions: Sequence[Condition]
) -> Iterator[RemoteTask]:
    """Read every task that meets these conditions, without its predictions."""
    return map(_task, listed(studio, project_id, WITH_ANNOTATIONS, conditions))


def tasks_after(
    studio: Studio, project_id: int, after: int, count: int, annotated: bool = False
) -> list[RemoteTask]:
    """Read the next tasks by id, with their annotations and predictions."""
    conditions = ANNOTATED if annotated else ()
    return take(
        count, map(_task, listed(studio, project_id, WITH_EVERYTHING, conditions, after, count))
    )


def tasks_by_id(studio: Studio, project_id: int, task_ids: Sequence[int]) -> list[RemoteTask]:
    """Read those of these tasks that exist, with their annotations and predictions."""
    return list(map(_task, listed_by_id(studio, project_id, WITH_EVERYTHING, task_ids)))


def has_task_between(studio: Studio, project_id: int, first: int, last: int) -> bool:
    between = condition("id", "in", "Number", {"min": first, "max": last})
    return any(listed(studio, project_id, "id", [between], size=1))


def all_task_ids(studio: Studio, project_id: int, conditions: Sequence[Condition] = ()) -> set[int]:
    return {task.id for task in listed(studio, project_id, "id", conditions)}


def set_overlap(studio: Studio, task_id: int, overlap: int, is_labelled: bool) -> None:
    """Set how many annotations a task needs, and whether it has them.

    Label Studio does not work out the one from the other until the task's next annotation.
    """
    with unless_gone():
        studio.sdk.tasks.update(str(task_id), overlap=overlap, is_labeled=is_labelled)


def listed(
    studio: Studio,
    project_id: int,
    fields: str,
    conditions: Sequence[Condition] = (),
    after: int = 0,
    size: int | None = None,
    **selection: object,
) -> Iterator[Any]:
    """Yield the SDK's tasks that meet all conditions and have an id above `after`, by rising id.

    Only these fields are read, in pages of this `size`. Each page begins after the last id of the
    one before, since page numbers shift when tasks change in between.
    """
    while True:
        items = [*conditions, condition("id", "greater", "Number", after)]
        query = {"filters": {"conjunction": "and", "items": items}, "ordering": ["tasks:id"]}
        pager: Any = studio.sdk.tasks.list(
            project=project_id,
            query=json.dumps(query | selection, separators=(",", ":")),
            fields="task_only" if fields == "id" else "all",
            include=fields,
            page_size=size or PAGE_SIZE,
            resolve_uri=False,
            review=True,  # keeps Label Studio from asking ML backends about every listed task
        )
        page = pager.items or []
        yield from page
        # The total counts only the tasks after `after`, so a page that has them all is the last.
        if not page or len(page) >= pager.response.total:
            return
        after = page[-1].id


def predictions_of(
    studio: Studio, project_id: int, task_ids: Sequence[int]
) -> dict[int, list[ForeignPrediction]]:
    """The predictions of every model, by the task's id."""
    tasks = listed_by_id(studio, project_id, WITH_PREDICTIONS, task_ids)
    return {task.id: _predictions(task) for task in tasks}


def listed_by_id(
    studio: Studio, project_id: int, fields: str, task_ids: Sequence[int]
) -> Iterator[Any]:
    """Yield the SDK's tasks that have these ids. Only these fields are read."""
    for some in chunked(task_ids, IDS_PER_REQUEST):
        yield from listed(
            studio, project_id, fields, selectedItems={"all": False, "included": some}
        )


def _predictions(task: Any) -> list[ForeignPrediction]:
    return [
        ForeignPrediction(prediction.id, prediction.model_version, prediction.result)
        for prediction in task.predictions or []
    ]


def _task(task: Any, predictions: list[ForeignPrediction] | None = None) -> RemoteTask:
    """Parse one of the SDK's tasks. Its `predictions` may have been fetched apart from it."""
    predictions = predictions or _predictions(task)
    predicted = {prediction.id: prediction.result for prediction in predictions}
    return RemoteTask(
        id=task.id,
        data=task.data or {},
        annotations=[_annotation(fields, predicted) for fields in task.annotations or []],
        predictions=predictions,
        updated_at=task.updated_at.timestamp() if task.updated_at else 0.0,
        meta=task.meta if isinstance(task.meta, dict) else {},
        overlap=task.overlap,
        is_labelled=task.is_labeled,
    )


def _annotation(fields: dict[str, Any], predicted: Mapping[int, object]) -> RemoteAnnotation:
    """Parse one annotation. `predicted` has the results of its task's predictions, by id."""
    author = fields.get("completed_by") or UNKNOWN_ANNOTATOR
    submitted_at = datetime.fromisoformat(fields["created_at"]).timestamp()
    updated_at = datetime.fromisoformat(fields["updated_at"]).timestamp()
    shown = predicted.get(fields.get("parent_prediction") or 0)
    was_updated = updated_at > submitted_at + SAVING_SECONDS
    updated_by = fields.get("updated_by")
    return RemoteAnnotation(
        id=fields["id"],
        annotator=author,
        result=regions_of(fields.get("result")),
        lead_time=fields.get("lead_time"),
        submitted_at=submitted_at,
        skipped=bool(fields.get("was_cancelled")),
        ground_truth=bool(fields.get("ground_truth")),
        updated_at=updated_at,
        editor=updated_by if was_updated and updated_by != author else None,
        shown=None if shown is None else regions_of(shown),
    )
