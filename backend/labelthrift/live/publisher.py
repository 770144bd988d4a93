"""Make our predictions in Label Studio match the queues, with as few writes as will do.

Writing is slow: each prediction is a request, a bulk import holds up every Submit, and a version of
30,000 predictions takes minutes to delete. So only a queue's *head* is in exact order. Its *tail*
is what earlier rounds queued, for annotators who outrun a round.

Our record of the entries is cleared before writing and saved afterwards. So after a crash, or if
Label Studio's count differs from the record, they are read afresh.
"""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.predictions import Prediction
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.ordering import QUEUE_VERSION
from labelthrift.labelstudio.results import content_of
from labelthrift.live.scores import RETIRED, TICKS, queue_in
from labelthrift.store.records import Entry

MOST_RETIRED = 10_000
# A retired entry stays this long, so that a task which was left open over a holiday still submits.
RETIRED_SECONDS = 14 * 24 * 3600
SWEEP_PER_ROUND = 20
NOTHING_GIVEN = content_of([])


@dataclass(frozen=True)
class TargetEntry:
    """The prediction that a task should have in Label Studio."""

    tick: int
    result: Result
    in_head: bool
    given: str = NOTHING_GIVEN  # a fingerprint of the result without our suggestions
    may_wait: bool = False  # the entry may go on showing the suggestions that it has
    version: str = QUEUE_VERSION

    def differs_from(self, entry: Entry) -> bool:
        """Whether a published entry needs any write: of its score, its version or its result."""
        return (self.tick, self.version) != (entry.tick, entry.version) or self.outdates(entry)

    def outdates(self, entry: Entry) -> bool:
        """Whether what an entry shows must be written anew."""
        can_wait = self.may_wait and entry.given == self.given
        return not can_wait and content_of(self.result) != entry.content


class Publisher:
    """Writes our predictions, and keeps in `entries` what Label Studio holds for each task."""

    def __init__(self, studio: Studio, project: RemoteProject, known: dict[int, Entry] | None):
        """Start from the `known` entries if Label Studio has as many, or else read them."""
        self._studio = studio
        self._project = project
        self.versions = predictions.count_by_version(studio, project.id)
        count = predictions.count_entries(self.versions)
        if known is not None and len(known) == count:
            self.entries = dict(known)
        else:
            self.entries = self._read_afresh() if count else {}

    def ticks(self) -> dict[int, int]:
        """Give the published score of each task's entry, in ticks."""
        return {task: entry.tick for task, entry in self.entries.items()}

    def publish(self, wanted: Mapping[int, TargetEntry], may_be_open: bool) -> None:
        """Create, update and remove entries until Label Studio holds the `wanted` ones.

        The heads go first, and new entries go in before old ones go out. Retired and parked entries
        that are not in `wanted` stay as they are. If an entry `may_be_open` in an editor, it is
        retired and not deleted.
        """
        changing = [
            task
            for task, target in wanted.items()
            if task in self.entries and target.differs_from(self.entries[task])
        ]
        self._verify([*changing, *self._leaving(wanted)])
        new_tail = {}
        for task in sorted(wanted, key=lambda task: (not wanted[task].in_head, wanted[task].tick)):
            target = wanted[task]
            if task in self.entries:
                self._update(task, target)
            elif target.in_head:
                self._create({task: target}, target.version)
            else:
                new_tail[task] = target
        self._create(new_tail, QUEUE_VERSION)
        for task in self._leaving(wanted):
            if may_be_open:  # Deleting it would fail a Submit where it is open.
                self._rescore(task, RETIRED, QUEUE_VERSION)
            else:
                self._delete(task)

    def expired(self, still_served: Container[int], parked: Container[int]) -> list[int]:
        """A few of the retired entries that no editor can still have open, oldest first."""
        retired = sorted(
            (entry.written_at, task)
            for task, entry in self.entries.items()
            if entry.tick == RETIRED and task not in parked
        )
        # An entry goes if too many are newer, or if it is old and its task is not served any more.
        expired = [
            task
            for place, (written_at, task) in enumerate(retired)
            if len(retired) - place > MOST_RETIRED
            or (self._studio.now - written_at > RETIRED_SECONDS and task not in still_served)
        ]
        return expired[:SWEEP_PER_ROUND]

    def delete(self, tasks: Collection[int]) -> None:
        """Delete these tasks' entries, after checking that the ids on our record are ours."""
        self._verify(tasks)
        for task in self.entries.keys() & tasks:
            self._delete(task)

    def _leaving(self, wanted: Container[int]) -> list[int]:
        """List the tasks that are in a queue and no longer `wanted`, in the order of serving."""
        queued = queue_in(range(RETIRED), self.ticks())
        return [task for task in queued if task not in wanted]

    def _verify(self, tasks: Collection[int]) -> None:
        """Read all entries afresh if Label Studio's for these tasks are not those on record.

        After a restore, an id on our record may be that of another model's prediction.
        """
        in_studio = predictions.read_of(self._studio, self._project.id, [*tasks])
        on_record = {(task, self.entries[task].prediction_id) for task in tasks}
        if on_record != {(stored.task_id, stored.id) for stored in in_studio}:
            self.entries = self._read_afresh()

    def _delete(self, task: int) -> None:
        predictions.delete(self._studio, self.entries.pop(task).prediction_id)

    def _create(self, targets: Mapping[int, TargetEntry], version: str) -> None:
        """Create a prediction for each of these tasks, and record it."""
        new = [
            Prediction(task, target.tick / TICKS, target.result) for task, target in targets.items()
        ]
        for task, created in predictions.create_many(self._studio, self._project, new, version):
            self._note(task, created, targets[task])

    def _note(self, task: int, prediction_id: int, target: TargetEntry) -> None:
        """Record that the task's prediction has just been written as the `target` says."""
        content = content_of(target.result)
        self.entries[task] = Entry(
            prediction_id, target.tick, content, self._studio.now, target.given, target.version
        )

    def _update(self, task: int, target: TargetEntry) -> None:
        """Write what differs of a task's entry: all of it, or only its score and version."""
        entry = self.entries[task]
        if target.outdates(entry):
            new = Prediction(task, target.tick / TICKS, target.result)
            predictions.update(self._studio, entry.prediction_id, new, target.version)
            self._note(task, entry.prediction_id, target)
        elif target.differs_from(entry):
            self._rescore(task, target.tick, target.version)

    def _rescore(self, task: int, tick: int, version: str) -> None:
        """Change an entry's score and version, and leave what it shows."""
        entry = self.entries[task]
        predictions.rescore(self._studio, entry.prediction_id, tick / TICKS, version)
        self.entries[task] = replace(entry, tick=tick, version=version, written_at=self._studio.now)

    def _read_afresh(self) -> dict[int, Entry]:
        """Read our entries from Label Studio, and delete any second one of a task."""
        entries: dict[int, Entry] = {}
        in_studio = predictions.read_all(self._studio, self._project.id)
        for stored in sorted(in_studio, key=attrgetter("id")):
            if stored.task_id in entries:  # a write that timed out had gone through after all
                predictions.delete(self._studio, stored.id)
            else:
                tick = round(stored.score * TICKS)
                content = content_of(stored.result)
                entries[stored.task_id] = Entry(
                    stored.id, tick, content, stored.updated_at, version=stored.version
                )
        return entries
