"""The next queues, given a way to rank the open tasks for any group of annotators."""

from array import array
from collections.abc import Callable, Collection, Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from labelthrift.core.hashing import fingerprint
from labelthrift.engine.queues import holds
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.draft import Claim, draft
from labelthrift.engine.queues.sharing import IN_USE_SECONDS, share_out
from labelthrift.engine.queues.state import DEFAULT_STREAM, SPARE, Hold, Queue, RoundState

# Given the people whose time counts and the tasks that they have in hand: task ids, best first.
Ranking = Callable[[list[int], list[int]], Iterator[int]]
# An absent person's queue has this many tasks. The spare queue follows it.
IDLE_DEPTH = 8


@dataclass(frozen=True)
class Planner:
    previous: RoundState
    activity: Activity
    open_tasks: Set[int]
    ranking: Ranking
    at_random: Callable[[], Iterator[int]]
    tab_owners: Collection[int]  # in shared mode, only leads
    plan: str
    pool_version: str
    model_version: str
    now: float
    least_depth: int = 0
    present: Collection[int] = ()  # owners who may have their first task open

    def queues(self, controls: list[int]) -> tuple[dict[int, Queue], dict[int, Hold]]:
        held = holds.renew(self.previous, self.open_tasks, self.activity, self.now)
        queues = self._draft(controls, held)
        return self._shared_out(queues, held) if self.tab_owners else (queues, held)

    def _shared_out(
        self, drafted: dict[int, Queue], held: dict[int, Hold]
    ) -> tuple[dict[int, Queue], dict[int, Hold]]:
        """Even out the queues and add the spare one. A moved task is held for its new owner."""
        before = {task: owner for owner, queue in drafted.items() for task in queue.tasks}
        spare = [task for task in self._remaining(SPARE) if task not in before]
        before |= dict.fromkeys(spare, SPARE)
        tasks = {owner: list(queue.tasks) for owner, queue in drafted.items()} | {SPARE: spare}
        in_use = [it for it, queue in drafted.items() if self.now - queue.used_at < IN_USE_SECONDS]
        unheld = (it for it in self._draw_later() if it not in before and it not in held)
        share_out(
            tasks, in_use, self.present, unheld, (it for it in list(held) if it not in before)
        )
        moved = {
            task: Hold(owner, self.now, self.now, place)
            for owner, own in tasks.items()
            for place, task in enumerate(own)
            if task in held and before.get(task) != owner
        }
        queues = drafted | {SPARE: Queue(idle=True)}
        return {it: replace(queues[it], tasks=(*own,)) for it, own in tasks.items()}, held | moved

    def _remaining(self, owner: int) -> list[int]:
        old = self.previous.queues.get(owner, Queue())
        return [task for task in old.tasks if task in self.open_tasks]

    @cached_property
    def _in_spare(self) -> list[int]:
        """The people who are at work, and whose own queue has run out."""
        return [
            owner
            for owner in self.tab_owners
            if owner in self.previous.queues
            and not self._remaining(owner)
            and self.now - self.activity.last_submitted.get(owner, -inf) < IN_USE_SECONDS
        ]

    def _used_at(self, owner: int) -> float:
        old = self.previous.queues.get(owner, Queue())
        if not self.activity.finished.isdisjoint(old.tasks):
            return self.now
        return self.activity.last_submitted[owner] if owner in self._in_spare else old.used_at

    def _draft(self, controls: list[int], held: dict[int, Hold]) -> dict[int, Queue]:
        # Ignore the holds if there are no tabs, because the default stream honours locks.
        held = held if self.tab_owners else {}
        homes = {task: self._home_of_control(held.get(task)) for task in controls}
        claims = {
            owner: self._claim(owner, [task for task in controls if homes[task] == owner])
            for owner in (*self.tab_owners, DEFAULT_STREAM)
        }
        spare = self._remaining(SPARE) if self.tab_owners else []
        owners = {task: hold.owner for task, hold in held.items()} | dict.fromkeys(spare, SPARE)
        for task, owner in zip(spare, self._in_spare, strict=False):  # they have it open
            owners[task], claims[owner] = owner, replace(claims[owner], kept=[task])
        drafted = draft(claims, owners | homes)
        return {
            owner: Queue(
                tuple(drafted[owner]),
                len(claim.controls) + claim.head,
                self._basis(owner),
                self._is_idle(owner),
                self._used_at(owner),
            )
            for owner, claim in claims.items()
        }

    def _people(self, owner: int) -> list[int]:
        """Whose time prices a queue. The default stream serves those who have no tab."""
        if owner != DEFAULT_STREAM:
            return [owner]
        return [each for each in self.activity.working if each not in self.tab_owners]

    def _basis(self, owner: int) -> str:
        """A personal queue is ranked again when its owner works, which keeps writes few."""
        if self.tab_owners and (owner != DEFAULT_STREAM or not self._people(owner)):
            return fingerprint(self.pool_version, self.activity.by_annotator.get(owner))
        return self._shared_basis

    @cached_property
    def _shared_basis(self) -> str:
        history = self.activity.history
        work = array(
            "d", [it for each in history for it in (each.id, each.seconds or 0, each.trains)]
        )
        return fingerprint(self.pool_version, self.model_version, work.tobytes())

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
