"""The control sample: the labelled prefix of one fixed random order of all tasks."""

from math import ceil

from labelthrift.core.hashing import HashArray, salted
from labelthrift.core.values import IntArray
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.state import Control

# At most this many controls wait in the queues, so a raised share is caught up with gradually.
MOST_PENDING = 20


def lots(task_ids: IntArray, seed: int) -> HashArray:
    """One random order. A place depends on the seed and the id alone, so new tasks keep it."""
    return salted(task_ids, f"controls {seed}")


def control_order(task_ids: IntArray, seed: int) -> list[int]:
    order: list[int] = task_ids[lots(task_ids, seed).argsort()].tolist()
    return order


def draw(
    order: list[int], drawn: dict[int, Control], activity: Activity, share: float, now: float
) -> tuple[dict[int, Control], list[int]]:
    """Extend the prefix until it has its share of the work. Returns it, and its unserved tasks."""
    controls = dict(drawn)
    pending = [task for task in order if task in drawn and task not in activity.finished]
    done = len(activity.work & drawn.keys())
    due = ceil(round(share * (len(activity.work) + 1), 9))
    for task in order:
        if done + len(pending) >= due or len(pending) >= MOST_PENDING:
            break
        if task not in controls:
            controls[task] = Control(now, served=task not in activity.finished)
            if controls[task].served:
                pending.append(task)
            done += task in activity.work
    return controls, pending
