"""Which of the team's disagreements are open, and which a manager has settled."""

from dataclasses import dataclass
from itertools import groupby

from labelthrift.engine.measures.records import Measurement
from labelthrift.labelstudio.results import meaning_of
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.reviews import Reviews, is_chosen


@dataclass(frozen=True)
class Disagreements:
    open: list[int]  # the latest tasks. The last measurement may not know of an Undo, and these do.
    count: int  # of all that are open
    settled: list[int]
    overruled: list[int]  # settled, although Label Studio has another answer as its ground truth


def disagreements_of(store: ProjectStore, figures: Measurement) -> Disagreements:
    reviews = Reviews(store.database, store.id).by_task()
    rows = Mirror(store.database, store.id).before(reviews).annotations if reviews else []
    submitted = sorted((each for each in rows if not each.skipped), key=lambda it: it.task_id)
    settled, overruled, undone = [], [], []
    for task, group in groupby(submitted, lambda each: each.task_id):
        own, review = [*group], reviews[task]
        chosen = [it.id for it in own if is_chosen(review, it.id, it.submitted_at)]
        truths = [each.id for each in own if each.ground_truth and each.id != review.doubted]
        if chosen and own[1:]:
            settled.append(task)
            overruled += [task] * (len(truths) == 1 and truths != chosen)
        elif (
            review.is_undone
            and len(truths) != 1
            and len({(*meaning_of(it.result),) for it in own}) > 1
        ):
            undone.append(task)
    listed = [each.task for each in figures.disagreements]
    still_open = [*dict.fromkeys([*undone, *(task for task in listed if task not in settled)])]
    count = figures.disputed_tasks - len(listed) + len(still_open)
    return Disagreements(still_open, count, settled, overruled)
