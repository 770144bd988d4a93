"""Choose the checks: the tasks that are served again although somebody has worked on them.

Each check has a reason. A lead's checks are the whole of the lead's queue. The others are for any
colleague, and the planner puts them at the front of a queue, behind the controls.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Container
from itertools import chain

import numpy as np

from labelthrift.selection.activity import Activity
from labelthrift.selection.controls import control_order
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import CheckReason, Queue, RoundState

# A lead's queue has this many of the team's tasks. Each one is reopened in Label Studio.
FOR_A_LEAD = 6
# One in this many sentences is a control, so that a quarter of an hour gives an F1. Among documents
# the controls' share is larger.
TASKS_PER_CONTROL = 4
# At most so many checks that the same people have seen wait in the queues at a time. With one limit
# for all, the tasks that somebody cannot take would keep out those that they can.
MOST_WAITING = 24


def for_colleagues(activity: Activity, settings: RoundSettings) -> dict[int, CheckReason]:
    """List the checks that anybody may take who has not seen the task, in the order of serving."""
    wanted = dict.fromkeys(settings.audit, CheckReason.AUDIT)
    for task in settings.redo:
        wanted.setdefault(task, CheckReason.REDO)
    for task in activity.seen_by:
        if task in settings.unfinished and task not in activity.withheld:
            wanted.setdefault(task, CheckReason.UNFINISHED)
    # These wait only while somebody is at work who could take them, and nobody else has.
    colleagues = {*activity.working} - {*settings.leads}
    for reason, tasks in (
        (CheckReason.SPOT, settings.spot_checks),
        (CheckReason.MEND, settings.mends),
    ):
        for task in tasks:
            seen_by = activity.people_who_saw(task)
            is_open = task in activity.first_labelled and task not in activity.withheld
            if is_open and len(seen_by) == 1 and colleagues - seen_by:
                wanted.setdefault(task, reason)

    # Limit the checks that wait for the same people. A lead's audit is in their own queue.
    checks = {}
    waiting = Counter[frozenset[int]]()
    for task, reason in wanted.items():
        people = activity.people_who_saw(task)
        if reason is CheckReason.AUDIT and settings.has_lead:
            continue
        waiting[people] += 1
        if waiting[people] <= MOST_WAITING:
            checks[task] = reason
    return checks


def for_leads(
    activity: Activity,
    settings: RoundSettings,
    state: RoundState,
    taken: Container[int],
    task_worth: float,
) -> dict[int, Queue]:
    """Fill each lead's queue with an audit's tasks, or else with the team's that are not `taken`.

    The team's come at random. Choosing them by the model's doubt taught it no more.
    """
    submitted = [work for work in activity.history if not work.skipped]
    checked = {work.task_id for work in submitted if work.by_lead}
    free = {work.task_id for work in submitted if work.trains and work.task_id not in taken}
    free -= checked.union(settings.unfinished, settings.audit)
    at_work = [lead for lead in settings.leads if lead in activity.working]
    audit_parts = defaultdict(list)
    for task in settings.audit:
        able = [lead for lead in settings.leads if lead not in activity.people_who_saw(task)]
        # Those who are at work share the audit by the tasks' ids.
        if able := [lead for lead in able if lead in at_work] or able:
            audit_parts[able[task % len(able)]].append(task)
    queues = {}
    for lead in settings.leads:
        tasks = audit_parts[lead][:MOST_WAITING]
        if not (tasks or settings.is_frozen):
            unseen = {task for task in free if lead not in activity.seen_by[task]}
            tasks = [task for task in state.queues.get(lead, Queue()).tasks if task in unseen]
            _top_up(tasks, unseen, checked, state.controls, settings, task_worth)
        queues[lead] = Queue(tuple(tasks), len(tasks))
        free.difference_update(tasks)
    return queues


def _top_up(
    queue: list[int],
    free: set[int],
    checked: set[int],
    controls: Collection[int],
    settings: RoundSettings,
    task_worth: float,
) -> None:
    """Add `free` tasks to a lead's queue, so that controls keep their share of the work."""
    # They come in the controls' own order, so that those which a lead has done are a sample.
    waiting = control_order(np.array([*free.difference(queue)], dtype=np.int64), settings.seed)
    next_controls = (task for task in waiting if task in controls)
    others = (task for task in waiting if task not in controls)
    while len(queue) < max(FOR_A_LEAD, settings.least_depth):
        work = checked.union(queue)
        is_due = len(work.intersection(controls)) * TASKS_PER_CONTROL <= len(work) * task_worth
        task = next(chain(next_controls, others) if is_due else chain(others, next_controls), None)
        if task is None:
            break
        queue.append(task)
