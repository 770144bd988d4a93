"""One round of a connected project: read, learn and rank, publish, repair."""

import logging
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from labelthrift.corpus.tokens import Tokenizer
from labelthrift.corpus.values import Annotation
from labelthrift.formats.label_config import SpanSchema, parse_config
from labelthrift.formats.results import Result, result_of
from labelthrift.hashing import fingerprint
from labelthrift.jobs import reporting, scores
from labelthrift.jobs.connection import same_project
from labelthrift.jobs.personal_tabs import allot_bands, remove_tabs, restore_tabs
from labelthrift.jobs.publishing import Publisher, Wanted
from labelthrift.jobs.reading import read_changes
from labelthrift.jobs.takeover import give_back, hidden_pre_annotations, shows_ours, take_over
from labelthrift.learners.crf import Crf
from labelthrift.options import OFF, QueueMode
from labelthrift.pool import Pool
from labelthrift.queues.holds import LONGEST_HOLD
from labelthrift.queues.state import DEFAULT_STREAM, Queue, RoundState
from labelthrift.rounds import RoundSettings, run_round
from labelthrift.settings import Settings
from labelthrift.store.mirror import Mirror
from labelthrift.store.models import ProjectModel, load_model, save_model
from labelthrift.store.pool_cache import current_pool
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Report, Tab
from labelthrift.store.tables import PastRound, Project
from labelthrift.studio.client import Studio

log = logging.getLogger(__name__)


