"""Serve labelled tasks again: to a lead, who checks the team, and to anybody, to be redone.

They stand at the front of the queues, behind the controls. The planner knows nothing of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, takewhile

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.values import FloatArray, IntArray, Judgement
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.controls import control_order
from labelthrift.engine.queues.state import DEFAULT_STREAM, SPARE, Queue, RoundState
from labelthrift.engine.settings import Learned, RoundSettings

# A lead's queue has this many of the team's tasks. Each one is reopened in Label Studio, and more
# would only be chosen by an older model.
FOR_A_LEAD = 6
# One in this many of them is a control, so that a quarter of an hour gives an F1.
TASKS_PER_CONTROL = 4
# The others are chosen among so many of the team's latest tasks.
MOST_CANDIDATES = 2000
# A task without doubt still has this worth per second, since all may share a mistake.
LEAST_WORTH = 1e-3
# A queue has at most so many tasks to redo at a time.
MOST_TO_REDO = 24


def without_second_opinions(state: RoundState) -> RoundState:
    queues = {
        owner: replace(
            queue,
            tasks=tuple(task for task in queue.tasks if task not in queue.again),
            head=queue.head - len(queue.again),
            again=(),
        )
        for owner, queue in state.queues.items()
    }
    return replace(state, queues=queues)


class SecondOpinions:
    def __init__(
        self,
        pool: Pool,
        annotations: Sequence[Judgement],
        learned: Learned,
        settings: RoundSettings,
        state: RoundState,
        doubts: Callable[[IntArray], tuple[FloatArray, FloatArray]],
    ) -> None:
        """`state` has the queues of the last round, and the controls of this one.

        For labelled rows, `doubts` gives how many answers the models doubt, and the time features.
        """
        self.doubts = doubts
        self.pool, self.annotations, self.learned = pool, annotations, learned
        self.settings, self.state = settings, state

    def added_to(self, queues: Mapping[int, Queue]) -> dict[int, Queue]:
        again: dict[int, list[int]] = {}
        for lead in self.settings.leads:
            again[lead] = self._for_lead(lead, {task for own in again.values() for task in own})
        again |= self._to_redo(queues, {task for own in again.values() for task in own})
        found = dict(queues)
        for owner, own in again.items():
            queue = queues[owner]
            front = len([*takewhile(self.state.controls.__contains__, queue.tasks)])
            tasks = (*queue.tasks[:front], *own, *queue.tasks[front:])
            found[owner] = replace(queue, tasks=tasks, head=queue.head + len(own), again=(*own,))
        return found

    @cached_property
    def _seen_by(self) -> dict[int, set[int]]:
        """Label Studio serves no task to somebody who has labelled or skipped it."""
        people = defaultdict(set)
        for each in self.annotations:
            people[each.task_id].add(each.annotator)
        return people

    def _last(self, owner: int) -> tuple[int, ...]:
        return self.state.queues.get(owner, Queue()).again

    def _for_lead(self, lead: int, taken: set[int]) -> list[int]:
        checked = {it.task_id for it in self.annotations if it.by_lead and not it.skipped}
        teams = {it.task_id for it in self.annotations if it.trains and not it.skipped}
        free = {task for task in teams - checked - taken if lead not in self._seen_by[task]}
        queue, controls = [task for task in self._last(lead) if task in free], self.state.controls
        # They come in the controls' own order, so that those which a lead has done are a sample.
        waiting = np.array([*free.intersection(controls).difference(queue)], dtype=np.int64)
        at_random = iter(control_order(waiting, self.settings.seed))
        chosen = self._ranked(lead, free.difference(controls, queue))
        while len(queue) < max(FOR_A_LEAD, self.settings.least_depth):
            work = checked.union(queue)
            is_due = len(work.intersection(controls)) * TASKS_PER_CONTROL <= len(work)
            task = next(at_random, None) if is_due else None
            if task is None and (task := next(chosen, None)) is None:
                break
            queue.append(task)
        return queue

    def _ranked(self, lead: int, free: set[int]) -> Iterator[int]:
        """Drawn with chances in proportion to the doubt about the team's answers, per second.

        The most doubtful alone would be a skewed sample, and the model follows a lead closely.
        """
        latest = dict.fromkeys(
            it.task_id for it in reversed(self.annotations) if it.task_id in free
        )
        task_ids = np.array(sorted(islice(latest, MOST_CANDIDATES)), dtype=np.int64)
        rows = self.pool.rows(task_ids)
        doubts, features = self.doubts(rows)
        worth = doubts / self.learned.times.seconds(features, [lead]) + LEAST_WORTH
        # Sorting exponential waits by their rates draws without replacement.
        waits = -np.log1p(-(salted(task_ids, f"lead {self.settings.seed}") / 2.0**64 / 1.001))
        yield from task_ids[(waits / worth).argsort()].tolist()

    def _to_redo(self, queues: Mapping[int, Queue], taken: set[int]) -> dict[int, list[int]]:
        """A task stays where it is. A new one goes to the shortest queue of a colleague at work."""
        others = queues.keys() - {DEFAULT_STREAM, SPARE, *self.settings.leads}
        is_usable = {each.annotator: each.trains for each in self.annotations}  # by their latest
        at_work = sorted(it for it in others if not queues[it].idle and is_usable.get(it))
        wanted = dict.fromkeys(task for task in self.settings.redo if task not in taken)
        again = {
            owner: [
                it for it in self._last(owner) if it in wanted and owner not in self._seen_by[it]
            ]
            for owner in at_work
        }
        again[DEFAULT_STREAM], placed = [], {task for own in again.values() for task in own}
        for task in (each for each in wanted if each not in placed):
            able = [owner for owner in at_work if owner not in self._seen_by[task]]
            owner = min(able, key=lambda each: len(again[each]), default=DEFAULT_STREAM)
            if len(again[owner]) < MOST_TO_REDO:
                again[owner].append(task)
        return again
