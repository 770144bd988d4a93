"""What has changed in our copy of a project, and whether it revises work that is learned.

A model, a measurement and a hand-over each record their *basis*: the project's revision and the
kind of model that they were made from. Each is stale once that differs from the project's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from labelthrift.core.values import Judgement
from labelthrift.labelstudio.renames import renamed, renames_between
from labelthrift.labelstudio.results import meaning_of
from labelthrift.store.tables import (
    StoredAnnotation,
    StoredTask,
)

# A task is edited if one of these columns differs.
TASK_CONTENT = attrgetter(
    "text_hash", "hints", "set_aside", "span_problems", "given", "address", "pieces", "is_retired"
)


class Version(NamedTuple):
    revision: int
    tasks: int
    work: int


@dataclass(frozen=True)
class Changes:
    version: Version  # that they lead to
    annotations: dict[int, list[Judgement]]  # all that each of these tasks has now
    is_everything: bool  # no other task has any, and the tasks themselves may be others


@dataclass(frozen=True)
class Before:
    """What our copy held of some tasks before they were read again."""

    tasks: dict[int, StoredTask]
    annotations: list[StoredAnnotation]

    def edited(self, tasks: Iterable[StoredTask]) -> set[int]:
        """Find those of these tasks that are new, or whose content differs from what we held."""
        return {
            task.id
            for task in tasks
            if task.id not in self.tasks or TASK_CONTENT(self.tasks[task.id]) != TASK_CONTENT(task)
        }

    def worked_on(self, annotations: Iterable[StoredAnnotation]) -> set[int]:
        """The tasks of which an annotation has come, gone or changed."""
        content = attrgetter("task_id", "digest")
        return {
            task for task, _ in set(map(content, self.annotations)) ^ set(map(content, annotations))
        }

    def is_revised_by(
        self, tasks: Sequence[StoredTask], annotations: Sequence[StoredAnnotation]
    ) -> bool:
        """Whether these tasks and annotations correct anything that a model may have learned.

        They do if a text or its hints have changed, if a task has lost its labels, or if a task's
        annotations have changed and the old and the new ones do not all say the same.
        """
        for task in tasks:
            old_task = self.tasks.get(task.id, task)
            if old_task.text_hash != task.text_hash or old_task.hints not in (None, task.hints):
                return True
        # Which annotation trains depends on the options and on the manager, so each one counts.
        old = _labels(self.annotations)
        new = _labels(annotations)
        return any(
            not new[task] or len({said for *_, said in old_labels | new[task]}) > 1
            for task, old_labels in old.items()
            if old_labels != new[task]
        )

    def carry_over_to(self, annotations: Iterable[StoredAnnotation]) -> None:
        """Keep what Label Studio forgets: who gave and spent what, and a deleted suggestion."""
        earlier = {(old.id, old.submitted_at): old for old in self.annotations}
        for new in annotations:
            old = earlier.get((new.id, new.submitted_at))
            new.author_seconds = _author_seconds(old, new)
            if old is None:
                continue
            if old.shown is not None:
                new.shown = old.shown
            # A bulk rename changes a result and leaves its date, and is nobody's correction.
            if old.updated_at == new.updated_at or meaning_of(old.result) == meaning_of(new.result):
                # Whoever corrected it stays its editor when somebody else only saves it again.
                new.editor = (new.editor or old.editor) if old.uncorrected is None else old.editor
                new.uncorrected = renamed(old.uncorrected, renames_between(old.result, new.result))
            elif new.editor:
                new.uncorrected = old.result if old.uncorrected is None else old.uncorrected


def _author_seconds(old: StoredAnnotation | None, new: StoredAnnotation) -> float | None:
    """The author's own part of the lead time.

    Update adds to the lead time whoever presses it. A reviewer's part is left out.
    """
    if old is None or old.lead_time is None or new.lead_time is None:
        return None if new.editor else new.lead_time
    if new.lead_time < old.lead_time:  # only a script that corrects it can lower it
        return new.lead_time
    if new.editor or old.author_seconds is None:
        return old.author_seconds
    return new.lead_time - (old.lead_time - old.author_seconds)


def _labels(annotations: Iterable[StoredAnnotation]) -> dict[int, set[tuple[int, bool, str]]]:
    """For each labelled task, what each of its annotations says."""
    by_task = defaultdict(set)
    for row in annotations:
        if not row.skipped:
            by_task[row.task_id].add((row.id, row.ground_truth, "".join(meaning_of(row.result))))
    return by_task
