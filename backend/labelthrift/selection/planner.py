"""The next queues, given a way to rank the open tasks for any group of annotators."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.selection import holds
from labelthrift.selection.activity import Activity
from labelthrift.selection.draft import Claim, draft
from labelthrift.selection.sharing import IN_USE_SECONDS, share_out
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import DEFAULT_STREAM, CheckReason, Hold, Queue, RoundState

# Given the people whose time counts and the tasks that they have in hand: task ids, best first.
# It does no work until its first task is asked for.
Ranking = Callable[[list[int], list[int]], Iterator[int]]
# An absent person's queue has this many tasks.
IDLE_DEPTH = 8


@dataclass(frozen=True)
class Planner:
    previous: RoundState
    activity: Activity
    settings: RoundSettings
    open_tasks: Set[int]  # that nobody has labelled or skipped
    checks: Mapping[int, CheckReason]  # those for any colleague, in the order of serving
    ranking: Ranking
    at_random: Callable[[], Iterator[int]]
    plan: str
    pool_version: str
    model_version: str
    now: float

    def queues(self, controls: list[int]) -> tuple[dict[int, Queue], dict[int, Hold]]:
        """Draft the queues, and even them out. A task that is moved is held for its new owner."""
        drafted = self._draft(controls)
        if not self.settings.tab_owners:
            return drafted, self._held
        drafted_for = {task: owner for owner, queue in drafted.items() for task in queue.tasks}
        tasks = {owner: list(queue.tasks) for owner, queue in drafted.items()}
        unheld = (task for task in self.at_random() if task not in self._held)
        unqueued = (
            task
            for task in chain(unheld, self._held)
            if task not in drafted_for and task not in self._in_hand
        )
        seen_at = self.activity.last_submitted | dict.fromkeys(self.settings.present, self.now)
        share_out(tasks, self._in_use, defaultdict(float, seen_at), unqueued, self._may_move)
        moved = {
            task: Hold(owner, self.now, self.now, place)
            for owner, of_owner in tasks.items()
            for place, task in enumerate(of_owner)
            if task in self._held and drafted_for.get(task) != owner
        }
        queues = {
            owner: replace(drafted[owner], tasks=(*of_owner,)) for owner, of_owner in tasks.items()
        }
        return queues, self._held | moved

    def _may_serve(self, task: int, owner: int) -> bool:
        """Whether Label Studio would still serve this task from this owner's queue."""
        if task in self.checks:
            return owner not in self.activity.people_who_saw(task)
        return task in self.open_tasks

    def _may_take(self, task: int, owner: int) -> bool:
        """Whether a check suits this owner's tab. Work that trains nothing would redo nothing."""
        their_work = self.activity.by_annotator.get(owner)
        is_in_vain = (
            self.checks[task] is CheckReason.REDO and their_work and not their_work[-1].trains
        )
        return owner != DEFAULT_STREAM and self._may_serve(task, owner) and not is_in_vain

    def _may_move(self, task: int, owner: int) -> bool:
        """Whether a task may go to this owner's queue: it suits them, and nobody has it open."""
        is_suitable = task not in self.checks or self._may_take(task, owner)
        return is_suitable and task not in self._in_hand

    @cached_property
    def _waiting(self) -> dict[int, list[int]]:
        """What each of the last queues still serves, or else what its tab serves beyond it."""
        waiting = defaultdict[int, list[int]](list)
        for owner, queue in self.previous.queues.items():
            for tasks in (queue.tasks, self.settings.beyond.get(owner, ())):
                if not waiting[owner]:
                    waiting[owner] = [task for task in tasks if self._may_serve(task, owner)]
        return waiting

    @cached_property
    def _held(self) -> dict[int, Hold]:
        """The tasks that may be open in an editor, each with the queue that it is held for."""
        return holds.renew(self.previous, self._waiting, self._may_serve, self.activity, self.now)

    @cached_property
    def _in_use(self) -> list[int]:
        """The owners of the queues from which a task was finished lately."""
        owners = (*self.settings.tab_owners, DEFAULT_STREAM)
        return [owner for owner in owners if self.now - self._used_at(owner) < IN_USE_SECONDS]

    @cached_property
    def _there(self) -> set[int]:
        """The owners who may have a task open: their queue is in use, or they are present."""
        return {*self._in_use, *self.settings.present}

    @cached_property
    def _in_hand(self) -> set[int]:
        """The tasks that have stood first in the queue of somebody who is there."""
        held = self._held.items()
        return {task for task, hold in held if hold.owner in self._there and hold.place == 0}

    def _used_at(self, owner: int) -> float:
        """When a task of this queue was last finished, or one beyond it after it had run out."""
        old = self.previous.queues.get(owner, Queue())
        has_finished_one = any(
            task in self.activity.seen_by and not self._may_serve(task, owner) for task in old.tasks
        )
        if has_finished_one:
            return self.now
        if owner in self.activity.working and not old.tasks:
            return self.activity.last_submitted[owner]
        return old.used_at

    def _draft(self, controls: list[int]) -> dict[int, Queue]:
        """Give each control and check a queue, and then let the owners draft the other tasks."""
        # Ignore the holds if there are no tabs, because the default stream honours locks.
        held = self._held if self.settings.tab_owners else {}
        homes = {task: self._home_of_control(held.get(task)) for task in controls}
        homes |= self._homes_of_checks()
        claims = {
            owner: self._claim(owner, [task for task, home in homes.items() if home == owner])
            for owner in (*self.settings.tab_owners, DEFAULT_STREAM)
        }
        drafted = draft(claims, {task: hold.owner for task, hold in held.items()} | homes)
        return {
            owner: Queue(
                tuple(drafted[owner]),
                claim.head,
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
        return [
            person for person in self.activity.working if person not in self.settings.tab_owners
        ]

    def _basis(self, owner: int) -> str:
        """Fingerprint what this owner's order is made from, so that an unchanged one is kept.

        A personal queue is ranked again when its owner works, which keeps writes few.
        """
        if self.settings.tab_owners and (owner != DEFAULT_STREAM or not self._people(owner)):
            return fingerprint(self.pool_version, self.activity.by_annotator.get(owner))
        return self._shared_basis

    @cached_property
    def _shared_basis(self) -> str:
        """A fingerprint of the pool, the model and everybody's work."""
        work = [
            (judgement.id, judgement.seconds or 0, judgement.trains)
            for judgement in self.activity.history
        ]
        return fingerprint(self.pool_version, self.model_version, np.array(work).tobytes())

    def _is_idle(self, owner: int) -> bool:
        return owner != DEFAULT_STREAM and self.activity.is_idle(owner, self.now)

    def _claim(self, owner: int, front: list[int]) -> Claim:
        """Say what this owner asks of the draft. `front` are their controls and checks."""
        people = self._people(owner)
        head, depth = self.activity.queue_sizes(people)
        depth = max(depth, self.settings.least_depth) + len(self.checks.keys() & front)
        old = self.previous.queues.get(owner, Queue())
        is_outdated = self.plan != self.previous.plan and not old.idle
        waiting = [] if is_outdated else self._waiting[owner]
        remaining = [task for task in waiting if task in self.open_tasks]
        if self._is_idle(owner):  # the tasks worth most go to those who are at work
            kept = remaining if old.idle else []
            return Claim(front, kept, self.at_random(), [], len(front) + IDLE_DEPTH, IDLE_DEPTH)
        is_untouched = waiting == list(old.tasks) and old.basis == self._basis(owner)
        # The editor fetched the next task at Submit, before this round, so it is served already.
        kept = remaining if is_untouched else remaining[: len(people)]
        ranking = self.ranking(people, kept[: len(people)])
        return Claim(front, kept, ranking, remaining, len(front) + head, depth)

    def _home_of_control(self, hold: Hold | None) -> int | None:
        """Find the queue that holds a control already, or else the one that was last served from.

        An abandoned one is in no queue until its hold ends: its owner may have just come back.
        """
        if hold is None:
            submitted = self.activity.last_submitted
            owners = (DEFAULT_STREAM, *self.settings.tab_owners)
            return max(owners, key=lambda owner: (self._used_at(owner), submitted.get(owner, 0)))
        if holds.abandoned(hold, self.activity, self.now):
            return None
        return hold.owner if hold.owner in self.settings.tab_owners else DEFAULT_STREAM

    def _homes_of_checks(self) -> dict[int, int]:
        """Give each check to the colleague who is likeliest to work soon and has the fewest.

        It stays where it is until its owner has gone idle, since they may have it open. If no tab
        will do, it goes to the default stream.
        """
        homes = {}
        load = Counter[int]()

        def delay(owner: int) -> tuple[int, ...]:
            """Sort first the owner who is likeliest to do a check soon."""
            is_new = owner not in self.activity.last_submitted
            return self._is_idle(owner), owner not in self._there, is_new, load[owner]

        for task in self.checks:
            able = [owner for owner in self.settings.tab_owners if self._may_take(task, owner)]
            holder = self._held[task].owner if task in self._held else None
            if holder in able and (task in self._in_hand or not self._is_idle(holder)):
                able = [holder]
            homes[task] = min(able, key=delay, default=DEFAULT_STREAM)
            load[homes[task]] += 1
        return homes
