"""Which labelled tasks the manager wants somebody else to label."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Judgement
from labelthrift.service.live.state import ProjectState
from labelthrift.service.store.reviews import Reviews


def tasks_to_redo(
    state: ProjectState, overlap: int, unread_ids: Collection[int]
) -> tuple[int, ...]:
    """The likeliest errors come first.

    A task is redone once. So it is left alone if more people have labelled it than the project asks
    for, or if a lead or the manager has said what is right. A test task is in no queue.
    """
    asked = {task: each.redo_after for task, each in state.reviews.items() if each.redo_after}
    whose, leads = (WorkFilter.parse(it) for it in (state.options.redo, state.options.lead))
    if not (asked or whose.clauses):
        return ()
    untrained = WorkFilter.parse(state.options.no_training_from)
    by_task: dict[int, list[Judgement]] = defaultdict(list)
    for each in (it for it in state.annotations if not it.skipped):
        if not (by_task[each.task_id] and (each.id in unread_ids or each in untrained)):
            by_task[each.task_id].append(each)  # work that trains nothing has redone nothing
    ids = np.fromiter(by_task, np.int64)
    tests = set(ids[state.settings.test_tasks.hold(ids)].tolist())
    wanted = [
        task
        for task, own in by_task.items()
        if task in state.annotated and task not in tests
        if own[-1].id <= asked.get(task, 0)
        or (all(it in whose for it in own) and len({it.annotator for it in own}) <= overlap)
        if not any(it in leads or it.confirmed for it in own)
    ]
    sure = state.store.history.measurement().sureness if wanted else {}
    return tuple(sorted(wanted, key=lambda task: max(sure.get(it.id, 1) for it in by_task[task])))


def note_doubted(state: ProjectState, task_ids: Collection[int]) -> None:
    """An import marks its labels as ground truth, which must not overrule their second opinion."""
    doubted = {
        each.task_id: each.id
        for each in (state.annotations if task_ids else ())
        if each.ground_truth and each.task_id in task_ids
    }
    known = {task for task, review in state.reviews.items() if review.doubted}
    for task in doubted.keys() - known:
        Reviews(state.store.database, state.store.id).doubt(task, doubted[task])
