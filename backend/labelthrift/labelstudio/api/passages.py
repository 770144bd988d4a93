"""Make a project of passages, and write its tasks. No other project's tasks are ever written."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

from labelthrift.core.errors import LabelthriftError
from labelthrift.labelstudio.api.client import Studio, unless_gone
from labelthrift.labelstudio.api.predictions import in_batches
from labelthrift.labelstudio.api.projects import RemoteProject, listed_projects
from labelthrift.labelstudio.api.tasks import RemoteTask, condition, tasks_where
from labelthrift.labelstudio.passages import DOCUMENT_ID, PASSAGE_START, document_id_of

# Label Studio takes a title of at most 50 characters.
TITLE = "{:.39} (passages)"
# These settings of the documents' project carry over.
SETTINGS = (
    "expert_instruction",
    "show_instruction",
    "show_skip_button",
    "skip_queue",
    "maximum_annotations",
    "color",
)
# One request reads the passages of a block of this many document ids.
IDS_PER_BLOCK = 200


def passages_project(studio: Studio, documents: RemoteProject, config: str) -> int:
    """Create the project of these documents' passages, unless an earlier try has, and give its id.

    Its description marks it, since a crash may come before our database has heard of it.
    """
    description = f"The passages of project {documents.id}, of {documents.created_at[:19]}."
    for project in listed_projects(studio, "id,description"):
        if project["description"] == description:
            return int(project["id"])
    own = studio.request("GET", f"/api/projects/{documents.id}/?include={','.join(SETTINGS)}")
    named = {"title": TITLE.format(documents.title), "description": description}
    return int(
        studio.request("POST", "/api/projects/", own | named | {"label_config": config})["id"]
    )


def passages_by_document(
    studio: Studio, project_id: int, document_ids: Sequence[int]
) -> dict[int, list[RemoteTask]]:
    """Read the passages of these documents, whose ids ascend."""
    passages: dict[int, list[RemoteTask]] = {document: [] for document in document_ids}
    for _, block in groupby(document_ids, lambda document: document // IDS_PER_BLOCK):
        ids = list(block)
        between = condition(f"data.{DOCUMENT_ID}", "in", "Number", {"min": ids[0], "max": ids[-1]})
        for task in tasks_where(studio, project_id, [between]):
            passages.get(document_id_of(task.data), []).append(task)
    return passages


def create(studio: Studio, project_id: int, by_document: list[list[dict[str, Any]]]) -> None:
    """Import new passages. Those of one document go in together, so that none gets only some."""
    if by_document:
        in_batches(partial(_import, studio, project_id), by_document)


def set_data(studio: Studio, passage: RemoteTask, data: dict[str, object]) -> None:
    if not data.items() <= passage.data.items():
        with unless_gone():
            studio.sdk.tasks.update(str(passage.id), data=passage.data | data)


def retire(studio: Studio, passage: RemoteTask, copies: int = 0) -> None:
    """Take a passage out of its document. It is deleted, unless somebody has worked on it.

    So many of its annotations are only `copies` of those that another passage has.
    """
    with unless_gone():
        # The listing may be seconds old, and has no drafts.
        task = studio.request("GET", f"/api/tasks/{passage.id}/")
        if len(task["annotations"]) > copies or task["drafts"]:
            set_data(studio, passage, {PASSAGE_START: None})
        else:
            studio.sdk.tasks.delete(str(passage.id))


def _import(studio: Studio, project_id: int, by_document: list[list[dict[str, Any]]]) -> None:
    """Import these passages, and undo that if Label Studio has dropped any of their labels."""
    tasks = [task for of_document in by_document for task in of_document]
    stored = studio.request(
        "POST", f"/api/projects/{project_id}/import?return_task_ids=true", tasks
    )
    if any(
        stored[f"{kind}_count"] < sum(len(task[f"{kind}s"]) for task in tasks)
        for kind in ("annotation", "prediction")
    ):
        for task_id in stored["task_ids"]:
            studio.sdk.tasks.delete(str(task_id))
        raise LabelthriftError(
            "Label Studio did not store all annotations and predictions of the passages, as "
            "happens when its SQLite is busy. Try again."
        )
