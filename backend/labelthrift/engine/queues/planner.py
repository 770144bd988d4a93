"""The next queues, given a way to rank the open tasks for any group of annotators."""

from collections.abc import Callable, Collection, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property

from labelthrift.core.hashing import fingerprint
from labelthrift.engine.queues import holds
from labelthrift.engine.queues.activity import LEAST_HEAD, Activity
from labelthrift.engine.queues.draft import Claim, draft
from labelthrift.engine.queues.state import DEFAULT_STREAM, Hold, Queue, RoundState

# Given the people whose time counts and the tasks that they have in hand: task ids, best first.
Ranking = Callable[[list[int], list[int]], Iterator[int]]
# An absent person's queue has this many tasks: enough until the round after their first Submit.
IDLE_DEPTH = 8


@dataclass(frozen=True)
class Planner:
    previous: RoundState
    activity: Activity
    open_tasks: Set[int]
    ranking: Ranking
    at_random: Callable[[], Iterator[int]]
    tab_owners: Collection[int]  # empty in shared mode
    plan: str
    pool_version: str
    model_version: str
    now: float
    least_depth: int = 0

    def queues(self, controls: list[int]) -> tuple[dict[int, Queue], dict[int, Hold]]:
        held = holds.renew(self.previous, self.open_tasks, self.activity, self.now)
        queues = self._draft(controls, held)
        if self.tab_owners and len(queues[DEFAULT_STREAM].tasks) < LEAST_HEAD:
            # With its reserve gone, the default stream would go on into the personal queues.
            # So the last tasks all go to it, where Label Studio's locks keep people apart.
            shared = replace(self, tab_owners=())._draft(controls, held)
            queues = dict.fromkeys(self.tab_owners, Queue()) | shared
        return queues, held

    def _draft(self, controls: list[int], held: dict[int, Hold]) -> dict[int, Queue]:
        # Ignore the holds if there are no tabs, because the default stream honours locks.
        held = held if self.tab_owners else {}
        homes = {task: self._home_of_control(held.get(task)) for task in controls}
        claims = {
            owner: self._claim(owner, [task for task in controls if homes[task] == owner])
            for owner in (*self.tab_owners, DEFAULT_STREAM)
        }
        drafted = draft(claims, {task: hold.owner for task, hold in held.items()} | homes)
        return {
            owner: Queue(
                tuple(drafted[owner]),
                len(claim.controls) + claim.head,
                self._basis(owner),
                self._is_idle(owner),
            )
            for owner, claim in claims.items()
        }

    def _people(self, owner: int) -> list[int]:
        """Whose time prices a queue. The reserve of personal mode serves newcomers: nobody's."""
        if owner != DEFAULT_STREAM:
            return [owner]
        return [] if self.tab_owners else self.activity.working

    def _basis(self, owner: int) -> str:
        """A personal queue is ranked again when its owner works, which keeps writes few."""
        if self.tab_owners:
            return fingerprint(self.pool_version, self.activity.by_annotator.get(owner))
        return self._shared_basis

    @cached_property
    def _shared_basis(self) -> str:
        work = [(each.id, each.lead_time, each.trains) for each in self.activity.history]
        return fingerprint(self.pool_version, self.model_version, work)

    def _is_idle(self, owner: int) -> bool:
        return owner != DEFAULT_STREAM and self.activity.is_idle(owner, self.now)

    def _claim(self, owner: int, controls: list[int]) -> Claim:
        people = self._people(owner)
        head, depth = self.activity.queue_sizes(people)
        depth = max(depth, self.least_depth)
        old = self.previous.queues.get(owner, Queue())
        if self.plan != self.previous.plan and not old.idle:
            old = Queue()
        remaining = [task for task in old.tasks if task in self.open_tasks]
        if self._is_idle(owner):  # the tasks worth most go to those who are at work
            kept = remaining if old.idle else []
            return Claim(controls, kept, self._draw_later(), [], IDLE_DEPTH, IDLE_DEPTH)
        untouched = len(remaining) == len(old.tasks) and old.basis == self._basis(owner)
        # The editor fetched the next task at Submit, before this round, so it is served already.
        kept = remaining if untouched else remaining[: len(people)]
        return Claim(controls, kept, self._rank_later(people, kept), remaining, head, depth)

    def _rank_later(self, people: list[int], kept: list[int]) -> Iterator[int]:
        yield from self.ranking(people, kept[: len(people)])

    def _draw_later(self) -> Iterator[int]:
        yield from self.at_random()

    def _home_of_control(self, hold: Hold | None) -> int | None:
        """The queue that holds it already, or else the one that was last served from.

        An abandoned one is in no queue until its hold ends: its owner may have just come back.
        """
        if hold and holds.abandoned(hold, self.activity, self.now):
            return None
        owner = hold.owner if hold else self._last_served_from()
        return owner if owner in self.tab_owners else DEFAULT_STREAM

    def _last_served_from(self) -> int:
        if not self.activity.history:
            return DEFAULT_STREAM
        latest = self.activity.history[-1]
        for owner, queue in self.previous.queues.items():
            if latest.task_id in queue.tasks:
                return owner
        hold = self.previous.holds.get(latest.task_id)
        return hold.owner if hold else latest.annotator
