"""Which labelled tasks wait for somebody else to label them."""

import numpy as np

from labelthrift.labels.decisions import NO_REVIEW
from labelthrift.labels.resolve import Reason, Resolved, resolve
from labelthrift.live.state import ProjectState


def tasks_to_redo(state: ProjectState, overlap: int) -> tuple[int, ...]:
    """List the tasks whose work the manager has named for a redo, the likeliest errors first."""
    decisions = state.decisions
    if not (decisions.redo.clauses or decisions.reviews):
        return ()
    table = resolve(state.annotations)

    def waits(resolved: Resolved) -> bool:
        """Whether a redo of this task was asked for, by the option or in a review, and is owed."""
        review = decisions.reviews.get(resolved.counting.task_id, NO_REVIEW)
        if resolved.reason > Reason.TO_REDO:
            return False
        # The option has a task redone once, or a period with an open end would name each redo in
        # its turn. Work that trains nothing has redone nothing.
        first, *later = resolved.submitted
        people = {first.owner, *(work.owner for work in later if work.trains)}
        is_named = resolved.counting in decisions.redo and len(people) <= overlap
        return is_named or resolved.counting.id <= (review.redo_after or 0)

    ids = np.array([task for task in state.annotated & table.keys() if waits(table[task])], int)
    waiting = np.sort(ids[~state.settings.test_tasks.hold(ids)]).tolist()
    return tuple(
        sorted(waiting, key=lambda task: decisions.sureness.get(table[task].counting.id, 1))
    )


def note_doubted(state: ProjectState, waiting: list[int]) -> None:
    """Record which work waits to be redone or mended, so that the later work takes its place."""
    before = {task: review.doubted for task, review in state.decisions.reviews.items()}
    concerned = {*before, *waiting}
    table = resolve(work for work in state.annotations if work.task_id in concerned)
    # A task that has had no work since it was doubted loses the mark, unless it still waits.
    called_off = [
        task
        for task in before.keys() & table.keys()
        if table[task].submitted[-1].id <= (before[task] or 0)
    ]
    doubted = dict.fromkeys(called_off) | {task: table[task].submitted[-1].id for task in waiting}
    state.store.reviews.change(
        {task: {"doubted": last} for task, last in doubted.items() if last != before.get(task)}
    )
