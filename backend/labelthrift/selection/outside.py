"""Notice work that no queue served, as when a bookmark gives tasks in the order of their ids."""

from dataclasses import replace
from math import inf

from labelthrift.selection.activity import Activity
from labelthrift.selection.holds import reach
from labelthrift.training.state import RoundState

# An editor's lead time fits between its user's submissions. This share of it must, since the two
# are measured by different clocks.
LEAST_SHARE_OF_LEAD_TIME = 0.5


def noting_outside_work(state: RoundState, activity: Activity, last_task: int) -> RoundState:
    """Return the state with the new work that no queue had served, and with who did it.

    Only a task's first annotation tells: Label Studio serves started tasks by its own rules.
    """
    annotations = activity.history
    seen = state.seen
    latest = annotations[-1].id if annotations else 0
    if seen is None or latest <= seen:
        return replace(state, seen=latest, last_task=last_task)
    new = [work for work in annotations if work.id > seen]
    started = {work.task_id for work in annotations if work.id <= seen}
    outside = dict.fromkeys(state.outside)
    strays = dict(state.strays)
    in_editor = _made_in_an_editor(activity, state.last_task)
    for work in new:
        if work.task_id in started:
            continue
        started.add(work.task_id)
        place = _place(state, work.task_id, len(new))
        # A task from the very front shows that its annotator follows the queue again.
        if place is not None and place < len(activity.working):
            strays.pop(work.annotator, None)
        # Further back in the head, a task may have been served past others that were open.
        elif place is None or work.annotator in strays:
            outside[work.task_id] = None
            # Nobody is to blame for an import, or for a queue that had run out.
            own_queue = state.queues.get(work.annotator)
            queued = own_queue.tasks if own_queue else state.queued
            if work.id in in_editor and not activity.finished.issuperset(queued):
                strays[work.annotator] = strays.get(work.annotator, 0) + 1
    return replace(state, seen=latest, last_task=last_task, outside=tuple(outside), strays=strays)


def _made_in_an_editor(activity: Activity, last_task: int) -> set[int]:
    """The ids of the annotations that did not come by an import or a script, as far as one can see.

    Those come with their tasks, or have no lead time, or come faster than their lead times allow.
    """
    in_editor = set()
    for of_person in activity.by_annotator.values():
        last_submitted_at = -inf
        for judgement in of_person:
            waited = judgement.submitted_at - last_submitted_at
            last_submitted_at = judgement.submitted_at
            is_timely = (
                judgement.lead_time and waited >= LEAST_SHARE_OF_LEAD_TIME * judgement.lead_time
            )
            if is_timely and judgement.task_id <= last_task and not judgement.ground_truth:
                in_editor.add(judgement.id)
    return in_editor


def _place(state: RoundState, task: int, done_since: int) -> int | None:
    """Give the nearest that a task can have been to the front of a queue.

    `done_since` tasks were labelled since the queues were made. None if it was far from any front.
    """
    places = [state.holds[task].place] if task in state.holds else []
    for owner, queue in state.queues.items():
        if task in queue.tasks[: done_since + reach(owner, queue)]:
            places.append(queue.tasks.index(task) - done_since)
    return min(places, default=None)
