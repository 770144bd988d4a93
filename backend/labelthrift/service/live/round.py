"""One round of a connected project: read, learn and rank, publish, repair."""

import logging
import time
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cached_property

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Annotation
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.activity import Activity
from labelthrift.engine.queues.holds import LONGEST_HOLD
from labelthrift.engine.queues.state import Queue, RoundState
from labelthrift.engine.round import run_round
from labelthrift.engine.settings import Learned
from labelthrift.labelstudio.api import people
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.config import Schema, parse_config
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live import report as reporting
from labelthrift.service.live import scores, their_predictions, wanted
from labelthrift.service.live import shown as showing
from labelthrift.service.live.learn import Modelling
from labelthrift.service.live.personal_tabs import allot_bands, remove_tabs, restore_tabs
from labelthrift.service.live.publisher import Publisher, Wanted
from labelthrift.service.live.queue_heads import explain_heads
from labelthrift.service.live.read import Reader
from labelthrift.service.live.recheck_tab import keep_recheck_tab, remove_recheck_tab
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.live.stopwatch import Stopwatch
from labelthrift.service.live.takeover import (
    give_back,
    own_ordering,
    same_project,
    shows_ours,
    take_over,
)
from labelthrift.service.options import OFF, QueueMode
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores
from labelthrift.service.store.database import Lane
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Report, Tab
from labelthrift.service.store.tables import PastRound, Project

log = logging.getLogger(__name__)

MOST_STARTED_PER_ROUND = 200


