"""Owners take tasks in turns, each from their own ranking, into queues that share no task."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter


@dataclass(frozen=True)
class Claim:
    """What one owner asks of a draft."""

    front: list[int]  # controls and checks, which go before all else
    kept: list[int]  # stay at the front whatever the ranking says
    ranking: Iterator[int]  # best first; read only as far as needed
    tail: list[int]  # the old queue, which follows the head because rewriting it is slow
    head: int  # how many tasks are in exact order, those in front included
    depth: int


def draft(claims: Mapping[int, Claim], held_by: Mapping[int, int | None]) -> dict[int, list[int]]:
    """Deal the tasks out, so that each queue has an exact head and `depth` to 2 * `depth` tasks.

    A task in `held_by` goes only to that owner, or to nobody.
    """
    queues = {owner: list(claim.front) for owner, claim in claims.items()}
    taken = {task for queue in queues.values() for task in queue}

    def take_in_turns(
        source: Callable[[Claim], Iterable[int]], size: Callable[[Claim], int]
    ) -> None:
        """Let each owner in turn take the next free task of their `source`, up to `size`."""
        waiting = {owner: iter(source(claim)) for owner, claim in claims.items()}
        while waiting:
            for owner, tasks in list(waiting.items()):
                free = (
                    task
                    for task in tasks
                    if task not in taken and held_by.get(task, owner) == owner
                )
                task = next(free, None) if len(queues[owner]) < size(claims[owner]) else None
                if task is None:
                    del waiting[owner]
                else:
                    queues[owner].append(task)
                    taken.add(task)

    take_in_turns(attrgetter("kept"), attrgetter("head"))
    take_in_turns(attrgetter("ranking"), attrgetter("head"))
    take_in_turns(attrgetter("tail"), lambda claim: 2 * claim.depth)
    # Only the queues that are still too shallow go on.
    claims = {owner: claim for owner, claim in claims.items() if len(queues[owner]) < claim.depth}
    take_in_turns(attrgetter("ranking"), lambda claim: claim.depth * 3 // 2)
    return queues
