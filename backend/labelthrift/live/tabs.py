"""Our tabs in the Data Manager: one for each personal queue and each lead, and one to re-check."""

from collections.abc import Collection, Mapping
from itertools import pairwise, starmap

from labelthrift.labelstudio.api import tabs
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.people import Member
from labelthrift.live.scores import PERSONAL_BANDS, TICKS, ticks_of
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import RecheckTab, Tab
from labelthrift.store.reviews import open_suspects
from labelthrift.store.tables import Project

RECHECK_TITLE = "Re-check"
# That tab has a filter for each task, so it lists only the likeliest errors.
MOST_TO_RECHECK = 50
# At most this many people get a tab before their first annotation. A large organisation would
# otherwise fill the project with the tabs of people who never open it.
MOST_YET_TO_BEGIN = 20


def allot_bands(
    current: Mapping[int, Tab], annotators: Collection[int], members: Mapping[int, Member]
) -> dict[int, Tab]:
    """Decide who has a tab, and give each of them a band of scores.

    People keep their band. Those who have not begun get one too, the latest to join first.
    """
    present = sorted((member.id for member in members.values() if member.active), reverse=True)
    yet_to_begin = [person for person in present if person not in annotators][:MOST_YET_TO_BEGIN]
    owners = [*(person for person in reversed(present) if person in annotators), *yet_to_begin]
    kept = {person: tab for person, tab in current.items() if person in owners}
    free = sorted(set(PERSONAL_BANDS) - {tab.band for tab in current.values()})
    newcomers = [person for person in owners if person not in kept]
    return kept | dict(zip(newcomers, map(Tab, free), strict=False))


def shares_of(store: ProjectStore, project: Project, owners: Collection[int]) -> dict[int, range]:
    """Divide the task ids among the tabs, each of which goes on with its own once it has no queue.

    That is so when the backend is slow or stopped, or on a page that stays open after `disconnect`.
    Tabs ignore locks, so no two may have the same tasks. With a hand-over, the tasks outside the
    queues are the model's.
    """
    if project.options.hand_over or not owners:
        return dict.fromkeys(owners, range(0))
    ids = store.mirror.id_range()
    bounds = [ids.start + len(ids) * place // len(owners) for place in range(len(owners) + 1)]
    return dict(zip(sorted(owners), starmap(range, pairwise(bounds)), strict=True))


def keep_tabs(
    studio: Studio,
    store: ProjectStore,
    project: Project,
    wanted: Mapping[int, Tab],
    titles: Mapping[int, str],
    shares: Mapping[int, range],
    re_check: bool,
) -> None:
    """Create the tabs that are missing, undo any sorting or filtering, and delete our other tabs.

    Titles and columns are kept. A personal queue has one of the `shares`, and a lead has none.
    """
    is_any_wanted = wanted or re_check
    if not (is_any_wanted or project.tabs or project.recheck_tab or project.plain_tab):
        return
    existing = tabs.list_tabs(studio, project.id)

    def keep(view_id: int | None, title: str, needed: tabs.TabData) -> int:
        """Create a tab, or put its `needed` filters and order back. Returns its id."""
        if view_id is None:
            return tabs.create_tab(studio, project.id, tabs.PLAIN_TAB | needed | {"title": title})
        restored = existing[view_id] | needed
        if restored != existing[view_id]:
            tabs.replace_tab(studio, project.id, view_id, restored)
        return view_id

    recheck_id = _find_recheck(project.recheck_tab, existing)
    unwanted = [_find(tab, existing) for owner, tab in project.tabs.items() if owner not in wanted]
    if not re_check:
        unwanted.append(recheck_id)
    # Once somebody has set the plain tab up to their liking, it is theirs.
    if not is_any_wanted and existing.get(project.plain_tab or 0) == tabs.PLAIN_TAB:
        unwanted.append(project.plain_tab)
    for view_id in filter(None, unwanted):
        tabs.delete_tab(studio, view_id)
        del existing[view_id]
    if not is_any_wanted:
        store.save(plain_tab=None)
    elif not existing:  # Otherwise the Data Manager would open on one of ours.
        store.save(plain_tab=tabs.create_tab(studio, project.id, tabs.PLAIN_TAB))

    saved = dict(wanted)
    if saved != project.tabs:
        store.save(tabs=saved)
    for owner, tab in wanted.items():
        existing_id = _find(tab, existing, titles[owner])
        view_id = keep(
            existing_id, titles[owner], _serving(tab, shares.get(owner, tab.check_version))
        )
        if view_id != tab.view_id:
            saved[owner] = Tab(tab.band, view_id, tab.title if existing_id else titles[owner])
            store.save(tabs=saved)

    last_recheck_tab = project.recheck_tab
    recheck_tab = None
    if re_check:
        suspects = open_suspects(store.history.measurement(), store.reviews)
        needed = tabs.listing([suspect.task for suspect in suspects[:MOST_TO_RECHECK]])
        view_id = keep(recheck_id, RECHECK_TITLE, needed)
        recheck_tab = RecheckTab(
            view_id, last_recheck_tab.since if last_recheck_tab else studio.now, _listed(needed)
        )
    if recheck_tab != last_recheck_tab:
        store.save(recheck_tab=recheck_tab)


def _serving(tab: Tab, then: range | str | None = None) -> tabs.TabData:
    """Make the settings of a tab that serves its band of scores.

    `then` is what it serves besides: its share of the task ids, or a lead's model version.
    """
    band = ticks_of(tab.band)
    return tabs.serving(band[0] / TICKS, band[-1] / TICKS, then)


def _find(tab: Tab, existing: Mapping[int, tabs.TabData], new_title: str = "") -> int | None:
    """Find a queue's tab. Its id alone proves nothing: after a restore, ids are given out again."""
    band = tabs.filter_items(_serving(tab))[0]
    on_band = [view_id for view_id, data in existing.items() if band in tabs.filter_items(data)]
    has_title = tab.title and existing.get(tab.view_id or 0, {}).get("title") == tab.title
    if tab.view_id in on_band or has_title:
        return tab.view_id
    # After a restore of either database, ours may be there under an id that we do not know.
    # Its title must be exact, since somebody's duplicate of it has the same filter.
    title = tab.title or new_title
    return next((view_id for view_id in on_band if existing[view_id].get("title") == title), None)


def _find_recheck(recorded: RecheckTab | None, existing: Mapping[int, tabs.TabData]) -> int | None:
    """Find the id of our tab of tasks to re-check, or None if it is gone.

    It is ours only if it lists tasks, and still has our title or the tasks that we gave it.
    """
    if recorded is None or not (listed := _listed(data := existing.get(recorded.view_id, {}))):
        return None
    return (
        recorded.view_id
        if data.get("title") == RECHECK_TITLE or listed == recorded.listed
        else None
    )


def _listed(data: tabs.TabData) -> tuple[int, ...]:
    """Give the task ids that a tab filters on. There are none if it has any other filter."""
    items = tabs.filter_items(data)
    ids = [task for column, task in items if column == "filter:tasks:id" and isinstance(task, int)]
    return tuple(ids) if len(ids) == len(items) else ()