class LiveRound:
    def __init__(
        self, settings: Settings, studio: Studio, store: ProjectStore, project: Project
    ) -> None:
        self.watch = Stopwatch()
        self.settings = settings
        self.studio = studio
        self.store = store
        self.project = project
        self.options = project.options
        self.mirror = Mirror(store.database, project.id)
        self.remote = same_project(studio, store, project)
        self.own_ordering = own_ordering(project, self.remote.ordering)
        self.progress = store.progress()
        self.publisher = Publisher(studio, self.remote, self.progress.entries)
        if project.title != self.remote.title:
            store.update(title=self.remote.title)
        if shows_ours(self.remote.ordering):
            project.shown_at = studio.now
            store.update(shown_at=studio.now)

    def run(self) -> None:
        annotations = []
        if self.options.strategy != OFF:
            snapshot = Snapshot(self.settings, self.mirror, self.project, self._read())
            annotations = snapshot.outlines
            self._order(snapshot)
        elif self.project.job.spans_per_instance:
            self._only_show_given_spans()
        else:
            self._stand_aside()
        self._sweep(annotations)

    @property
    def their_name(self) -> str | None:
        return their_predictions.wanted_name(self.options, self.own_ordering, self.project.job)

    @cached_property
    def _members(self) -> dict[int, people.Member]:
        return people.members(self.studio)

    @cached_property
    def _their_model(self) -> their_predictions.TheirModel | None:
        versions = self.publisher.versions
        return their_predictions.find(self.studio, self.project.id, self.their_name, versions)

    @property
    def _assisted(self) -> bool:
        given = self.project.job.spans_per_instance > 0
        return given or self.options.pre_annotate or self._their_model is not None

    def _read(self) -> Schema:
        options, config = self.options, self.remote.label_config
        schema = parse_config(config, self.remote.id, options.control, options.job)
        if schema.job != self.project.job:
            self.project.job = schema.job
            self.store.update(job=schema.job)
        options.check_fit(schema.job)
        shown = self.their_name or self.own_ordering.model_version
        reader = Reader(self.studio, self.remote, self.store, schema, shown)
        reader.catch_up(self.project.bookmark, self.publisher.foreign_versions)
        self.watch.lap("read")
        return schema

    def _started(self, annotations: list[Annotation]) -> set[int]:
        """Label Studio goes on serving a task that was skipped or lacks its second annotation."""
        submitted = Counter(each.task_id for each in annotations if not each.skipped)
        return {it.task_id for it in annotations if submitted[it.task_id] < self.remote.overlap}

    def _sweep(self, annotations: list[Annotation]) -> None:
        expired = self.publisher.expired(self._started(annotations), self.mirror.given_contents())
        if expired or self.publisher.entries != self.progress.entries:
            self.store.update_progress(entries=None)
            for task in expired:
                self.publisher.delete(task)
            self.store.update_progress(entries=self.publisher.entries)

    def _order(self, snapshot: Snapshot) -> None:
        if not snapshot.text_hashes and self.mirror.set_aside()[SetAside.TOO_FEW_SPANS]:
            raise reporting.no_given_spans(snapshot.schema)
        tabs, modelling = self._tabs(snapshot.outlines), Modelling(self.store, snapshot)
        inputs = fingerprint(
            *(self.options, self.remote.overlap, self.remote.tasks, sorted(tabs)),
            *(snapshot.version, modelling.version, self.mirror.given_contents()),
            self._their_model and (self._their_model, self.publisher.foreign_versions),
        )
        state = self._state_as_published()
        unchanged = inputs == self.project.report.inputs and state == self.progress.state
        if unchanged and not self._to_park(set(state.queued)):
            self._repair(tabs, state)
            return

        pool = snapshot.pool(self._note_indexing)
        self.watch.lap("load")
        learned, usable = modelling.for_round(pool, state, self.studio.now)
        self.watch.lap("learn")
        settings = replace(snapshot.settings, tab_owners=tuple(tabs), assisted=self._assisted)
        _, state = run_round(pool, usable, settings, state, self.studio.now, learned=learned)
        self.watch.lap("rank")
        shown = self._shown(snapshot, learned, pool, state)
        self._publish(wanted.in_queues(self.publisher, state, tabs, shown), state)
        self._repair(tabs, state)
        self.watch.lap("publish")

        submitted = Counter(each.annotator for each in snapshot.outlines if not each.skipped)
        working = [] if tabs else Activity(usable, state.joined_after or 0).working
        problems = self.mirror.set_aside(), self.mirror.span_problems(snapshot.schema)
        report = replace(
            reporting.report(settings, learned, state, usable, len(snapshot.text_hashes)),
            inputs="" if shown.unanswered else inputs,
            tasks=self.mirror.counts()[0],
            annotations_seen=learned.annotations if learned.models else submitted.total(),
            annotators=dict.fromkeys(tabs, 0) | dict(submitted),
            tagger=snapshot.tokenizer.tagger,
            notes=(
                *their_predictions.notes(self.options, self.their_name, self._their_model),
                *reporting.unanswered_notes(shown.unanswered),
                *reporting.queue_notes(self.options, self.remote.overlap, state),
                *reporting.label_notes(state.classes, self.options),
                *reporting.left_out_notes(settings, pool, usable),
            ),
            data_notes=tuple(reporting.data_notes(learned, *problems)),
            head=explain_heads(pool, learned.models, settings, state, working),
            names=self._names({*tabs, *submitted}),
        )
        chores.request(self.store.database, self.project.id, Lane.MEASURE)
        self._record(report, max((each.id for each in snapshot.outlines), default=None))

    def _note_indexing(self, done: int, total: int) -> None:
        self.store.update(activity=f"Indexed {done:,} of {total:,} tasks.")

    def _names(self, annotators: set[int]) -> dict[int, str]:
        names = self.project.report.names
        if annotators - names.keys():
            names = names | {person: member.name for person, member in self._members.items()}
        return {person: names.get(person) or "A deleted user" for person in annotators}

    def _stand_aside(self) -> None:
        """The project stays connected, with its own settings and none of our queues."""
        warnings = []
        if self.project.original is not None:
            warnings = give_back(self.studio, self.store, self.own_ordering)
        remove_recheck_tab(self.studio, self.store, self.project)
        remove_tabs(self.studio, self.store, self.project)
        if self.project.report.phase != OFF:
            self._publish({}, self.progress.state.paused())
            self._record(reporting.switched_off(self.project.report, warnings), None)

    def _only_show_given_spans(self) -> None:
        """The project's own sampling, while our entries go on carrying the given spans."""
        try:
            self._read()
            if self.project.report.phase != OFF or self._to_park(()):
                self._publish({}, self.progress.state.paused())
                report = reporting.switched_off(self.project.report, [reporting.STILL_SHOWN])
                self._record(report, None)
        finally:  # an unsupported config must not keep the project in our order
            self._repair({}, RoundState())

    def _tabs(self, annotations: list[Annotation]) -> dict[int, Tab]:
        if self.options.queues is QueueMode.SHARED or self.remote.overlap > 1:
            return {}
        return allot_bands(self.project.tabs, {it.annotator for it in annotations}, self._members)

    def _state_as_published(self) -> RoundState:
        """After a failed round, or a deletion by hand, Label Studio's queues are what counts."""
        state, ticks = self.progress.state, self.publisher.ticks()
        queues = {}
        for owner, band in wanted.bands(self.project.tabs).items():
            tasks = scores.queue_in(band, ticks)
            known = state.queues.get(owner, Queue())
            queues[owner] = known if tasks == known.tasks else Queue(tasks, head=len(tasks))
        return replace(state, queues=queues)

    def _shown(
        self, snapshot: Snapshot, learned: Learned, pool: Pool, state: RoundState
    ) -> showing.Shown:
        if self.options.pre_annotate and learned.models:
            model = ProjectModel(learned.models.predictor, snapshot.schema, self.options.language)
            return showing.ours(self.mirror, model, pool, state)
        if self._their_model and not self.options.pre_annotate:
            started = sorted(self._started(snapshot.outlines) - self.publisher.entries.keys())
            started = started[:MOST_STARTED_PER_ROUND]
            return showing.theirs(self.studio, self.mirror, self._their_model, state, started)
        return showing.Shown(self.mirror.given(state.queued))

    def _to_park(self, queued: Container[int]) -> dict[int, Wanted]:
        return wanted.to_park(self.publisher, self.mirror, queued)

    def _publish(self, queued: dict[int, Wanted], state: RoundState) -> None:
        self.store.update_progress(entries=None, state=self.progress.state.on_the_way_to(state))
        may_be_open = self.studio.now - self.project.shown_at < LONGEST_HOLD
        self.publisher.publish(queued | self._to_park(queued), may_be_open)
        self.progress.entries = dict(self.publisher.entries)
        self.store.update_progress(entries=self.progress.entries, state=state)

    def _repair(self, tabs: Mapping[int, Tab], state: RoundState) -> None:
        studio, store, project = self.studio, self.store, self.project
        if self.publisher.entries:
            take_over(studio, store, project, self.remote.ordering, self._assisted)
        if self.options.strategy != OFF and self.options.wants_recheck_tab(state.classes):
            keep_recheck_tab(studio, store, project)
        else:
            remove_recheck_tab(studio, store, project)
        if tabs:
            restore_tabs(studio, store, project, tabs, self._members)
        else:
            remove_tabs(studio, store, project)

    def _record(self, report: Report, last_annotation_id: int | None) -> None:
        now = time.time()
        report = replace(report, round=self.project.report.round + 1, finished_at=now)
        past = PastRound(
            project_id=self.project.id,
            number=report.round,
            finished_at=now,
            seconds=self.watch.seconds,
            phase=report.phase,
            options=self.options,
            annotations_seen=report.annotations_seen,
            last_annotation_id=last_annotation_id,
        )
        self.store.record_round(past, report=report, error=None)
        log.info("%s, %d annotations, %s", past.phase, past.annotations_seen, self.watch)
