"""Queues as prediction scores. Label Studio serves the lowest score first.

Scores are counted in whole ticks. Each queue has a band of its own, and the default stream has
the lowest, so that it reaches nobody's personal queue before its own is empty.
"""

from collections.abc import Container, Mapping, Sequence
from itertools import takewhile

TICKS = 10**8
DEFAULT_BAND = 0
PERSONAL_BANDS = range(1, 90)
# After every queue. A prediction that may be open in an editor goes here instead of being deleted.
RETIRED = TICKS


def ticks_of(band: int) -> range:
    """Scores below 0.1 for the default stream, and 0.01 more for each personal band."""
    width = TICKS // 100
    return range(0 if band == DEFAULT_BAND else (band + 9) * width, (band + 10) * width)


def queue_in(inside: range, ticks: Mapping[int, int]) -> tuple[int, ...]:
    """List the tasks whose ticks are in a range, in the order in which they are served."""
    return tuple(sorted((task for task in ticks if ticks[task] in inside), key=ticks.__getitem__))


def assign(
    queue: Sequence[int], band: int, published: Mapping[int, int], waiting: Container[int] = ()
) -> dict[int, int]:
    """Ascending ticks for a queue, of which as many as possible are already published.

    The tasks `waiting` at its front, such as controls, get the lowest tenth of the band. So a new
    head goes in behind them without moving them, which would cost a write for each.
    """
    inside = ticks_of(band)
    front = list(takewhile(waiting.__contains__, queue))
    border = len(inside) // 10
    ticks = _assign_within(inside[:border], front, published)
    return ticks | _assign_within(inside[border:], queue[len(front) :], published)


def _assign_within(
    inside: range, queue: Sequence[int], published: Mapping[int, int]
) -> dict[int, int]:
    """Give ascending ticks from this range, and keep the published ones that are in order.

    Working from the back lets a new head go in front of an old tail without touching it. If the
    range runs out, the whole queue starts again from its middle.
    """
    old = {task: tick for task, tick in published.items() if tick in inside}
    middle = inside[len(inside) // 2]
    # The anchor is the last place in the queue whose task has a tick already.
    anchor = max((place for place, task in enumerate(queue) if task in old), default=None)
    if anchor is None:
        anchor = len(queue)
        tick = min(old.values(), default=middle)
    else:
        tick = old[queue[anchor]]
    ticks = {task: tick + step for step, task in enumerate(queue[anchor:])}
    for task in reversed(queue[:anchor]):
        tick = ticks[task] = min(old.get(task, tick), tick - 1)
    if all(tick in inside for tick in ticks.values()):
        return ticks
    return {task: middle + place for place, task in enumerate(queue)}
