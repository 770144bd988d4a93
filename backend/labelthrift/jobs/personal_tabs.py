"""A Data Manager tab for each personal queue."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from labelthrift.jobs.scores import PERSONAL_BANDS, TICKS, ticks_of
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Tab
from labelthrift.store.tables import Project
from labelthrift.studio import tabs
from labelthrift.studio.client import Studio


def allot_bands(current: Mapping[int, Tab], annotators: Iterable[int]) -> dict[int, Tab]:
    """People keep their band. Newcomers get one for as long as any is free."""
    free = sorted(set(PERSONAL_BANDS) - {tab.band for tab in current.values()})
    newcomers = [annotator for annotator in annotators if annotator not in current]
    return {**current, **dict(zip(newcomers, map(Tab, free), strict=False))}


def restore_tabs(
    studio: Studio, store: ProjectStore, project: Project, wanted: Mapping[int, Tab]
) -> None:
    """Create what is missing, and undo any sorting or filtering. Titles and columns are kept."""
    existing = tabs.list_tabs(studio, project.id)
    if not existing:  # otherwise the Data Manager would open on somebody's queue
        store.update(plain_tab=tabs.create_tab(studio, project.id, tabs.PLAIN_TAB))
    saved = dict(wanted)
    for annotator, tab in wanted.items():
        band = ticks_of(tab.band)
        needed = tabs.serving_scores(band[0] / TICKS, band[-1] / TICKS)
        if tab.view_id is None or tab.view_id not in existing:
            name = tabs.user_names(studio).get(annotator) or f"user {annotator}"
            data = tabs.PLAIN_TAB | needed | {"title": f"Queue: {name}"}
            saved[annotator] = replace(tab, view_id=tabs.create_tab(studio, project.id, data))
            store.update(tabs=saved)
        elif existing[tab.view_id] != (restored := existing[tab.view_id] | needed):
            tabs.replace_tab(studio, project.id, tab.view_id, restored)


def remove_tabs(studio: Studio, store: ProjectStore, project: Project) -> None:
    if not project.tabs and project.plain_tab is None:
        return
    for tab in project.tabs.values():
        if tab.view_id is not None:
            tabs.delete_tab(studio, tab.view_id)
    # Once somebody has set the plain tab up to their liking, it is theirs.
    plain = project.plain_tab
    if plain is not None and tabs.list_tabs(studio, project.id).get(plain) == tabs.PLAIN_TAB:
        tabs.delete_tab(studio, plain)
    store.update(tabs={}, plain_tab=None)
