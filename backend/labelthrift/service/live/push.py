"""Push to Label Studio: write the queues, and put the project's settings and tabs right."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.core.values import Judgement
from labelthrift.engine.queues.activity import WORKING_SECONDS
from labelthrift.engine.queues.holds import LONGEST_HOLD
from labelthrift.engine.queues.state import Queue, RoundState
from labelthrift.engine.suggestions.records import Suggest
from labelthrift.labelstudio.api import people
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.renames import in_force, renamed
from labelthrift.service.live import entries, pre_annotations, scores, their_predictions
from labelthrift.service.live.personal_tabs import allot_bands, remove_tabs, restore_tabs
from labelthrift.service.live.project_ordering import give_back, own_ordering, take_over
from labelthrift.service.live.publisher import Publisher, TargetEntry
from labelthrift.service.live.recheck_tab import keep_recheck_tab, remove_recheck_tab
from labelthrift.service.live.reopening import reopen_only
from labelthrift.service.options import OFF, QueueMode
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Tab
from labelthrift.service.store.tables import Project

# So many tasks that Label Studio will serve again get another model's pre-annotations in a round.
MOST_STARTED_PER_ROUND = 200


class Push:
    """What we have put into one project of Label Studio, for the length of a round."""

    def __init__(
        self, studio: Studio, remote: RemoteProject, store: ProjectStore, project: Project
    ) -> None:
        self._studio, self._remote, self._store, self._project = studio, remote, store, project
        self._mirror = Mirror(store.database, store.id)
        self._own_ordering = own_ordering(project, remote.ordering)
        progress = store.progress()
        self.saved, self._saved_entries = progress.state, progress.entries
        self.publisher = Publisher(studio, remote, progress.entries)

    @cached_property
    def members(self) -> dict[int, people.Member]:
        return people.members(self._studio)

    @property
    def leads(self) -> set[int]:
        return WorkFilter.parse(self._project.options.lead).people_at(self._studio.now)

    @property
    def their_name(self) -> str | None:
        project = self._project
        return their_predictions.wanted_name(project.options, self._own_ordering, project.job)

    @cached_property
    def their_model(self) -> their_predictions.TheirModel | None:
        versions = self.publisher.versions
        return their_predictions.find(self._studio, self._store.id, self.their_name, versions)

    @property
    def suggest(self) -> Suggest:
        return self._project.options.suggest(self._project.job, self.their_model is not None)

    @property
    def shows_anything(self) -> bool:
        """Whether the editor is to show our predictions.

        An open editor does not notice when that changes. So with `auto` it is on from the start.
        """
        has_ours = self.suggest is not Suggest.NONE and bool(self._project.questions)
        return has_ours or self._project.job.spans_per_instance > 0 or bool(self.their_model)

    def tabs_for(self, annotations: Iterable[Judgement]) -> dict[int, Tab]:
        """A lead has a tab even where everybody else shares a queue."""
        current, leads = self._project.tabs, self.leads
        if self._project.options.queues is QueueMode.SHARED or self._remote.overlap > 1:
            owners = {it: self.members[it] for it in leads if it in self.members}
            return allot_bands(current, leads, owners)
        return allot_bands(current, leads | {it.annotator for it in annotations}, self.members)

    def published(self) -> RoundState:
        """The saved state, with the queues that Label Studio really has.

        They differ after a failed round, or when somebody has deleted our predictions.
        """
        ticks, queues = self.publisher.ticks(), {}
        for owner, band in entries.bands(self._project.tabs).items():
            tasks, known = scores.queue_in(band, ticks), self.saved.queues.get(owner, Queue())
            found = Queue(tasks, len(tasks), used_at=known.used_at)
            queues[owner] = known if tasks == known.tasks else found
        return replace(self.saved, queues=queues)

    def present(self, owners: Collection[int], state: RoundState) -> tuple[int, ...]:
        """The people who may have their tab's first task open, even if they never submitted."""
        seen_at, found = people.sightings(self._studio, self.members) if owners else {}, []
        for owner in sorted(owners):
            front = state.queues.get(owner, Queue()).tasks[:1]
            held = (state.holds[task].since for task in front if task in state.holds)
            since = max(min(held, default=state.ranked_at), self._studio.now - WORKING_SECONDS)
            if seen_at.get(owner, 0.0) >= since:
                found.append(owner)
        return tuple(found)

    def lacks_given_spans(self, queued: Iterable[int]) -> bool:
        return bool(entries.to_park(self.publisher, self._mirror, set(queued)))

    def queues(
        self, state: RoundState, tabs: Mapping[int, Tab], annotations: list[Judgement]
    ) -> int:
        """Returns for how many tasks the project's own model was asked in vain."""
        mirror, bookmark = self._mirror, self._project.bookmark
        assert bookmark is not None
        started = self._started(annotations)
        tests = self._test_tasks({*started, *self.publisher.entries})
        if self.their_model and self.suggest is Suggest.THEIRS:
            some = sorted(started - tests - self.publisher.entries.keys() - state.controls.keys())
            shown = pre_annotations.theirs(
                self._studio,
                mirror,
                bookmark.schema,
                self.their_model,
                state,
                some[:MOST_STARTED_PER_ROUND],
            )
            renames = in_force(self._project.renames or {}, bookmark.schema)
            suggestions = {task: renamed(it, renames) for task, it in shown.suggestions.items()}
            shown = replace(shown, suggestions=suggestions)
        else:
            shown = pre_annotations.ours(mirror, bookmark.schema, state, self.saved)
        emptied = entries.emptied(self.publisher, mirror, tests | started & state.controls.keys())
        self._write(emptied | entries.in_queues(self.publisher, state, tabs, shown), state)
        self.settings_and_tabs(tabs, state)
        return shown.unanswered

    def no_queues(self) -> None:
        self._write({}, self.saved.paused())

    def settings_and_tabs(self, tabs: Mapping[int, Tab], state: RoundState) -> None:
        studio, store, project = self._studio, self._store, self._project
        if self.publisher.entries:
            take_over(studio, store, project, self._remote.ordering, self.shows_anything)
        if project.options.strategy != OFF and project.options.wants_recheck_tab(state):
            keep_recheck_tab(studio, store, project)
        else:
            remove_recheck_tab(studio, store, project)
        if tabs:
            restore_tabs(studio, store, project, tabs, self.members)
        else:
            remove_tabs(studio, store, project)

    def own_settings(self) -> list[str]:
        """Give the project its own settings back, and remove our tabs. Returns warnings."""
        studio, store, project = self._studio, self._store, self._project
        warnings = give_back(studio, store, self._own_ordering) if project.original else []
        remove_recheck_tab(studio, store, project)
        remove_tabs(studio, store, project)
        return warnings

    def sweep(self, annotations: list[Judgement]) -> None:
        """Delete some of our predictions that no editor can still have open."""
        publisher = self.publisher
        expired = publisher.expired(self._started(annotations), self._mirror.given_contents())
        if expired or publisher.entries != self._saved_entries:
            self._store.save_state(self.saved, None)
            publisher.delete(expired)
            self._store.save_state(self.saved, publisher.entries)

    def _write(self, queued: dict[int, TargetEntry], state: RoundState) -> None:
        publisher = self.publisher
        self._store.save_state(self.saved.on_the_way_to(state), None)
        may_be_open = self._studio.now - self._project.shown_at < LONGEST_HOLD
        reopen_only(self._studio, self._remote, self._store, self._project, state.again)
        publisher.publish(queued | entries.to_park(publisher, self._mirror, queued), may_be_open)
        self.saved, self._saved_entries = state, dict(publisher.entries)
        self._store.save_state(state, self._saved_entries)

    def _test_tasks(self, among: set[int]) -> set[int]:
        task_ids = np.fromiter(among, np.int64)
        is_test = TaskRanges.parse(self._project.options.test_tasks).hold(task_ids)
        return set(task_ids[is_test].tolist())

    def _started(self, annotations: list[Judgement]) -> set[int]:
        """Tasks that were skipped or lack an annotation, which Label Studio serves again."""
        submitted = Counter(each.task_id for each in annotations if not each.skipped)
        return {it.task_id for it in annotations if submitted[it.task_id] < self._remote.overlap}