class LiveRound:
    def __init__(
        self, settings: Settings, studio: Studio, store: ProjectStore, project: Project
    ) -> None:
        self.started = time.monotonic()
        self.cache = settings.model_dir / "cache" / f"pool-{project.id}.npz"
        self.studio = studio
        self.store = store
        self.project = project
        self.options = project.options
        self.mirror = Mirror(store.database, project.id)
        self.remote = same_project(studio, store, project)
        self.progress = store.progress()
        self.publisher = Publisher(studio, self.remote, self.progress.entries)
        if shows_ours(self.remote.ordering):
            project.shown_at = studio.now
            store.update(shown_at=studio.now)

    def run(self) -> None:
        if self.options.strategy == OFF:
            self._stand_aside()
            self._sweep([])
            return
        schema = parse_config(self.remote.label_config, self.remote.id, self.options.control)
        bookmark = read_changes(
            self.studio, self.remote, self.mirror, self.project.bookmark, schema
        )
        self.store.update(bookmark=bookmark)
        annotations = self.mirror.annotations(schema)
        self._order(schema, annotations)
        self._sweep(annotations)

    def _sweep(self, annotations: list[Annotation]) -> None:
        # Label Studio goes on serving a task that was skipped or lacks its second annotation.
        submitted = Counter(each.task_id for each in annotations if not each.skipped)
        started = {each.task_id for each in annotations}
        expired = self.publisher.expired({t for t in started if submitted[t] < self.remote.overlap})
        if expired or self.publisher.entries != self.progress.entries:
            self.store.update_progress(entries=None)
            for task in expired:
                self.publisher.delete(task)
            self.store.update_progress(entries=self.publisher.entries)

    def _order(self, schema: SpanSchema, annotations: list[Annotation]) -> None:
        text_hashes = self.mirror.text_hashes()
        tokenizer = Tokenizer.installed(self.options.language)
        tabs = self._tabs(annotations)
        inputs = fingerprint(
            *(self.options, schema, tokenizer.identity, self.remote.overlap, self.remote.tasks),
            *(text_hashes, annotations),
        )
        state = self._state_as_published()
        if inputs == self.project.report.inputs and state == self.progress.state:
            self._repair(tabs)
            return

        pool = current_pool(self.cache, text_hashes, self.mirror.tasks, tokenizer)
        settings = RoundSettings(
            labels=schema.labels,
            strategy=self.options.strategy,
            time_model=self.options.time_model,
            control_share=self.options.control_share,
            seed=self.project.id,
            tab_owners=tuple(tabs),
        )
        stored = load_model(self.store.database, self.project.id)
        usable = [each for each in annotations if each.task_id in text_hashes]
        learned, state = run_round(
            pool, usable, settings, state, self.studio.now, stored.crf if stored else None
        )
        crf = learned.models.crf if learned.models else None
        model = ProjectModel(crf, schema, tokenizer.language) if crf else None
        if model != stored:
            save_model(self.store.database, self.project.id, model)
        suggestions = self._suggestions(crf, pool, state, schema)
        self._publish(self._wanted(state, tabs, suggestions), state)
        self._repair(tabs)

        submitted = Counter(each.annotator for each in annotations if not each.skipped)
        phase, reason = reporting.describe(self.options, learned, state, len(text_hashes))
        report = Report(
            phase=phase,
            reason=reason,
            inputs=inputs,
            tasks=self.mirror.counts()[0],
            queued=sum(len(queue.tasks) for queue in state.queues.values()),
            annotations_seen=learned.annotations if crf else submitted.total(),
            annotators=dict.fromkeys(tabs, 0) | dict(submitted),
            controls=len(
                {each.task_id for each in usable if not each.skipped} & set(state.controls)
            ),
            tagger=tokenizer.tagger,
            notes=(
                *hidden_pre_annotations(
                    self.project.original or self.remote.ordering, self.publisher.versions
                ),
                *reporting.queue_notes(self.options, self.remote.overlap, state),
                *reporting.data_notes(learned, self.mirror.set_aside()),
            ),
        )
        self._record(report, max((each.id for each in annotations), default=None))

    def _stand_aside(self) -> None:
        """The project stays connected, with its own settings and none of our queues."""
        warnings = []
        if self.project.original is not None:
            warnings = give_back(self.studio, self.store, self.project.original)
        remove_tabs(self.studio, self.store, self.project)
        if self.project.report.phase != OFF:
            self._publish({}, self.progress.state.paused())
            report = replace(self.project.report, phase=OFF, reason=reporting.OFF_REASON)
            self._record(replace(report, inputs="", queued=0, notes=tuple(warnings)), None)

    def _tabs(self, annotations: list[Annotation]) -> dict[int, Tab]:
        if self.options.queues is QueueMode.SHARED or self.remote.overlap > 1:
            return {}
        people = sorted({each.annotator for each in annotations if each.annotator > 0})
        return allot_bands(self.project.tabs, people)

    def _state_as_published(self) -> RoundState:
        """After a failed round, or a deletion by hand, Label Studio's queues are what counts."""
        state, ticks = self.progress.state, self.publisher.ticks()
        queues = {}
        for owner, band in _bands(self.project.tabs).items():
            tasks = scores.queue_in(band, ticks)
            known = state.queues.get(owner, Queue())
            queues[owner] = known if tasks == known.tasks else Queue(tasks, head=len(tasks))
        return replace(state, queues=queues)

    def _suggestions(
        self, crf: Crf | None, pool: Pool, state: RoundState, schema: SpanSchema
    ) -> dict[int, Result]:
        if crf is None or not self.options.pre_annotate:
            return {}
        tasks = self.mirror.tasks([task for queue in state.queues.values() for task in queue.tasks])
        found = crf.spans(pool.index.select(pool.rows(task.id for task in tasks)))
        return {
            task.id: result_of(spans, task.text, schema)
            for task, spans in zip(tasks, found, strict=True)
        }

    def _wanted(
        self, state: RoundState, tabs: Mapping[int, Tab], suggestions: Mapping[int, Result]
    ) -> dict[int, Wanted]:
        wanted = {}
        for owner, band in _bands(tabs).items():
            queue = state.queues[owner]
            ticks = scores.assign(queue.tasks, band, self.publisher.ticks())
            for place, task in enumerate(queue.tasks):
                wanted[task] = Wanted(ticks[task], suggestions.get(task, []), place < queue.head)
        return wanted

    def _publish(self, wanted: Mapping[int, Wanted], state: RoundState) -> None:
        # Controls are recorded before they can be served.
        intended = replace(self.progress.state, controls=state.controls)
        self.store.update_progress(entries=None, state=intended)
        self.publisher.publish(wanted, self.studio.now - self.project.shown_at < LONGEST_HOLD)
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


def _bands(tabs: Mapping[int, Tab]) -> dict[int, int]:
    return {DEFAULT_STREAM: scores.DEFAULT_BAND} | {owner: tab.band for owner, tab in tabs.items()}
