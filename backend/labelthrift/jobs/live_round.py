"""One round of a connected project: read, learn and rank, publish, repair."""

import logging
import time
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import replace

from labelthrift.corpus.values import Annotation
from labelthrift.formats.label_config import Schema, parse_config
from labelthrift.formats.task_data import SetAside
from labelthrift.hashing import fingerprint
from labelthrift.jobs import reporting, scores, wanted
from labelthrift.jobs.connection import same_project
from labelthrift.jobs.explaining import explain_heads
from labelthrift.jobs.personal_tabs import allot_bands, remove_tabs, restore_tabs
from labelthrift.jobs.publishing import Publisher, Wanted
from labelthrift.jobs.reading import read_changes
from labelthrift.jobs.snapshot import Snapshot
from labelthrift.jobs.takeover import give_back, hidden_pre_annotations, shows_ours, take_over
from labelthrift.model.trained import ProjectModel
from labelthrift.options import OFF, QueueMode
from labelthrift.pool import Pool
from labelthrift.queues.activity import Activity
from labelthrift.queues.holds import LONGEST_HOLD
from labelthrift.queues.state import Queue, RoundState
from labelthrift.rounds import run_round
from labelthrift.settings import Settings
from labelthrift.store import chores
from labelthrift.store.database import Lane
from labelthrift.store.mirror import Mirror
from labelthrift.store.models import load_model, save_model
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Report, Tab
from labelthrift.store.tables import PastRound, Project
from labelthrift.studio.client import Studio
from labelthrift.studio.tabs import user_names

log = logging.getLogger(__name__)


