"""Notice work that no queue served, as when a bookmark gives tasks in the order of their ids."""

from collections.abc import Sequence
from dataclasses import replace

from labelthrift.core.values import Annotation
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.holds import reach
from labelthrift.engine.queues.state import RoundState


def noting_outside_work(state: RoundState, annotations: Sequence[Annotation]) -> RoundState:
    """Only a task's first annotation tells: Label Studio serves started tasks by its own rules."""
    latest = max((each.id for each in annotations), default=0)
    if state.seen is None or latest <= state.seen:
        return replace(state, seen=latest)
    activity, seen = Activity(annotations, state.joined_after or 0), state.seen
    new = [each for each in activity.history if each.id > seen]
    started = {each.task_id for each in annotations if each.id <= seen}
    outside, strays = dict.fromkeys(state.outside), dict(state.strays)
    for each in new:
        if each.task_id in started:
            continue
        started.add(each.task_id)
        place = _place(state, each.task_id, len(new))
        if place is not None and place < len(activity.working):
            strays.pop(each.annotator, None)
        # Further back in the head, a task may have been served past others that were open.
        elif place is None or each.annotator in strays:
            outside[each.task_id] = None
            # Nobody is to blame for an import, or for a queue that had run out.
            if not each.ground_truth and not activity.finished.issuperset(state.queued):
                strays[each.annotator] = strays.get(each.annotator, 0) + 1
    return replace(state, seen=latest, outside=tuple(outside), strays=strays)


def _place(state: RoundState, task: int, done_since: int) -> int | None:
    """The nearest that it can have been to the front of a queue. None if it was far from any."""
    places = [state.holds[task].place] if task in state.holds else []
    for owner, queue in state.queues.items():
        if task in queue.tasks[: done_since + reach(owner, queue)]:
            places.append(queue.tasks.index(task) - done_since)
    return min(places, default=None)
