"""Data Manager tabs ("views")."""

from typing import Any, cast

from labelthrift.labelstudio.api.client import Studio, unless_gone
from labelthrift.labelstudio.api.tasks import Condition, condition
from labelthrift.labelstudio.ordering import QUEUE_VERSION

TabData = dict[str, Any]
PLAIN_TAB: TabData = {"title": "Default", "type": "list", "target": "tasks"}


def serving(lowest: float, highest: float, then: range | str | None = None) -> TabData:
    """Build the part of a tab that makes it serve a band of scores in ascending order.

    After those it serves the tasks that have a prediction of the version `then`. If that is a range
    of ids, it serves the tasks among them that have no prediction of our queues.
    """
    items = [condition("predictions_score", "in", "Number", {"min": lowest, "max": highest})]
    if isinstance(then, str):
        items.append(condition("predictions_model_versions", "contains", "List", [then]))
    elif then:
        unqueued = condition("predictions_model_versions", "not_contains", "List", [QUEUE_VERSION])
        share = condition("id", "in", "Number", {"min": then[0], "max": then[-1]})
        items.append(unqueued | {"child_filter": share})
    return _any_of(items) | {"ordering": ["tasks:predictions_score"]}


def listing(task_ids: list[int]) -> TabData:
    """Build the part of a tab that makes it list exactly these tasks.

    Each task gets a condition of its own, since the operator for lists blanks the Data Manager.
    """
    # A tab without conditions would list every task, so an empty one asks for an id that none has.
    return _any_of([condition("id", "equal", "Number", task) for task in task_ids or [0]])


def _any_of(items: list[Condition]) -> TabData:
    """Build the part of a tab that selects the tasks which meet any of these conditions."""
    # Without the undocumented `selected`, a browser that once used "Label All Tasks" ignores a tab.
    return {"filters": {"conjunction": "or", "items": items}, "selected": {"all": True, "list": []}}


def filter_items(data: TabData) -> list[tuple[object, object]]:
    """The column and the value of each of a tab's filters."""
    match data:
        case {"filters": {"items": list(items)}}:
            return [
                (value.get("filter"), value.get("value"))
                for value in items
                if isinstance(value, dict)
            ]
    return []


def list_tabs(studio: Studio, project_id: int) -> dict[int, TabData]:
    """The data of each of the project's tabs, by the tab's id."""
    return {view.id: view.data or {} for view in studio.sdk.views.list(project=project_id)}


def create_tab(studio: Studio, project_id: int, data: TabData) -> int:
    return int(studio.sdk.views.create(project=project_id, data=cast(Any, data)).id)


def replace_tab(studio: Studio, project_id: int, view_id: int, data: TabData) -> None:
    studio.sdk.views.update(str(view_id), project=project_id, data=cast(Any, data))


def delete_tab(studio: Studio, view_id: int) -> None:
    with unless_gone():
        studio.sdk.views.delete(str(view_id))
