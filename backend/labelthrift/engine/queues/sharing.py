"""When tasks run short, move them from the queues that nobody uses to those that somebody does."""

from collections.abc import Collection, Iterator

from labelthrift.engine.queues.activity import LEAST_HEAD
from labelthrift.engine.queues.state import DEFAULT_STREAM, SPARE

# A queue is in use for this long after a task of it was finished.
IN_USE_SECONDS = 600
# A queue in use is filled up to this many tasks from the others, and the spare one to that many.
ENOUGH_IN_USE = 12
ENOUGH_SPARE = 24


def share_out(
    queues: dict[int, list[int]],
    in_use: Collection[int],
    present: Collection[int],
    unheld: Iterator[int],
    held: Iterator[int],
) -> None:
    """Changes `queues`. The iterators have the tasks that are in none of them.

    Tasks are taken from the back of a queue. The front one may be open in an editor, so it goes
    last, and never from a queue that is in use or whose owner is `present`.
    """

    def top_up(taker: int, is_urgent: bool) -> None:
        task = next(unheld, None)
        task = next(held, None) if task is None and (is_urgent or taker != SPARE) else task
        if task is None and (giver := giver_for(taker, is_urgent)) is not None:
            task = queues[giver].pop()
        if task is not None:
            queues[taker].append(task)

    def giver_for(taker: int, is_urgent: bool) -> int | None:
        sizes = {owner: len(queue) for owner, queue in queues.items() if owner != taker}
        unused = {owner: size for owner, size in sizes.items() if owner not in in_use}
        # With its reserve gone, the default stream would go on into the personal queues.
        kept = {DEFAULT_STREAM: LEAST_HEAD}
        fairly = len(queues[taker]) + 1 if taker != SPARE else 2 * ENOUGH_IN_USE
        for able in (
            [owner for owner in unused if owner != SPARE and sizes[owner] > kept.get(owner, 1)],
            [owner for owner in sizes if owner in (*in_use, SPARE) and sizes[owner] > fairly],
            [owner for owner in unused if is_urgent and sizes[owner] > (owner in present)],
        ):
            if able:
                return max(able, key=sizes.__getitem__)
        return None

    for size in range(ENOUGH_IN_USE):
        for owner in in_use:
            if len(queues[owner]) <= size:
                top_up(owner, is_urgent=size < LEAST_HEAD)
    for size in range(len(queues[SPARE]), ENOUGH_SPARE):
        top_up(SPARE, is_urgent=size == 0)
