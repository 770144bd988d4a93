"""Owners take tasks in turns, each from their own ranking, into queues that share no task."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """What one owner asks of a draft."""

    controls: list[int]
    kept: list[int]  # stay at the front whatever the ranking says
    ranking: Iterator[int]  # best first; read only as far as needed
    tail: list[int]  # the old queue, which follows the head because rewriting it is slow
    head: int
    depth: int


def draft(claims: Mapping[int, Claim], held_by: Mapping[int, int | None]) -> dict[int, list[int]]:
    """Each queue has an exact head, and between `depth` and twice `depth` tasks in all.

    A task in `held_by` goes only to that owner, or to nobody.
    """
    queues = {owner: list(claim.controls) for owner, claim in claims.items()}
    taken = {task for queue in queues.values() for task in queue}

    def take_in_turns(sources: Mapping[int, Iterable[int]], sizes: Mapping[int, int]) -> None:
        waiting = {owner: iter(source) for owner, source in sources.items()}
        while waiting:
            for owner, source in list(waiting.items()):
                free = (
                    task
                    for task in source
                    if task not in taken and held_by.get(task, owner) == owner
                )
                task = next(free, None) if len(queues[owner]) < sizes[owner] else None
                if task is None:
                    del waiting[owner]
                else:
                    queues[owner].append(task)
                    taken.add(task)

    heads = {owner: len(claim.controls) + claim.head for owner, claim in claims.items()}
    take_in_turns({owner: claim.kept for owner, claim in claims.items()}, heads)
    take_in_turns({owner: claim.ranking for owner, claim in claims.items()}, heads)
    take_in_turns(
        {owner: claim.tail for owner, claim in claims.items()},
        {owner: 2 * claim.depth for owner, claim in claims.items()},
    )
    shallow = {owner: claim for owner, claim in claims.items() if len(queues[owner]) < claim.depth}
    take_in_turns(
        {owner: claim.ranking for owner, claim in shallow.items()},
        {owner: claim.depth * 3 // 2 for owner, claim in shallow.items()},
    )
    return queues
