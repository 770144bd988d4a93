"""Divide the bands of scores and the task ids among the people who have a tab."""

from collections.abc import Collection, Mapping
from itertools import pairwise, starmap

from labelthrift.labelstudio.api.people import Member
from labelthrift.live.scores import PERSONAL_BANDS
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Tab
from labelthrift.store.tables import Project

# At most this many people get a tab before their first annotation. A large organisation would
# otherwise fill the project with the tabs of people who never open it.
MOST_YET_TO_BEGIN = 20


def allot_bands(
    current: Mapping[int, Tab], annotators: Collection[int], members: Mapping[int, Member]
) -> dict[int, Tab]:
    """People keep their band. Those who have not begun get one too, the latest to join first."""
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
