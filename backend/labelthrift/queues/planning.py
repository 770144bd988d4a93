"""The next queues, given a way to rank the open tasks for any group of annotators."""

from collections.abc import Callable, Collection, Iterator, Set
from dataclasses import dataclass

from labelthrift.hashing import fingerprint
from labelthrift.queues import holds
from labelthrift.queues.activity import Activity
from labelthrift.queues.drafting import Claim, draft
from labelthrift.queues.state import DEFAULT_STREAM, Hold, Queue, RoundState

# Given the people whose time counts and the tasks that they have in hand: task ids, best first.
Ranking = Callable[[list[int], list[int]], list[int]]


@dataclass(frozen=True)
class Planner:
    previous: RoundState
    activity: Activity
    open_tasks: Set[int]
    ranking: Ranking
    tab_owners: Collection[int]  # empty in shared mode
    plan: str
    pool_version: str
    now: float

    def queues(self, controls: list[int]) -> tuple[dict[int, Queue], dict[int, Hold]]:
        held = holds.renew(self.previous, self.open_tasks, self.activity, self.now)
        homes = {task: self._home_of_control(held.get(task)) for task in controls}
        claims = {
            owner: self._claim(owner, [task for task in controls if homes[task] == owner])
            for owner in (*self.tab_owners, DEFAULT_STREAM)
        }
        # The default stream honours locks, so with no tabs any task is safe in it.
        held_by = {task: hold.owner for task, hold in held.items()} if self.tab_owners else {}
        drafted = draft(claims, held_by)
        queues = {
            owner: Queue(
                tuple(drafted[owner]), len(claim.controls) + claim.head, self._basis(owner)
            )
            for owner, claim in claims.items()
        }
        return queues, held

    def _people(self, owner: int) -> list[int]:
        """Whose time prices a queue. The reserve of personal mode serves newcomers: nobody's."""
        if owner != DEFAULT_STREAM:
            return [owner]
        return [] if self.tab_owners else self.activity.working

    def _basis(self, owner: int) -> str:
        """A personal queue is ranked again when its owner works, which keeps writes few."""
        work = self.activity.by_annotator.get(owner) if self.tab_owners else self.activity.history
        return fingerprint(self.pool_version, work)

    def _claim(self, owner: int, controls: list[int]) -> Claim:
        people = self._people(owner)
        head, depth = self.activity.queue_sizes(people)
        old = (
            self.previous.queues.get(owner, Queue()) if self.plan == self.previous.plan else Queue()
        )
        remaining = [task for task in old.tasks if task in self.open_tasks]
        untouched = len(remaining) == len(old.tasks) and old.basis == self._basis(owner)
        # The editor fetched the next task at Submit, before this round, so it is served already.
        kept = remaining if untouched else remaining[: len(people)]
        return Claim(controls, kept, self._rank_later(people, kept), remaining, head, depth)

    def _rank_later(self, people: list[int], kept: list[int]) -> Iterator[int]:
        yield from self.ranking(people, kept[: len(people)])

    def _home_of_control(self, hold: Hold | None) -> int:
        """The queue that holds it already, or else the one that was last served from."""
        if hold and not holds.abandoned(hold, self.activity, self.now):
            owner = hold.owner
        elif self.activity.history:
            latest = self.activity.history[-1]
            served_from = (
                owner
                for owner, queue in self.previous.queues.items()
                if latest.task_id in queue.tasks
            )
            earlier = self.previous.holds.get(latest.task_id)
            owner = next(served_from, earlier.owner if earlier else latest.annotator)
        else:
            owner = DEFAULT_STREAM
        return owner if owner in self.tab_owners else DEFAULT_STREAM