class LiveRound:
    def __init__(
        self, settings: Settings, studio: Studio, store: ProjectStore, project: Project
    ) -> None:
        self.started = time.monotonic()
        self.settings = settings
        self.studio = studio
        self.store = store
        self.project = project
        self.options = project.options
        self.mirror = Mirror(store.database, project.id)
        self.remote = same_project(studio, store, project)
        self.own_ordering = project.original or self.remote.ordering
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
            annotations = snapshot.annotations
            self._order(snapshot)
        elif self.project.job.spans_per_instance:
            self._only_show_given_spans()
        else:
            self._stand_aside()
        self._sweep(annotations)

    def _read(self) -> Schema:
        options, config = self.options, self.remote.label_config
        schema = parse_config(config, self.remote.id, options.control, options.job)
        if schema.job != self.project.job:
            self.project.job = schema.job
            self.store.update(job=schema.job)
        options.check_fit(schema.job)
        bookmark = read_changes(
            *(self.studio, self.remote, self.mirror, self.project.bookmark, schema),
            *(self.publisher.versions, self.own_ordering.model_version),
        )
        self.store.update(bookmark=bookmark)
        return schema

    def _sweep(self, annotations: list[Annotation]) -> None:
        # Label Studio goes on serving a task that was skipped or lacks its second annotation.
        submitted = Counter(each.task_id for each in annotations if not each.skipped)
        served = {each.task_id for each in annotations}
        served = {task for task in served if submitted[task] < self.remote.overlap}
        expired = self.publisher.expired(served, parked=self.mirror.given_contents())
        if expired or self.publisher.entries != self.progress.entries:
            self.store.update_progress(entries=None)
            for task in expired:
                self.publisher.delete(task)
            self.store.update_progress(entries=self.publisher.entries)

    def _order(self, snapshot: Snapshot) -> None:
        schema, tokenizer = snapshot.schema, snapshot.tokenizer
        text_hashes, annotations = snapshot.text_hashes, snapshot.annotations
        if not text_hashes and self.mirror.set_aside()[SetAside.TOO_FEW_SPANS]:
            raise reporting.no_given_spans(schema)
        tabs = self._tabs(annotations)
        inputs = fingerprint(
            *(self.options, schema, tokenizer.identity, self.remote.overlap, self.remote.tasks),
            *(text_hashes, self.mirror.given_contents(), annotations),
        )
        state = self._state_as_published()
        unchanged = inputs == self.project.report.inputs and state == self.progress.state
        if unchanged and not self._to_park(set(state.queued)):
            self._repair(tabs)
            return

        pool = snapshot.pool()
        settings, usable = replace(snapshot.settings, tab_owners=tuple(tabs)), snapshot.usable
        stored = load_model(self.store.database, self.project.id)
        learned, state = run_round(
            pool, usable, settings, state, self.studio.now, stored.predictor if stored else None
        )
        model = None
        if learned.models:
            model = ProjectModel(learned.models.predictor, schema, tokenizer.language)
        if model != stored:
            save_model(self.store.database, self.project.id, model)
        self._publish(self._in_queues(model, pool, state, tabs), state)
        self._repair(tabs)

        submitted = Counter(each.annotator for each in annotations if not each.skipped)
        working = Activity(usable, state.joined_after or 0).working
        report = replace(
            reporting.report(settings, learned, state, usable, len(text_hashes)),
            inputs=inputs,
            tasks=self.mirror.counts()[0],
            annotations_seen=learned.annotations if model else submitted.total(),
            annotators=dict.fromkeys(tabs, 0) | dict(submitted),
            tagger=tokenizer.tagger,
            notes=(
                *hidden_pre_annotations(self.own_ordering, self.publisher.versions, schema.job),
                *reporting.queue_notes(self.options, self.remote.overlap, state),
            ),
            data_notes=tuple(
                reporting.data_notes(learned, self.mirror.set_aside(), self.mirror.span_problems())
            ),
            head=explain_heads(pool, learned.models, settings, state, [] if tabs else working),
            names=self._names({*tabs, *submitted}),
        )
        chores.request(self.store.database, self.project.id, Lane.MEASURE)
        self._record(report, max((each.id for each in annotations), default=None))

    def _names(self, people: set[int]) -> dict[int, str]:
        names = self.project.report.names
        if people - names.keys():
            names = names | user_names(self.studio)
        return {person: names.get(person) or f"user {person}" for person in people}

    def _stand_aside(self) -> None:
        """The project stays connected, with its own settings and none of our queues."""
        warnings = []
        if self.project.original is not None:
            warnings = give_back(self.studio, self.store, self.project.original)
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
            self._repair({})

    def _tabs(self, annotations: list[Annotation]) -> dict[int, Tab]:
        if self.options.queues is QueueMode.SHARED or self.remote.overlap > 1:
            return {}
        people = sorted({each.annotator for each in annotations if each.annotator > 0})
        return allot_bands(self.project.tabs, people)

    def _state_as_published(self) -> RoundState:
        """After a failed round, or a deletion by hand, Label Studio's queues are what counts."""
        state, ticks = self.progress.state, self.publisher.ticks()
        queues = {}
        for owner, band in wanted.bands(self.project.tabs).items():
            tasks = scores.queue_in(band, ticks)
            known = state.queues.get(owner, Queue())
            queues[owner] = known if tasks == known.tasks else Queue(tasks, head=len(tasks))
        return replace(state, queues=queues)

    def _in_queues(
        self, model: ProjectModel | None, pool: Pool, state: RoundState, tabs: Mapping[int, Tab]
    ) -> dict[int, Wanted]:
        given, suggestions = self.mirror.given(state.queued), {}
        if model and self.options.pre_annotate:
            tasks = self.mirror.tasks(state.queued)
            index = pool.index.select(pool.rows(task.id for task in tasks))
            suggested = model.suggest(tasks, index, given)
            suggestions = {task: result for task, (result, _) in suggested.items()}
        return wanted.in_queues(self.publisher, state, tabs, given, suggestions)

    def _to_park(self, queued: Container[int]) -> dict[int, Wanted]:
        return wanted.to_park(self.publisher, self.mirror, queued)

    def _publish(self, queued: dict[int, Wanted], state: RoundState) -> None:
        self.store.update_progress(entries=None, state=self.progress.state.on_the_way_to(state))
        may_be_open = self.studio.now - self.project.shown_at < LONGEST_HOLD
        self.publisher.publish(queued | self._to_park(queued), may_be_open)
        self.progress.entries = dict(self.publisher.entries)
        self.store.update_progress(entries=self.progress.entries, state=state)

    def _repair(self, tabs: Mapping[int, Tab]) -> None:
        if self.publisher.entries:
            take_over(self.studio, self.store, self.project, self.remote.ordering)
        if tabs:
            restore_tabs(self.studio, self.store, self.project, tabs)
        else:
            remove_tabs(self.studio, self.store, self.project)

    def _record(self, report: Report, last_annotation_id: int | None) -> None:
        now = time.time()
        report = replace(report, round=self.project.report.round + 1, finished_at=now)
        past = PastRound(
            project_id=self.project.id,
            number=report.round,
            finished_at=now,
            seconds=time.monotonic() - self.started,
            phase=report.phase,
            options=self.options,
            annotations_seen=report.annotations_seen,
            last_annotation_id=last_annotation_id,
        )
        self.store.record_round(past, report=report, error=None)
        log.info(
            "Project %d, round %d: %s, %d annotations, %.1f s",
            *(past.project_id, past.number, past.phase, past.annotations_seen, past.seconds),
        )
