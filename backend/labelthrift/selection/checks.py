"""Choose the checks: the tasks that are served again although somebody has worked on them.

Each check has a reason. A lead's checks are the whole of the lead's queue. The others are for any
colleague, and the planner puts them at the front of a queue, behind the controls.
"""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from labelthrift.core.hashing import drawn_by_weight
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.selection.activity import Activity
from labelthrift.selection.controls import control_order
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import CheckReason, Queue, RoundState

# A lead's queue has this many of the team's tasks. Each one is reopened in Label Studio, and more
# would only be chosen by an older model.
FOR_A_LEAD = 6
# One in this many of them is a control, so that a quarter of an hour gives an F1.
TASKS_PER_CONTROL = 4
# The others are chosen among so many of the team's latest tasks.
MOST_CANDIDATES = 2000
# A task without doubt still has this worth per second, since all may share a mistake.
LEAST_WORTH = 1e-3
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


@dataclass(frozen=True)
class LeadChecks:
    activity: Activity
    settings: RoundSettings
    previous: RoundState
    controls: Collection[int]
    # Given a lead and some labelled tasks: how many answers the models doubt, per second.
    doubt_per_second: Callable[[int, IntArray], FloatArray]

    def queues(self, taken: Container[int]) -> dict[int, Queue]:
        """Fill each lead's queue with finished tasks of the team, apart from those `taken`."""
        submitted = [work for work in self.activity.history if not work.skipped]
        checked = {work.task_id for work in submitted if work.by_lead}
        free = {work.task_id for work in submitted if work.trains and work.task_id not in taken}
        free -= checked | self.settings.unfinished
        free.difference_update(self.settings.audit)
        queues = {}
        leads = self.settings.leads
        auditors = [lead for lead in leads if lead in self.activity.working] or leads
        for lead in leads:
            unseen = {task for task in free if lead not in self.activity.seen_by[task]}
            # An audit's sample comes first. The leads who are at work share it by the tasks' ids.
            own_part = (
                task for task in self.settings.audit if auditors[task % len(auditors)] == lead
            )
            tasks = [*islice(own_part, MOST_WAITING)] or self._filled(lead, unseen, checked)
            queues[lead] = Queue(tuple(tasks), len(tasks))
            free.difference_update(tasks)
        return queues

    def _filled(self, lead: int, free: set[int], checked: set[int]) -> list[int]:
        queue = [task for task in self.previous.queues.get(lead, Queue()).tasks if task in free]
        # They come in the controls' own order, so that those which a lead has done are a sample.
        waiting = np.array([*free.intersection(self.controls).difference(queue)], dtype=np.int64)
        at_random = iter(control_order(waiting, self.settings.seed))
        chosen = self._ranked(lead, free.difference(self.controls, queue))
        while len(queue) < max(FOR_A_LEAD, self.settings.least_depth):
            work = checked.union(queue)
            is_due = len(work.intersection(self.controls)) * TASKS_PER_CONTROL <= len(work)
            task = next(chain(at_random, chosen) if is_due else chain(chosen, at_random), None)
            if task is None:
                break
            queue.append(task)
        return queue

    def _ranked(self, lead: int, free: set[int]) -> Iterator[int]:
        """Draw tasks with chances in proportion to the doubt about the team's answers, per second.

        The most doubtful alone would be a skewed sample, and the model follows a lead closely.
        """
        history = reversed(self.activity.history)
        latest = dict.fromkeys(work.task_id for work in history if work.task_id in free)
        task_ids = np.array(sorted(islice(latest, MOST_CANDIDATES)), dtype=np.int64)
        worth = self.doubt_per_second(lead, task_ids) + LEAST_WORTH
        order = drawn_by_weight(task_ids, worth, f"lead {self.settings.seed}")
        yield from task_ids[order].tolist()
