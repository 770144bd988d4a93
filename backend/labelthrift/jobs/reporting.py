"""A round's outcome in a manager's words."""

from collections import Counter

from labelthrift.formats.task_data import SetAside
from labelthrift.jobs.scores import PERSONAL_BANDS
from labelthrift.options import ProjectOptions, QueueMode
from labelthrift.queues.state import DEFAULT_STREAM, RoundState
from labelthrift.rounds import WARM_UP_TASKS, Learned
from labelthrift.store.records import Phase

OFF_REASON = "The strategy is off, so Label Studio serves tasks by the project's own settings."


def describe(
    options: ProjectOptions, learned: Learned, state: RoundState, usable_tasks: int
) -> tuple[Phase, str]:
    phase: Phase = "ordering" if learned.models else "warming-up"
    if not usable_tasks:
        return phase, "The project has no task with text. Import some, and ordering will begin."
    if not any(queue.tasks for queue in state.queues.values()):
        return phase, "No task is left to order: each has been labelled or skipped."
    if learned.models:
        return phase, (
            f"Tasks are served in {options.strategy} order, from a model trained on "
            f"{learned.labelled_tasks:,} labelled tasks."
        )
    if learned.labelled_tasks < WARM_UP_TASKS:
        return phase, (
            f"Tasks are served in random order until {WARM_UP_TASKS} are labelled "
            f"({learned.labelled_tasks} so far)."
        )
    return phase, "Tasks are served in random order until an annotation marks an entity."


def queue_notes(options: ProjectOptions, overlap: int, state: RoundState) -> list[str]:
    if options.queues is QueueMode.SHARED:
        return []
    if overlap > 1:
        return [
            f"The queue is shared, because the project asks for {overlap} annotations per task "
            "and personal queues give each task to one person."
        ]
    tabs = [queue for owner, queue in state.queues.items() if owner != DEFAULT_STREAM]
    if not all(queue.tasks for queue in tabs):
        return ['Few tasks are left. Anyone whose tab is empty finishes with "Label All Tasks".']
    if len(tabs) == len(PERSONAL_BANDS):
        return [f'All {len(tabs)} personal queues are taken. Anyone else uses "Label All Tasks".']
    return ['A newcomer starts with "Label All Tasks", and gets a tab after their first Submit.']


def data_notes(learned: Learned, set_aside: Counter[SetAside]) -> list[str]:
    counts = [
        *set_aside.items(),
        *learned.repairs.items(),
        ("annotations without a usable lead time, which train the CRF only", learned.untimed),
    ]
    return [f"{what[0].upper()}{what[1:]}: {count:,}." for what, count in counts if count]
