"""Who has done what, and how fast they go."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from math import ceil, inf
from statistics import median

from labelthrift.core.values import Judgement

# Somebody is "working now" if they submitted this close to the project's latest submission.
WORKING_SECONDS = 30 * 60
IDLE_SECONDS = 4 * 3600
PACE_FROM_LAST = 20
# The head of a queue holds this many seconds of work, which lasts through a normal round.
HEAD_SECONDS = 10
# It has at least this many tasks, and at most that many, since each is a request to write.
LEAST_HEAD = 4
MOST_HEAD = 40
# The whole queue holds this many seconds of work, which lasts through a very slow round.
DEPTH_SECONDS = 180
# It has at least this many tasks, and at most that many.
LEAST_DEPTH = 40
MOST_DEPTH = 500


class Activity:
    def __init__(
        self, annotations: Sequence[Judgement], joined_after: int, withheld: Iterable[int] = ()
    ) -> None:
        """Index the annotations by person and by task.

        `joined_after` is the highest annotation id when ordering began. The `withheld` tasks are
        never served, so they count as finished.
        """
        self.joined_after = joined_after
        self.history = sorted(annotations, key=lambda annotation: annotation.id)
        self.by_annotator: dict[int, list[Judgement]] = defaultdict(list)
        self.first_labelled: dict[int, int] = {}  # task to annotation id, in the order of work
        # Label Studio serves no task to somebody who has labelled or skipped it.
        self.seen_by: dict[int, set[int]] = {}
        for annotation in self.history:
            self.seen_by.setdefault(annotation.task_id, set()).add(annotation.annotator)
            self.by_annotator[annotation.annotator].append(annotation)
            if not annotation.skipped:
                self.first_labelled.setdefault(annotation.task_id, annotation.id)
        self.withheld = {*withheld}
        self.finished = self.withheld.union(self.seen_by)
        self.work = {task for task, first in self.first_labelled.items() if first > joined_after}
        self.last_submitted = {
            annotator: of_person[-1].submitted_at
            for annotator, of_person in self.by_annotator.items()
        }
        latest = max(self.last_submitted.values(), default=0.0)
        self.working = sorted(
            annotator
            for annotator, of_person in self.by_annotator.items()
            if of_person[-1].id > joined_after
            and latest - of_person[-1].submitted_at <= WORKING_SECONDS
        )

    def people_who_saw(self, task: int) -> frozenset[int]:
        return frozenset(self.seen_by.get(task, ()))

    def is_idle(self, annotator: int, now: float) -> bool:
        """Whether somebody has submitted nothing for hours, or nothing at all."""
        return now - self.last_submitted.get(annotator, -inf) > IDLE_SECONDS

    def current_batch(self, size: int) -> list[int]:
        """The tasks labelled since their number last reached a multiple of `size`."""
        labelled = list(self.first_labelled)
        return labelled[len(labelled) // size * size :]

    def queue_sizes(self, annotators: Collection[int]) -> tuple[int, int]:
        """The head and the depth of a queue that these people share."""
        per_second = sum(map(self._tasks_per_second, annotators))
        return (
            len(annotators) + min(max(ceil(per_second * HEAD_SECONDS), LEAST_HEAD), MOST_HEAD),
            len(annotators) + min(max(ceil(per_second * DEPTH_SECONDS), LEAST_DEPTH), MOST_DEPTH),
        )

    def _tasks_per_second(self, annotator: int) -> float:
        """Give somebody's recent pace, which is at most 1. It is 0 while no time is known."""
        recent = self.by_annotator[annotator][-PACE_FROM_LAST:]
        times = [judgement.seconds for judgement in recent if judgement.seconds]
        return 1 / max(median(times), 1.0) if times else 0.0
