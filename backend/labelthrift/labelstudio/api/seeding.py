"""Fill the demo's own Label Studio. Nothing here is called on anybody else's."""

from typing import Any, cast

from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.documents import Result


def create_project(studio: Studio, title: str, label_config: str, tasks: list[Any]) -> int:
    project_id = cast(int, studio.sdk.projects.create(title=title, label_config=label_config).id)
    studio.sdk.projects.import_tasks(project_id, request=tasks)
    return project_id


def create_user(studio: Studio, first_name: str, last_name: str) -> int:
    name = f"{first_name}-{last_name}".lower().replace(" ", "-")
    user = studio.sdk.users.create(
        first_name=first_name, last_name=last_name, username=name, email=f"{name}@example.invalid"
    )
    return int(user.id)


def create_annotation(
    studio: Studio, task: int, user: int, result: Result, seconds: float, started_from: int
) -> None:
    """Submit an annotation in this user's name.

    `started_from` is the id of the prediction that the editor would have shown.
    """
    body = {"completed_by": user, "result": result, "lead_time": seconds}
    studio.request(
        "POST", f"/api/tasks/{task}/annotations/", body | {"parent_prediction": started_from}
    )
