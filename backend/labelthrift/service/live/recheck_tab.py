"""A Data Manager tab that lists the annotations which deserve a second look."""

from collections.abc import Mapping

from labelthrift.labelstudio.api import tabs
from labelthrift.labelstudio.api.client import Studio
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import RecheckTab
from labelthrift.service.store.reviews import Reviews, open_suspects
from labelthrift.service.store.tables import Project

TITLE = "Re-check"
# The tab has a filter for each task, so it lists only the likeliest errors.
MOST_IN_TAB = 50


def keep_recheck_tab(studio: Studio, store: ProjectStore, project: Project) -> None:
    suspects = open_suspects(store.history.measurement(), Reviews(store.database, store.id))
    needed = tabs.listing([each.task for each in suspects[:MOST_IN_TAB]])
    existing, known = tabs.list_tabs(studio, project.id), project.recheck_tab
    if not existing:  # otherwise the Data Manager would open on this one
        store.save_plain_tab(tabs.create_tab(studio, project.id, tabs.PLAIN_TAB))
    if (view_id := _find(known, existing)) is None:
        view_id = tabs.create_tab(studio, project.id, tabs.PLAIN_TAB | needed | {"title": TITLE})
    elif existing[view_id] != (current := existing[view_id] | needed):
        tabs.replace_tab(studio, project.id, view_id, current)
    found = RecheckTab(view_id, known.since if known else studio.now, _listed(needed))
    if found != known:
        store.save_recheck_tab(found)


def remove_recheck_tab(studio: Studio, store: ProjectStore, project: Project) -> None:
    if project.recheck_tab is not None:
        if (view_id := _find(project.recheck_tab, tabs.list_tabs(studio, project.id))) is not None:
            tabs.delete_tab(studio, view_id)
        store.save_recheck_tab(None)
        project.recheck_tab = None


def _find(known: RecheckTab | None, existing: Mapping[int, tabs.TabData]) -> int | None:
    """It is ours only if it lists tasks, and still has our title or the tasks that we gave it."""
    if known is None or not (listed := _listed(data := existing.get(known.view_id, {}))):
        return None
    return known.view_id if data.get("title") == TITLE or listed == known.listed else None


def _listed(data: tabs.TabData) -> tuple[int, ...]:
    items = tabs.filter_items(data)
    ids = tuple(it for column, it in items if column == "filter:tasks:id" and isinstance(it, int))
    return ids if len(ids) == len(items) else ()
