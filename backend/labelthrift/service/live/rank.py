"""What the engine's ranking starts from in a live round, and what it gives."""

from dataclasses import dataclass, replace

from labelthrift.engine.queues.state import Queue, RoundState
from labelthrift.engine.round import Round
from labelthrift.engine.settings import Learned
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
