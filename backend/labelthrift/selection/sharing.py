"""When tasks run short, move them from the queues that nobody uses to those that somebody does."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice, product

from labelthrift.selection.activity import LEAST_HEAD
from labelthrift.training.state import DEFAULT_STREAM

# A queue is in use for this long after a task of it was finished.
IN_USE_SECONDS = 600
# A queue in use is filled up to this many tasks from the others.
ENOUGH_IN_USE = 12
# Any other queue gets this many, so that its owner can start.
ENOUGH_TO_START = 2


def share_out(
    queues: dict[int, list[int]],
    in_use: Collection[int],
    seen_at: defaultdict[int, float],
    unqueued: Iterator[int],
    may_move: Callable[[int, int], bool],
) -> None:
    """Top up `queues` in place: with `unqueued` tasks, and then from the backs of other queues.

    Where too few tasks are left for everybody to start, they go to whoever was seen last.
    `may_move` says whether a task may leave its queue for that of some owner.
    """

    def kept(giver: int, taker: int) -> int:
        """How many tasks one queue keeps for itself when another asks."""
        size = len(queues[taker])
        # With its reserve gone, the default stream would go on into the personal queues.
        reserve = LEAST_HEAD if giver == DEFAULT_STREAM else 0
        if taker not in in_use:
            if giver in in_use:
                return ENOUGH_IN_USE
            if size == 0 and seen_at[taker] > seen_at[giver]:
                return 0
        elif size < LEAST_HEAD and (giver not in in_use or taker == DEFAULT_STREAM):
            return 0
        return max(size + 1 if giver in in_use else ENOUGH_TO_START, reserve)

    def need(owner: int) -> tuple[float, ...]:
        """Sorts first the queue that can best spare a task."""
        return owner in in_use, -len(queues[owner]), seen_at[owner]

    def take_from_another(taker: int) -> Iterator[int]:
        """Take tasks one at a time from the backs of the queues that can best spare them."""
        for giver in sorted(queues, key=need):
            if giver != taker and len(queues[giver]) > kept(giver, taker):
                for task in reversed(queues[giver]):
                    if may_move(task, taker):
                        queues[giver].remove(task)
                        yield task

    latest_first = sorted(queues, key=seen_at.__getitem__, reverse=True)
    # Each taker gets one task at a time, so that the queues grow evenly.
    for takers, enough in ((in_use, ENOUGH_IN_USE), (latest_first, ENOUGH_TO_START)):
        for size, taker in product(range(enough), takers):
            if len(queues[taker]) <= size:
                queues[taker] += islice(chain(unqueued, take_from_another(taker)), 1)
