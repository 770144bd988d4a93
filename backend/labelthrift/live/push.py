"""Push to Label Studio: write the queues, and put the project's settings and tabs right."""

from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.core.values import Judgement
from labelthrift.labelstudio.api import people, tasks
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.ordering import QUEUE_VERSION
from labelthrift.labelstudio.renames import in_force, renamed
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.live import entries, scores, their_predictions
from labelthrift.live.project_ordering import give_back, own_ordering, take_over
from labelthrift.live.publisher import Publisher, TargetEntry
from labelthrift.live.reopening import follow_overlap, reopen_only
from labelthrift.live.tabs import allot_bands, keep_tabs, shares_of
from labelthrift.options import OFF, QueueMode
from labelthrift.selection.activity import WORKING_SECONDS
from labelthrift.selection.holds import LONGEST_HOLD
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Tab
from labelthrift.store.tables import Project
from labelthrift.suggestions.records import Suggest
from labelthrift.training.state import Queue, RoundState

# So many tasks that Label Studio will serve again get another model's pre-annotations in a round.
MOST_STARTED_PER_ROUND = 200
# A tab that has run out may have one of so many tasks of its share open.
MOST_BEYOND = 15


@dataclass
class Push:
    """What we have put into one project of Label Studio, for the length of a round."""

    _studio: Studio
    _remote: RemoteProject
    _store: ProjectStore
    _project: Project

    def __post_init__(self) -> None:
        """Load the last round's state, and check our record of the entries against Label Studio."""
        self._mirror = self._store.mirror
        progress = self._store.progress()
        self.saved = progress.state
        self._saved_entries = progress.entries
        self.publisher = Publisher(self._studio, self._remote, progress.entries)

    @cached_property
    def members(self) -> dict[int, people.Member]:
        return people.members(self._studio)

    @cached_property
    def leads(self) -> set[int]:
        """The ids of the people who are leads now."""
        return WorkFilter.parse(self._project.options.lead).people_at(self._studio.now)

    @property
    def their_name(self) -> str | None:
        """The name of the model whose pre-annotations are wanted, or None."""
        project = self._project
        ordering = own_ordering(project, self._remote.ordering)
        return their_predictions.wanted_name(project.options, ordering, project.job)

    @cached_property
    def their_model(self) -> their_predictions.TheirModel | None:
        """The other model whose pre-annotations are wanted, if Label Studio has it."""
        versions = self.publisher.versions
        return their_predictions.find(self._studio, self._store.id, self.their_name, versions)

    @property
    def suggest(self) -> Suggest:
        """Whose suggestions the editor is to show."""
        return self._project.options.suggest(self._project.job, self.their_model is not None)

    @property
    def shows_anything(self) -> bool:
        """Whether the editor is to show our predictions.

        An open editor does not notice when that changes. So with `auto` it is on from the start.
        """
        has_ours = self.suggest is not Suggest.NONE and bool(self._project.questions)
        return has_ours or self._project.job.spans_per_instance > 0 or bool(self.their_model)

    @cached_property
    def started(self) -> set[int]:
        """The tasks that were skipped or lack an annotation, which Label Studio serves again."""
        started = tasks.all_task_ids(self._studio, self._store.id, tasks.STARTED)
        return started.difference(self._project.reopened or ())

    def tabs_for(self, annotations: Iterable[Judgement]) -> dict[int, Tab]:
        """Give each person with a queue of their own the Data Manager tab that shows it.

        With a shared queue or an overlap, those are only the leads.
        """
        if self._project.options.queues is QueueMode.SHARED or self._remote.overlap > 1:
            members = {lead: self.members[lead] for lead in self.leads if lead in self.members}
        else:
            members = self.members
        annotators = {annotation.annotator for annotation in annotations}
        return allot_bands(self._project.tabs, self.leads | annotators, members)

    def published(self) -> RoundState:
        """Return the saved state, with the queues that Label Studio really has.

        They differ after a failed round, or when somebody has deleted our predictions.
        """
        ticks = self.publisher.ticks()
        queues = dict(self.saved.queues)
        for owner, band in entries.bands(self._project.tabs).items():
            in_studio = scores.queue_in(scores.ticks_of(band), ticks)
            on_record = queues.setdefault(owner, Queue())
            if in_studio != on_record.tasks:
                queues[owner] = Queue(in_studio, len(in_studio), used_at=on_record.used_at)
        return replace(self.saved, queues=queues)

    def present(self, owners: Collection[int], state: RoundState) -> tuple[int, ...]:
        """List the people who may have their tab's first task open, though they never submitted."""
        seen_at = people.sightings(self._studio, self.members) if owners else {}
        # Somebody counts if Label Studio saw them lately, and since a task has stood first in their
        # tab.
        fronts = [hold for hold in state.holds.values() if not hold.place]
        present = []
        for owner in sorted(owners):
            held_since = (hold.since for hold in fronts if hold.owner == owner)
            since = max(
                min(held_since, default=state.ranked_at), self._studio.now - WORKING_SECONDS
            )
            if seen_at.get(owner, 0.0) >= since:
                present.append(owner)
        return tuple(present)

    def beyond(self, unlabelled: Set[int]) -> dict[int, list[int]]:
        """List the first tasks that each tab serves once its queue has run out."""
        unqueued = sorted(unlabelled - self.publisher.entries.keys())
        return {
            owner: [*islice(filter(share.__contains__, unqueued), MOST_BEYOND)]
            for owner, share in self._shares(self._project.tabs).items()
        }

    def is_overtaken(self, old: RoundState, new: RoundState) -> bool:
        """Whether a tab has meanwhile come to a task that the `new` queues give to another.

        A slow round plans on old news. After its last task, a tab may have any of its share open.
        """
        # Gather the tasks after whose Submit a tab would open one that is no longer its own.
        ahead = []
        for owner in self._project.tabs.keys() & new.queues.keys() - self.leads:
            old_tasks = old.queues[owner].tasks
            given_to_others = {*new.queued} - {*new.queues[owner].tasks}
            ahead += [
                task for task, following in pairwise(old_tasks) if following in given_to_others
            ]
            ahead += old_tasks[-1:]
        in_studio = tasks.tasks_by_id(self._studio, self._store.id, ahead)
        return any(task.has_work_after(new.seen) for task in in_studio)

    def lacks_given_spans(self, queued: Iterable[int]) -> bool:
        """Whether some task outside the `queued` ones needs an entry to show its given spans."""
        return bool(entries.to_park(self.publisher, self._mirror).difference(queued))

    def queues(self, state: RoundState, tabs: Mapping[int, Tab]) -> int:
        """Publish the queues. Returns for how many tasks the project's model was asked in vain."""
        assert self._project.bookmark is not None
        schema = self._project.bookmark.schema
        published = self.publisher.entries.keys()
        task_ids = np.array([*self.started, *published], np.int64)
        is_test = TaskRanges.parse(self._project.options.test_tasks).hold(task_ids)
        # Test tasks and started controls must show no suggestions, so their entries are parked.
        blank = {*task_ids[is_test].tolist()} | self.started & state.controls.keys()
        unanswered = 0
        if self.their_model and self.suggest is Suggest.THEIRS:
            served_again = sorted(self.started - blank - published)[:MOST_STARTED_PER_ROUND]
            given = self._mirror.given([*state.queued, *served_again])
            results, unanswered = their_predictions.results(
                self._studio, self._store.id, self.their_model, schema, given, state
            )
            renames = in_force(self._project.renames or {}, schema)
            shown = {task: renamed(result, renames) for task, result in results.items()}
        else:
            documents = self._mirror.documents(state.queued)
            given = {task: text.for_editor(text.given) for task, text in documents.items()}
            shown = {
                task: result_of(answers, document, schema)
                for task, document in documents.items()
                if (answers := state.shown_in(task))
            }
        queued = entries.in_queues(self.publisher, state, self.saved, tabs, given, shown)
        self._write(entries.parked(self._mirror, blank & published) | queued, state)
        self.settings_and_tabs(tabs, state)
        return unanswered

    def no_queues(self) -> None:
        """Take every task out of the queues, and keep only the entries that carry given spans."""
        self._write({}, self.saved.paused())

    def settings_and_tabs(self, tabs: Mapping[int, Tab], state: RoundState) -> None:
        """Put right all that serves the queues besides our predictions."""
        studio = self._studio
        store = self._store
        project = self._project
        if versions := {entry.version for entry in self.publisher.entries.values()}:
            # Where only a lead has entries, no other model's may show, since their tasks are blank.
            version = QUEUE_VERSION if QUEUE_VERSION in versions else ""
            show = bool(version) and self.shows_anything
            take_over(studio, store, project, self._remote.ordering, version, show)
        reopen_only(studio, self._remote, store, project, state.second_opinions, state.seen)
        titles = {owner: f"Queue: {self.members[owner].name}" for owner in tabs}
        re_check = project.options.strategy != OFF and project.options.wants_recheck_tab(state)
        keep_tabs(studio, store, project, tabs, titles, self._shares(tabs), re_check)

    def sweep(self) -> None:
        """Delete some of our predictions that no editor can still have open."""
        publisher = self.publisher
        expired = publisher.expired(self.started, self._mirror.given_contents())
        if expired or publisher.entries != self._saved_entries:
            # Clear our record of the entries first, so that they are read afresh after a crash.
            self._store.save_state(self.saved, None)
            publisher.delete(expired)
            self._store.save_state(self.saved, publisher.entries)

    def _shares(self, tabs: Mapping[int, Tab]) -> dict[int, range]:
        """Divide the task ids among the personal tabs. A lead's tab gets none."""
        return shares_of(self._store, self._project, tabs.keys() - self.leads)

    def _write(self, queued: dict[int, TargetEntry], state: RoundState) -> None:
        """Publish the `queued` entries and the parked ones that are missing, and save `state`."""
        publisher = self.publisher
        # Clear our record of the entries first, so that they are read afresh after a crash.
        self._store.save_state(self.saved.on_the_way_to(state), None)
        may_be_open = self._studio.now - self._project.shown_at < LONGEST_HOLD
        parked = entries.parked(
            self._mirror, entries.to_park(publisher, self._mirror) - queued.keys()
        )
        publisher.publish(queued | parked, may_be_open)
        self.saved = state
        self._saved_entries = dict(publisher.entries)
        self._store.save_state(state, self._saved_entries)


def stand_down(
    studio: Studio, remote: RemoteProject, store: ProjectStore, project: Project
) -> list[str]:
    """Close the tasks that we have reopened, remove our tabs, and give the settings back.

    Returns warnings.
    """
    # Nothing is wanted any more, so the empty arguments close all tasks and delete all tabs.
    reopen_only(studio, follow_overlap(studio, remote, store, project), store, project, {})
    keep_tabs(studio, store, project, {}, {}, {}, re_check=False)
    if project.original is None:
        return []
    return give_back(studio, store, own_ordering(project, remote.ordering))
