"""A Data Manager tab for each personal queue."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from labelthrift.labelstudio.api import tabs
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.people import Member
from labelthrift.service.live.scores import PERSONAL_BANDS, TICKS, ticks_of
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Tab
from labelthrift.service.store.tables import Project

# At most this many people get a tab before their first annotation. A large organisation would
# otherwise fill the project with the tabs of people who never open it.
MOST_YET_TO_BEGIN = 20


def allot_bands(
    current: Mapping[int, Tab], annotators: Collection[int], members: Mapping[int, Member]
) -> dict[int, Tab]:
    """People keep their band. Those who have not begun get one too, the latest to join first."""
    present = sorted((each.id for each in members.values() if each.active), reverse=True)
    yet_to_begin = [person for person in present if person not in annotators][:MOST_YET_TO_BEGIN]
    owners = [*(person for person in reversed(present) if person in annotators), *yet_to_begin]
    kept = {person: tab for person, tab in current.items() if person in owners}
    free = sorted(set(PERSONAL_BANDS) - {tab.band for tab in current.values()})
    newcomers = [person for person in owners if person not in kept]
    return kept | dict(zip(newcomers, map(Tab, free), strict=False))


def restore_tabs(
    studio: Studio,
    store: ProjectStore,
    project: Project,
    wanted: Mapping[int, Tab],
    members: Mapping[int, Member],
) -> None:
    """Create what is missing, and undo any sorting or filtering. Titles and columns are kept."""
    for person in project.tabs.keys() - wanted.keys():
        if (view_id := project.tabs[person].view_id) is not None:
            tabs.delete_tab(studio, view_id)
    saved = dict(wanted)
    if saved != project.tabs:
        store.save_tabs(saved)
    existing = tabs.list_tabs(studio, project.id) if wanted else {}
    if wanted and not existing:  # otherwise the Data Manager would open on somebody's queue
        store.save_plain_tab(tabs.create_tab(studio, project.id, tabs.PLAIN_TAB))
    for person, tab in wanted.items():
        band = ticks_of(tab.band)
        needed = tabs.serving_scores(band[0] / TICKS, band[-1] / TICKS)
        if tab.view_id is None or tab.view_id not in existing:
            data = tabs.PLAIN_TAB | needed | {"title": f"Queue: {members[person].name}"}
            saved[person] = replace(tab, view_id=tabs.create_tab(studio, project.id, data))
            store.save_tabs(saved)
        elif existing[tab.view_id] != (restored := existing[tab.view_id] | needed):
            tabs.replace_tab(studio, project.id, tab.view_id, restored)


def remove_tabs(studio: Studio, store: ProjectStore, project: Project) -> None:
    restore_tabs(studio, store, project, {}, {})
    if (plain := project.plain_tab) is not None and project.recheck_tab is None:
        # Once somebody has set the plain tab up to their liking, it is theirs.
        if tabs.list_tabs(studio, project.id).get(plain) == tabs.PLAIN_TAB:
            tabs.delete_tab(studio, plain)
        store.save_plain_tab(None)
