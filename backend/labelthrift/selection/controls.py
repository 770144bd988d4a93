"""The control sample: the labelled prefix of one fixed random order of all tasks.

The model trains on controls too. But the order ignores them, or it would avoid their like and make
them look hard.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence, Set
from itertools import accumulate
from math import ceil

from labelthrift.core.hashing import lots
from labelthrift.core.values import IntArray
from labelthrift.selection.activity import Activity
from labelthrift.training.state import Control

# At most this many controls wait in the queues, so a raised share is caught up with gradually.
MOST_PENDING = 20
# Until there are enough for a score, controls get this many times their share.
EARLY_FACTOR = 3


def control_order(task_ids: IntArray, seed: int) -> list[int]:
    """Put the tasks into the random order in which they become controls."""
    order: list[int] = task_ids[lots(task_ids, seed).argsort()].tolist()
    return order


def draw(
    order: list[int],
    drawn: dict[int, Control],
    activity: Activity,
    share: float,
    needed: int,
    now: float,
    last_task: int,
) -> tuple[dict[int, Control], list[int]]:
    """Draw more controls from the random `order`, until they have their `share` of the work.

    The first `needed` come sooner, for an early score, and a pause then makes up for that. It
    returns all the controls, and those of them that still wait to be served.
    """
    controls = dict(drawn)
    pending = [task for task in order if task in drawn and task not in activity.finished]
    labelled = len(activity.work & drawn.keys())
    tasks = len(activity.work) + 1
    early = min(EARLY_FACTOR * share * tasks, tasks, needed)
    # The rounding keeps a float such as 3.0000000000000004 from asking for one more.
    due = ceil(round(max(share * tasks, early), 9))
    for task in order:
        if labelled + len(pending) >= due or len(pending) >= MOST_PENDING:
            break
        if task not in controls:
            controls[task] = Control(now, task not in activity.finished, last_task)
            if controls[task].served:
                pending.append(task)
            if task in activity.work:
                labelled += 1
    return controls, pending


def sample_of(
    order: Sequence[int], drawn: Mapping[int, Control], scored: Set[int], waiting: Set[int]
) -> tuple[set[int], int]:
    """Find the controls that are a random sample of some tasks, and the highest id of those tasks.

    An import puts new tasks between the controls in the random `order`. Until those are `scored`
    too, the controls stand only for the older tasks. Tasks that are `waiting` may still be scored.
    """
    places = {task: place for place, task in enumerate(order)}
    # After each draw: the highest id that was known to exist, and how far the scored controls go.
    highest_ids = [
        *accumulate((max(task, control.last_task) for task, control in drawn.items()), max)
    ]
    reach = [*accumulate((places[task] if task in scored else 0 for task in drawn), max, initial=0)]
    # These waiting tasks were imported after scored controls that stand behind them in the order.
    passed_over = [
        task
        for place, task in enumerate(order[: reach[-1]])
        if task in waiting and place < reach[bisect_left(highest_ids, task)]
    ]
    last_task = max(
        (last for task, last in zip(drawn, highest_ids, strict=True) if task in scored), default=0
    )
    if not passed_over:
        return {*scored}, last_task
    last_old_task = highest_ids[bisect_left(highest_ids, min(passed_over)) - 1]
    of_old_tasks = {task for task in scored if task <= last_old_task}
    of_all = {task for task in scored if places[task] < places[passed_over[0]]}
    return (of_all, last_task) if len(of_all) > len(of_old_tasks) else (of_old_tasks, last_old_task)
