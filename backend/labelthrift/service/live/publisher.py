"""Make our predictions in Label Studio match the queues, with as few writes as will do."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.predictions import Prediction, StoredPrediction
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.given import is_foreign
from labelthrift.labelstudio.ordering import QUEUE_VERSION
from labelthrift.labelstudio.results import content_of
from labelthrift.service.live.scores import RETIRED, TICKS
from labelthrift.service.store.records import Entry

MOST_RETIRED = 10_000
# A retired entry stays this long, so that a task which was left open over a holiday still submits.
RETIRED_SECONDS = 14 * 24 * 3600
SWEEP_PER_ROUND = 20
NOTHING_GIVEN = content_of([])


@dataclass(frozen=True)
class TargetEntry:
    tick: int
    result: Result
    in_head: bool
    given: str = NOTHING_GIVEN  # a fingerprint of the result without our suggestions
    may_wait: bool = False  # a newer suggestion need not be written until the task is in the head


class Publisher:
    """`entries` follows what Label Studio holds, by task id."""

    def __init__(self, studio: Studio, project: RemoteProject, known: dict[int, Entry] | None):
        self._studio = studio
        self._project = project
        self.versions = predictions.count_by_version(studio, project.id)
        count = self.versions.get(QUEUE_VERSION, 0)
        if known is not None and len(known) == count:
            self.entries = dict(known)
        else:
            self.entries = self._read_afresh() if count else {}

    @property
    def foreign_versions(self) -> dict[str, int]:
        return {version: count for version, count in self.versions.items() if is_foreign(version)}

    def ticks(self) -> dict[int, int]:
        return {task: entry.tick for task, entry in self.entries.items()}

    def is_parked(self, task: int, given: str) -> bool:
        """Behind every queue, with its given spans and nothing else."""
        entry = self.entries.get(task)
        return entry is not None and (entry.tick, entry.content) == (RETIRED, given)

    def publish(self, wanted: Mapping[int, TargetEntry], may_be_open: bool) -> None:
        """The heads go first, and new entries go in before old ones go out.

        Retired and parked entries that are not in `wanted` stay as they are.
        """
        changing = [
            task
            for task, entry in self.entries.items()
            if (_differs(entry, wanted[task]) if task in wanted else entry.tick != RETIRED)
        ]
        self._verify(changing)
        new_tail = {}
        for task, goal in sorted(
            wanted.items(), key=lambda item: (not item[1].in_head, item[1].tick)
        ):
            if task in self.entries:
                self._update(task, goal)
            elif goal.in_head:
                self._create(task, goal)
            else:
                new_tail[task] = goal
        self._create_many(new_tail)
        for task in sorted(self.entries.keys() - wanted.keys(), key=self.ticks().__getitem__):
            if self.entries[task].tick == RETIRED:
                continue
            if may_be_open:
                self._retire(task)
            else:
                self._delete(task)

    def expired(self, still_served: Container[int], parked: Container[int]) -> list[int]:
        """A few of the retired entries that no editor can still have open, oldest first."""
        retired = sorted(
            (entry.written_at, task)
            for task, entry in self.entries.items()
            if entry.tick == RETIRED and task not in parked
        )
        expired = [
            task
            for place, (written_at, task) in enumerate(retired)
            if len(retired) - place > MOST_RETIRED
            or (self._studio.now - written_at > RETIRED_SECONDS and task not in still_served)
        ]
        return expired[:SWEEP_PER_ROUND]

    def delete(self, tasks: list[int]) -> None:
        self._verify(tasks)
        for task in self.entries.keys() & tasks:
            self._delete(task)

    def _verify(self, tasks: list[int]) -> None:
        """After a restore, an id on our record may be that of another model's prediction."""
        found = predictions.read_of(self._studio, self._project.id, tasks)
        if {(it.task_id, it.id) for it in found} != {
            (it, self.entries[it].prediction_id) for it in tasks
        }:
            self.entries = self._read_afresh()

    def _delete(self, task: int) -> None:
        predictions.delete(self._studio, self.entries.pop(task).prediction_id)

    def _create(self, task: int, goal: TargetEntry) -> None:
        created = predictions.create(self._studio, Prediction(task, goal.tick / TICKS, goal.result))
        self._note(task, created, goal)

    def _create_many(self, goals: Mapping[int, TargetEntry]) -> None:
        new = [Prediction(task, goal.tick / TICKS, goal.result) for task, goal in goals.items()]
        for task, created in predictions.create_many(self._studio, self._project, new):
            self._note(task, created, goals[task])

    def _note(self, task: int, prediction_id: int, goal: TargetEntry) -> None:
        content = content_of(goal.result)
        self.entries[task] = Entry(prediction_id, goal.tick, content, self._studio.now, goal.given)

    def _update(self, task: int, goal: TargetEntry) -> None:
        entry = self.entries[task]
        if _differs(entry, goal):
            new = Prediction(task, goal.tick / TICKS, goal.result)
            predictions.update(self._studio, entry.prediction_id, new)
            self._note(task, entry.prediction_id, goal)

    def _retire(self, task: int) -> None:
        """Move an entry behind every queue. Deleting it would fail a Submit where it is open."""
        predictions.rescore(self._studio, self.entries[task].prediction_id, RETIRED / TICKS)
        self.entries[task] = replace(self.entries[task], tick=RETIRED, written_at=self._studio.now)

    def _read_afresh(self) -> dict[int, Entry]:
        entries: dict[int, Entry] = {}
        found = predictions.read_all(self._studio, self._project.id)
        for stored in sorted(found, key=lambda each: each.id):
            if stored.task_id in entries:  # a write that timed out had gone through after all
                predictions.delete(self._studio, stored.id)
            else:
                entries[stored.task_id] = _entry(stored)
        return entries


def _differs(entry: Entry, goal: TargetEntry) -> bool:
    """Suggestions deep in a queue are brought up to date when they reach its head."""
    content = content_of(goal.result)
    can_wait = goal.may_wait and entry.given == goal.given
    return goal.tick != entry.tick or (content != entry.content and (goal.in_head or not can_wait))


def _entry(stored: StoredPrediction) -> Entry:
    tick = round(stored.score * TICKS)
    return Entry(stored.id, tick, content_of(stored.result), stored.updated_at)
