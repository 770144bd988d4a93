"""What the engine's ranking starts from in a live round, and what it gives."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from labelthrift.engine.queues.activity import WORKING_SECONDS
from labelthrift.engine.queues.state import Queue, RoundState
from labelthrift.engine.round import Round
from labelthrift.engine.settings import Learned
from labelthrift.labelstudio.api import people
from labelthrift.service.live import scores, wanted
from labelthrift.service.live.personal_tabs import allot_bands
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.live.visit import Visit
from labelthrift.service.options import QueueMode
from labelthrift.service.store.records import Tab


@dataclass(frozen=True)
class Outcome:
    snapshot: Snapshot
    round: Round
    learned: Learned
    state: RoundState  # with the new queues
    tabs: dict[int, Tab]


def personal_tabs(visit: Visit, snapshot: Snapshot) -> dict[int, Tab]:
    if visit.options.queues is QueueMode.SHARED or visit.remote.overlap > 1:
        return {}
    annotators = {each.annotator for each in snapshot.outlines}
    return allot_bands(visit.project.tabs, annotators, visit.members)


def present(visit: Visit, tabs: Collection[int], state: RoundState) -> tuple[int, ...]:
    """The people who may have the first task of their tab open, even if they never submitted."""
    seen_at = people.sightings(visit.studio, visit.members) if tabs else {}
    found = []
    for owner in sorted(tabs):
        front = state.queues.get(owner, Queue()).tasks[:1]
        held = (state.holds[task].since for task in front if task in state.holds)
        since = max(min(held, default=state.ranked_at), visit.studio.now - WORKING_SECONDS)
        if seen_at.get(owner, 0.0) >= since:
            found.append(owner)
    return tuple(found)


def state_as_published(visit: Visit) -> RoundState:
    """The stored state, with the queues that Label Studio really has.

    They differ after a failed round, or when somebody has deleted our predictions.
    """
    state, ticks = visit.progress.state, visit.publisher.ticks()
    queues = {}
    for owner, band in wanted.bands(visit.project.tabs).items():
        tasks, known = scores.queue_in(band, ticks), state.queues.get(owner, Queue())
        queues[owner] = (
            known if tasks == known.tasks else Queue(tasks, len(tasks), used_at=known.used_at)
        )
    return replace(state, queues=queues)
