"""Which tasks may be open in somebody's editor.

A tab ignores Label Studio's locks and the API does not list them. So a task that has been near the
head of one queue is kept out of the others until its owner has surely moved on.
"""

from collections.abc import Callable, Mapping, Sequence

from labelthrift.selection.activity import IDLE_SECONDS, Activity
from labelthrift.training.state import DEFAULT_STREAM, Hold, Queue, RoundState

# Label Studio's own lock on an open task lasts this long.
LONGEST_HOLD = 24 * 3600
# A queue goes on being served for a moment after the round that replaces it has begun.
PUBLISHING_GRACE = 120
DEFAULT_STREAM_HOLD = 3600
# Held beyond the head: in a tab, what a fast owner reaches during a slow round; in the default
# stream, what is open for people whom we do not know of yet because they have submitted nothing.
TAB_HEADS_HELD = 3
UNSEEN_PEOPLE = 20


def renew(
    state: RoundState,
    waiting: Mapping[int, Sequence[int]],
    may_serve: Callable[[int, int], bool],
    activity: Activity,
    now: float,
) -> dict[int, Hold]:
    """Keep the holds that are still needed, and hold the front of what is `waiting` in each queue.

    `may_serve` says whether Label Studio would still serve a task from some owner's queue.
    """
    holds = {
        task: hold
        for task, hold in state.holds.items()
        if may_serve(task, hold.owner) and _still_needed(hold, activity, now)
    }
    for owner, queue in state.queues.items():
        for place, task in enumerate(waiting[owner][: reach(owner, queue)]):
            earlier = holds.get(task)
            if earlier is None or earlier.owner != owner:
                earlier = Hold(owner, state.ranked_at, now, place)
            holds[task] = Hold(owner, earlier.since, now, min(place, earlier.place))
    return holds


def reach(owner: int, queue: Queue) -> int:
    """How many tasks at the front of a queue may be open."""
    return queue.head + UNSEEN_PEOPLE if owner == DEFAULT_STREAM else queue.head * TAB_HEADS_HELD


def abandoned(hold: Hold, activity: Activity, now: float) -> bool:
    """Whether a held task has waited for hours in which its owner submitted nothing."""
    if hold.owner == DEFAULT_STREAM:
        return now - hold.since > LONGEST_HOLD
    return now - max(hold.since, activity.last_submitted.get(hold.owner, 0.0)) > IDLE_SECONDS


def _still_needed(hold: Hold, activity: Activity, now: float) -> bool:
    """Whether the held task may still be open in an editor, as far as the Submits show."""
    if now - hold.until > LONGEST_HOLD:
        return False
    served_until = hold.until + PUBLISHING_GRACE
    if hold.owner != DEFAULT_STREAM:
        return activity.last_submitted.get(hold.owner, 0.0) <= served_until
    # Anybody may have it. An editor fetches its next task at a Submit, or when it is opened.
    return now - hold.until <= DEFAULT_STREAM_HOLD or any(
        hold.since <= submitted <= served_until for submitted in activity.last_submitted.values()
    )
