"""Which of the team's disagreements are open, and which a manager has settled."""

from dataclasses import dataclass

from labelthrift.evaluation.records import Measurement
from labelthrift.labels.resolve import Reason, Resolved
from labelthrift.store.label_table import label_table
from labelthrift.store.projects import ProjectStore


@dataclass(frozen=True)
class Disagreements:
    open: list[Resolved]  # the latest ones
    count: int  # of all that are open
    settled: list[Resolved]


def disagreements_of(store: ProjectStore, figures: Measurement) -> Disagreements:
    """Resolve the measured disagreements and the manager's choices as they are now."""
    reviews = store.reviews.by_task()
    ever_chosen = [task for task, review in reviews.items() if review.chosen_submitted_at]
    listed = [disagreement.task for disagreement in figures.disagreements]
    table = label_table(store, [*ever_chosen, *listed])
    rows = [table[task] for task in dict.fromkeys([*ever_chosen, *listed]) if task in table]
    still_open = [row for row in rows if row.reason is Reason.DISPUTED]
    settled = [row for row in rows if row.reason is Reason.MANAGER and len(row.submitted) > 1]
    unlisted = figures.disputed_tasks - len(listed)
    return Disagreements(still_open, unlisted + len(still_open), settled)
