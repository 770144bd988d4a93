"""A project, and the three settings of it that ordering needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import httpx

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.hashing import fingerprint
from labelthrift.labelstudio.api.client import Studio, unless_gone
from labelthrift.labelstudio.ordering import Ordering

PAGE_SIZE = 100  # the most that Label Studio allows
# Ask for these fields only. The others include counts that take seconds in a large project.
FIELDS = (
    "id,title,created_at,label_config,maximum_annotations,skip_queue,sampling,model_version,"
    "show_collab_predictions,task_number,total_annotations_number,skipped_annotations_number,"
    "expert_instruction"
)
# A round's first request waits this long, so that a Label Studio that hangs is soon reported.
FIRST_ANSWER_SECONDS = 30


class ProjectMissingError(LabelthriftError):
    pass


@dataclass(frozen=True)
class RemoteProject:
    id: int
    title: str
    created_at: str  # tells this project from one with the same id in another Label Studio
    label_config: str
    overlap: int
    skip_queue: str  # who is served a skipped task
    ordering: Ordering
    tasks: int
    annotations: int  # skips included
    instructions: str = ""  # for annotators, in HTML


def get_project(studio: Studio, project_id: int) -> RemoteProject:
    """Read a project's settings and counts, or raise `ProjectMissingError`."""
    with unless_gone():
        project = studio.sdk.projects.get(
            project_id,
            request_options={
                "additional_query_parameters": {"include": FIELDS},
                "timeout_in_seconds": FIRST_ANSWER_SECONDS,
            },
        )
        return RemoteProject(
            id=project_id,
            title=project.title or "",
            created_at=str(project.created_at),
            label_config=project.label_config or "",
            overlap=project.maximum_annotations or 1,
            skip_queue=str(project.skip_queue),
            ordering=Ordering(
                project.sampling, project.model_version or "", bool(project.show_collab_predictions)
            ),
            instructions=project.expert_instruction or "",
            tasks=project.task_number or 0,
            annotations=(project.total_annotations_number or 0)
            + (project.skipped_annotations_number or 0),
        )
    raise ProjectMissingError(
        f"Label Studio at {studio.url} has no project {project_id} that this token can see. "
        "A project's number is in its address: /projects/NUMBER/data."
    )


def project_titles(studio: Studio) -> dict[int, str]:
    """Name every project that the token sees."""
    return {
        project["id"]: project["title"] or "" for project in listed_projects(studio, "id,title")
    }


def project_fingerprints(studio: Studio) -> dict[int, str]:
    """Fingerprint every project, to tell cheaply which of them have changed.

    Each covers the project's settings, and its counts of tasks, work and predictions.
    """
    listed = listed_projects(studio, f"{FIELDS},total_predictions_number")
    return {project["id"]: fingerprint(project) for project in listed}


def listed_projects(studio: Studio, fields: str) -> Iterator[dict[str, Any]]:
    """Read these fields of every project that the token sees, page by page."""
    # The SDK's own paging asks for a page past the last, which Label Studio answers with 404.
    for number in count(1):
        path = f"/api/projects/?include={fields}&page_size={PAGE_SIZE}&page={number}"
        page = studio.request("GET", path, timeout=httpx.Timeout(FIRST_ANSWER_SECONDS))
        yield from page["results"]
        if not page["next"]:
            return


def spread_overlap(studio: Studio, project: RemoteProject) -> None:
    """Give the project's overlap to all of its tasks.

    Label Studio gives a higher overlap only to the tasks that are above 1 already, if any are. So
    the setting goes back to 1 first, and the caller must repeat a call that was cut short.
    """
    for overlap in (1, project.overlap):
        studio.sdk.projects.update(project.id, maximum_annotations=overlap)


def set_ordering(studio: Studio, project_id: int, ordering: Ordering) -> None:
    """Write the three settings of the order, and check that Label Studio has kept them.

    They go together, since hiding predictions alone would empty the model version.
    """
    studio.sdk.projects.update(
        project_id,
        sampling=ordering.sampling,
        model_version=ordering.model_version,
        show_collab_predictions=ordering.show_predictions,
    )
    kept = get_project(studio, project_id).ordering
    if kept != ordering:
        raise LabelthriftError(
            f"Label Studio did not keep the settings of project {project_id}: it was given "
            f"{ordering} and has {kept}. Check that nothing else is changing them."
        )
