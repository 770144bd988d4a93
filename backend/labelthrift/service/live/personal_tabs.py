"""A Data Manager tab for each personal queue."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise, starmap

from labelthrift.labelstudio.api import tabs
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.people import Member
from labelthrift.service.live.scores import PERSONAL_BANDS, SPARE_BAND, TICKS, ticks_of
from labelthrift.service.store.mirror import Mirror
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
    existing = tabs.list_tabs(studio, project.id) if wanted or project.tabs else {}
    for person in project.tabs.keys() - wanted.keys():
        if (view_id := _find(project.tabs[person], existing)) is not None:
            tabs.delete_tab(studio, view_id)
            del existing[view_id]
    saved = dict(wanted)
    if saved != project.tabs:
        store.save_tabs(saved)
    if wanted and not existing:  # otherwise the Data Manager would open on somebody's queue
        store.save_plain_tab(tabs.create_tab(studio, project.id, tabs.PLAIN_TAB))
    shares = _shares(store, project, wanted)
    for person, tab in wanted.items():
        title = f"Queue: {members[person].name}"
        needed, view_id = _serving(tab, shares.get(person)), _find(tab, existing, title)
        if view_id is None:
            view_id = tabs.create_tab(
                studio, project.id, tabs.PLAIN_TAB | needed | {"title": title}
            )
            tab = replace(tab, title=title)
        elif existing[view_id] != (restored := existing[view_id] | needed):
            tabs.replace_tab(studio, project.id, view_id, restored)
        if saved[person] != (tab := replace(tab, view_id=view_id)):
            saved[person] = tab
            store.save_tabs(saved)


def _shares(store: ProjectStore, project: Project, owners: Collection[int]) -> dict[int, range]:
    """The task ids that each tab goes on with once it has no queue.

    A page that is open keeps its filter after `disconnect` has deleted the tab, and would say that
    all tasks are completed. Tabs ignore locks, so no two may have the same tasks. With a hand-over,
    the tasks outside the queues are the model's.
    """
    if project.options.hand_over or not owners:
        return {}
    ids = Mirror(store.database, store.id).id_range()
    bounds = [ids.start + len(ids) * place // len(owners) for place in range(len(owners) + 1)]
    return dict(zip(sorted(owners), starmap(range, pairwise(bounds)), strict=True))


def _serving(tab: Tab, share: range | None = None) -> tabs.TabData:
    bands = ticks_of(tab.band), ticks_of(SPARE_BAND)
    return tabs.serving_scores(((band[0] / TICKS, band[-1] / TICKS) for band in bands), share)


def _find(tab: Tab, existing: Mapping[int, tabs.TabData], new_title: str = "") -> int | None:
    """An id alone proves nothing: after a restore, Label Studio gives it to somebody else's tab."""
    band = tabs.filter_items(_serving(tab))[0]
    on_band = [view_id for view_id, data in existing.items() if band in tabs.filter_items(data)]
    has_title = tab.title and existing.get(tab.view_id or 0, {}).get("title") == tab.title
    if tab.view_id in on_band or has_title:
        return tab.view_id
    # After a restore of either database, ours may be there under an id that we do not know.
    # Its title must be exact, since somebody's duplicate of it has the same filter.
    named = (it for it in on_band if existing[it].get("title") == (tab.title or new_title))
    return next(named, None)


def remove_tabs(studio: Studio, store: ProjectStore, project: Project) -> None:
    restore_tabs(studio, store, project, {}, {})
    if (plain := project.plain_tab) is not None and project.recheck_tab is None:
        # Once somebody has set the plain tab up to their liking, it is theirs.
        if tabs.list_tabs(studio, project.id).get(plain) == tabs.PLAIN_TAB:
            tabs.delete_tab(studio, plain)
        store.save_plain_tab(None)
