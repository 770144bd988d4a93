"""Our copy of a project, in the form that the pure round takes."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.selections import NONE, TaskRanges, WorkFilter
from labelthrift.core.values import Annotation, Task
from labelthrift.encoders.files import EncoderError
from labelthrift.engine.features.hints import NO_HINTS, Hints
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.head_start import HeadStart, known_labels
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.working_set import window_tokens, working_set
from labelthrift.engine.settings import RoundSettings
from labelthrift.engine.strategies.registry import STRATEGIES
from labelthrift.labelstudio.schema import Schema
from labelthrift.service.live.encoded import MOST_ENCODED_IN_ROUND, EncodedTexts
from labelthrift.service.settings import Settings
from labelthrift.service.store.history import History
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.pool_cache import current_pool, current_terms
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.tables import Project
from labelthrift.service.store.uploads import load_uploads
from labelthrift.service.store.vectors import VectorStore
from labelthrift.service.store.window import Window

log = logging.getLogger(__name__)


class Snapshot:
    def __init__(
        self, settings: Settings, mirror: Mirror, project: Project, schema: Schema
    ) -> None:
        self.revision = mirror.revision()  # first, so that all the rest is at least as new
        self.options = options = project.options
        self._cache = settings.pool_cache(project.id)
        self._mirror = mirror
        self.schema = schema
        self.plain_recipe = Recipe.of_questions(schema.questions, project.language, project.cuts)
        self.encoding = project.current_encoding
        self._is_partial = bool(project.bookmark and project.bookmark.unfinished_after is not None)
        tokens = window_tokens(schema.job, options.encoder != NONE, self._is_partial)
        tests = TaskRanges.parse(options.test_tasks)
        self.window = Window.of(mirror.database, project.id, tokens, tests)
        uploads, self._uploads_version = load_uploads(mirror.database, project.id)
        self.start = HeadStart.of(uploads, schema.questions, project.renames)
        self.text_hashes = self.window.text_hashes | {
            it.id: it.content_hash for it in self.start.tasks
        }
        # Outlines are annotations without their labels, which are slow to read.
        self.outlines, self._work_version = mirror.outlines()
        self.settings = RoundSettings(
            schema.questions,
            strategy=options.strategy,
            per_second=options.per_second,
            warm_up=options.warm_up,
            time_model=options.time_model,
            # Controls that were drawn from a part of the tasks would not stand for all.
            control_share=0.0 if self._is_partial else options.control_share,
            focus=known_labels(options.focus, schema.questions),
            seed=project.id,
            test_tasks=tests,
        )

    @classmethod
    def stored(cls, settings: Settings, store: ProjectStore, project: Project) -> "Snapshot | None":
        """As the last round read it. None if no round has."""
        if project.bookmark is None or project.bookmark.unfinished_after is not None:
            return None
        return cls(settings, Mirror(store.database, store.id), project, project.bookmark.schema)

    @cached_property
    def texts(self) -> EncodedTexts | None:
        """None until an encoder has been chosen and fetched."""
        if not (self.encoding and (encoder := self.encoding.encoder)):
            return None
        recipe = replace(self.plain_recipe, encoder=encoder)
        store = VectorStore(self._mirror.database, self._mirror.project_id, recipe)
        return EncodedTexts(self.tasks, store, encoder, self.settings.descriptions)

    def tasks(self, task_ids: Collection[int]) -> list[Task]:
        earlier = [self.start.tasks[each] for each in task_ids if each < 0]
        return earlier + self._mirror.tasks([each for each in task_ids if each >= 0])

    @cached_property
    def hints(self) -> Hints:
        return self._mirror.hints(self.window.text_hashes) if self.options.learn_from else NO_HINTS

    @cached_property
    def annotated(self) -> set[int]:
        return {
            each.task_id for each in (*self.start.annotations, *self.outlines)
        } & self.text_hashes.keys()

    @cached_property
    def recipe(self) -> Recipe:
        """It has the encoder once enough is encoded, and keeps it even while the encoder fails."""
        if not (self.texts and self.encoding and self.encoding.is_ready):
            return self.plain_recipe
        return replace(self.plain_recipe, encoder=self.texts.encoder)

    @cached_property
    def waiting(self) -> set[int]:
        """The annotated tasks without vectors, if they are more than a round can encode itself."""
        if not (self.texts and self.encoding and self.encoding.is_ready):
            return set()
        lacking = [*self._unencoded()]
        # While the encoder fails, a round must not depend on running it.
        most = 0 if self.encoding.problem else MOST_ENCODED_IN_ROUND
        letters = sum(len(each.text) for each in self.tasks(lacking[: most + 1]))
        return {*lacking} if letters > most else set()

    @property
    def model_kind(self) -> str:
        """Changes with how a model is learned, and not with the work or the tasks."""
        options = self.options.for_training()
        return fingerprint(self.schema.questions, self.recipe, options, self._uploads_version)

    @property
    def version(self) -> str:
        """Changes with anything that a model is learned from."""
        texts = self.text_hashes
        return fingerprint(
            *(self.schema, self.revision, self.model_kind, self._work_version, len(self.waiting)),
            *(self.hints.texts.tobytes(), self.hints.table.tobytes()),
            *(np.fromiter(each, np.int64).tobytes() for each in (texts, texts.values())),
        )

    def plain_pool(self, progress: Callable[[int, int], object] = lambda *_: None) -> Pool:
        mirror, recipe = self._mirror, self.plain_recipe
        note = History(mirror.database, mirror.project_id).note_repair
        strategy = STRATEGIES.get(self.settings.strategy_name)
        topics = bool(strategy and strategy.needs_topics)
        return current_pool(
            self._cache, self.text_hashes, self.tasks, recipe, progress, note, topics
        )

    def pool(self, progress: Callable[[int, int], object] = lambda *_: None) -> Pool:
        pool = replace(
            self.plain_pool(progress).with_hints(self.hints),
            terms=current_terms(self._cache, self.start.terms, self.plain_recipe),
            earlier=self.start.annotations,
        )
        if self.texts is None or self.recipe.encoder is None:
            return pool
        try:
            self.texts.complete(pool, self.annotated - self.waiting)
        except EncoderError as error:
            if not self.texts.hashes >= self.texts.names.keys():
                raise
            # That work waits for the encode job, whose own failure `status` then shows.
            log.warning("Some annotations cannot be learned yet. %s", error)
            self.waiting = self._unencoded()
        pool = self.texts.added_to(pool, self._cache)
        return replace(
            pool, earlier=tuple(it for it in pool.earlier if it.task_id not in self.waiting)
        )

    def _unencoded(self) -> set[int]:
        encoded = self.texts.hashes if self.texts else set()
        return {task for task in self.annotated if self.text_hashes[task] not in encoded}

    def to_encode(self, pool: Pool, queued: Collection[int]) -> dict[int, int]:
        """The hash and the row of each text in the working set, the most urgent first."""
        task_ids = pool.index.task_ids
        tests = task_ids[self.settings.test_tasks.hold(task_ids)].tolist()
        closed = {*self.annotated, *self.window.handed_over, *tests}
        rows = working_set(pool, self.settings.seed, {*self.annotated, *queued}, closed)
        return dict(zip(pool.index.text_hashes[rows].tolist(), rows.tolist(), strict=True))

    def usable(self, pool: Pool, with_labels: bool = True) -> list[Annotation]:
        """The annotations of the pool's tasks, without what the manager has left out."""
        annotations = self._mirror.annotations(self.schema) if with_labels else self.outlines
        task_ids = np.array([each.task_id for each in annotations], dtype=np.int64)
        in_pool = np.isin(task_ids, [*self.annotated])  # and not of a task that was labelled since
        index, tests = pool.index, self.settings.test_tasks
        # A copy of a test task's text would teach the model the answer.
        is_test = np.isin(index.copy_hashes, index.copy_hashes[tests.hold(index.task_ids)])
        is_withheld = np.isin(task_ids, index.task_ids[is_test | ~pool.is_readable])
        untrained = WorkFilter.parse(self.options.no_training_from)
        untimed = WorkFilter.parse(self.options.no_timing_from)
        usable = []
        for place in np.flatnonzero(in_pool).tolist():
            each = annotations[place]
            each = replace(each, trains=False) if is_withheld[place] or each in untrained else each
            usable.append(replace(each, times=False) if each in untimed else each)
        return usable
