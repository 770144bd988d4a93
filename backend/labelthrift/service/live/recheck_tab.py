"""A Data Manager tab that lists the annotations which deserve a second look."""

from labelthrift.labelstudio.api import tabs
from labelthrift.labelstudio.api.client import Studio
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import RecheckTab
from labelthrift.service.store.tables import Project

TITLE = "Re-check"


def keep_recheck_tab(studio: Studio, store: ProjectStore, project: Project) -> None:
    needed = tabs.listing([each.task for each in store.history.measurement().recheck])
    existing, known = tabs.list_tabs(studio, project.id), project.recheck_tab
    if not existing:  # otherwise the Data Manager would open on this one
        store.save_plain_tab(tabs.create_tab(studio, project.id, tabs.PLAIN_TAB))
    if known is None or known.view_id not in existing:
        view_id = tabs.create_tab(studio, project.id, tabs.PLAIN_TAB | needed | {"title": TITLE})
        store.save_recheck_tab(RecheckTab(view_id, known.since if known else studio.now))
    elif existing[known.view_id] != (current := existing[known.view_id] | needed):
        tabs.replace_tab(studio, project.id, known.view_id, current)


def remove_recheck_tab(studio: Studio, store: ProjectStore, project: Project) -> None:
    if project.recheck_tab is not None:
        tabs.delete_tab(studio, project.recheck_tab.view_id)
        store.save_recheck_tab(None)
        project.recheck_tab = None
