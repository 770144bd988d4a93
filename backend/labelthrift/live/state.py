"""A project as a worker holds it in memory. It can always be rebuilt from the database."""

import logging
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from labelthrift.core.hashing import fingerprint
from labelthrift.core.progress import OnProgress, unwatched
from labelthrift.core.selections import NONE, TaskRanges
from labelthrift.core.values import Judgement, Standing, Task
from labelthrift.encoders.hub import EncoderError
from labelthrift.features.hints import NO_HINTS
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.labels.resolve import resolve
from labelthrift.live.encoded import MOST_ENCODED_IN_ROUND, EncodedTexts
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.selection.working_set import affordable_tokens, window_tokens, working_set
from labelthrift.store.label_table import decisions_of
from labelthrift.store.models import Stored, load_stored
from labelthrift.store.pool_cache import current_pool, current_terms
from labelthrift.store.projects import ProjectStore
from labelthrift.store.revisions import Changes, Version
from labelthrift.store.tables import Project
from labelthrift.store.vectors import VectorStore
from labelthrift.store.window import Window
from labelthrift.strategies.registry import STRATEGIES
from labelthrift.training.head_start import HeadStart, known_labels
from labelthrift.training.settings import RoundSettings

log = logging.getLogger(__name__)

# What a token of the window and an annotated task take in memory, with all that follows from them.
BYTES_PER_TOKEN = 150
BYTES_PER_TASK = 1500


class ProjectState:
    """A project's window, annotations and model. Call `update` before reading any of them."""

    def __init__(self, store: ProjectStore, cache: Path) -> None:
        """Start empty. `cache` is the file that keeps the project's pool on this disk."""
        self.store = store
        self.cache = cache
        self.mirror = store.mirror
        self.stored: Stored | None = None
        self.scores = RecentScores()
        self.version = Version(0, 0, 0)
        self._read_as: object = None  # all that decides how our copy is read
        self._recipe_for: object = None
        self._by_task: dict[int, list[Judgement]] = {}
        self.waiting: set[int] = set()
        self._plain_pool: Pool | None = None
        self._pool: Pool | None = None
        self.texts: EncodedTexts | None = None  # None until an encoder is chosen and fetched

    @classmethod
    def loaded(cls, store: ProjectStore, cache: Path) -> "ProjectState | None":
        """Build the state from the database. Returns None if no round has read all the tasks."""
        project = store.get()
        if project.bookmark is None or project.is_partly_read:
            return None
        state = cls(store, cache)
        state.update(project)
        return state

    def update(self, project: Project) -> None:
        """Catch up with the database, whichever worker has written to it."""
        assert project.bookmark is not None
        options = project.options
        schema = project.bookmark.schema
        self.options = options
        self.schema = schema
        self.encoding = project.current_encoding
        # The model comes first, so that the work is at least as new as what the model has seen.
        if self.store.fit() != (self.stored and self.stored.fit):
            self.stored = load_stored(self.store)
        self.settings = _round_settings(project)
        if (asked := (schema.questions, project.language, project.cuts)) != self._recipe_for:
            # Finding the installed tagger is slow, so it is done only when something has changed.
            self.plain_recipe = Recipe.of_questions(*asked)
            self._recipe_for = asked
        self._tokens = window_tokens(schema.job, options.encoder != NONE, project.is_partly_read)
        self._uploads = self.store.uploads_fingerprint()
        read_as = (
            schema,
            self.plain_recipe,
            self._tokens,
            self._uploads,
            project.renames,
            options.test_tasks,
            options.learn_from,
            options.llm,
            self.settings.strategy_name,
        )
        # The uploads are slow to read, so the head start is kept until any of that changes.
        if read_as != self._read_as:
            uploads = self.store.uploads()
            self.start = HeadStart.of(uploads, schema.questions, project.renames)
        figures = self.store.history.measurement()
        self.decisions = decisions_of(self.store, project, figures)
        self.settings = replace(self.settings, spot_checks=figures.spot_checks)
        # After a correction, the model's additions may be about words that are no longer there.
        is_current = figures.revision == project.revision
        self.mends = {mend.task: mend.additions for mend in figures.mends if is_current}
        self._apply(self.mirror.changes(schema, self.version if read_as == self._read_as else None))
        self._read_as = read_as
        self._update_vectors()

    @property
    def recipe(self) -> Recipe:
        """The recipe gets the encoder once enough is encoded, and keeps it while that fails."""
        if self.texts and self.encoding and self.encoding.is_ready:
            return replace(self.plain_recipe, encoder=self.texts.encoder)
        return self.plain_recipe

    @property
    def model_kind(self) -> str:
        """Changes with how a model is learned, and not with the work or the tasks."""
        options = self.options.for_training()
        return fingerprint(self.schema.questions, self.recipe, options, self._uploads)

    @property
    def learned_from(self) -> str:
        """Changes with anything that a model is learned from."""
        work = self.version, self._verdicts, len(self.waiting)
        return fingerprint(self.schema, self.model_kind, work)

    @property
    def generation(self) -> float:
        """When the refit job last made the model that the stored one goes back to, or else 0."""
        return self.stored.fit.generation if self.stored else 0.0

    @property
    def size(self) -> int:
        """Roughly its bytes, without the vectors, which stay in a file that workers share."""
        tokens = len(self._plain_pool.index.lexemes) if self._plain_pool else 0
        models = self.stored.model.models if self.stored else ()
        weights = sum(array.nbytes for fitted in models for array in fitted.model.arrays().values())
        return BYTES_PER_TOKEN * tokens + BYTES_PER_TASK * len(self._by_task) + weights

    def tasks(self, task_ids: Collection[int]) -> list[Task]:
        """Fetch these tasks. A negative id stands for an earlier text, from an uploaded file."""
        earlier = [self.start.tasks[task] for task in task_ids if task < 0]
        return earlier + self.mirror.tasks([task for task in task_ids if task >= 0])

    def plain_pool(self, progress: OnProgress = unwatched) -> Pool:
        """The window's tasks, without vectors."""
        if self._plain_pool is None:
            strategy = STRATEGIES.get(self.settings.strategy_name)
            pool = current_pool(
                self.cache,
                self.text_hashes,
                self.tasks,
                self.plain_recipe,
                progress,
                on_damage=self.store.history.note_repair,
                with_topics=bool(strategy and strategy.needs_topics),
            )
            hints = self.store.llm_answers.hints(self.window.text_hashes.values())
            if self.options.learn_from:
                hints = self.mirror.hints(self.window.text_hashes)
            self._plain_pool = replace(
                pool.with_hints(hints or NO_HINTS),
                terms=current_terms(self.cache, self.start.terms, self.plain_recipe),
                earlier=self.start.annotations,
            )
        return self._plain_pool

    def pool(self, progress: OnProgress = unwatched) -> Pool:
        """The window's tasks as the recipe has them. It encodes a few annotated ones itself."""
        plain = self.plain_pool(progress)
        texts = self.texts
        if texts is None or self.recipe.encoder is None:
            return plain
        try:
            if texts.complete(plain, self._unencoded() - self.waiting, self.settings.descriptions):
                # There are new vectors, so the cached pool must be built again.
                self._pool = None
        except EncoderError as error:
            if texts.lacks_any(self.settings.descriptions):
                raise
            # That work waits for the encode job, whose own failure `status` then shows.
            log.warning("Some annotations cannot be learned yet. %s", error)
            self.waiting = self._unencoded()
        if self._pool is None or [*self._pool.dense.described] != self.settings.descriptions:
            earlier = tuple(text for text in plain.earlier if text.task_id not in self.waiting)
            pool = replace(plain, earlier=earlier)
            self._pool = texts.added_to(pool, self.settings.descriptions, self.cache)
        return self._pool

    def to_encode(self, queued: Collection[int]) -> dict[int, int]:
        """The hash and the row of each text in the working set, the most urgent first."""
        pool = self.plain_pool()
        task_ids = pool.index.task_ids
        tests = task_ids[self.settings.test_tasks.hold(task_ids)].tolist()
        closed = {*self.annotated, *self.window.handed_over, *tests}
        speed = self.encoding.tokens_per_second if self.encoding else None
        tokens = affordable_tokens(speed, len(self.annotated))
        rows = working_set(pool, self.settings.seed, {*self.annotated, *queued}, closed, tokens)
        return dict(zip(pool.index.text_hashes[rows].tolist(), rows.tolist(), strict=True))

    def usable(self, pool: Pool) -> list[Judgement]:
        """The judgements of the pool's tasks. Those that no model may learn are withheld."""
        index = pool.index
        tests = self.settings.test_tasks.hold(index.task_ids)
        # A copy of a test task's text would teach the model the answer.
        is_test = np.isin(index.copy_hashes, index.copy_hashes[tests])
        withheld = set(index.task_ids[is_test | ~pool.is_readable].tolist())
        return [
            replace(judgement, withheld=True) if judgement.task_id in withheld else judgement
            for judgement in self.annotations
            if judgement.task_id in self.annotated
        ]

    def _apply(self, changes: Changes) -> None:
        """Take these changes of our copy into the annotations, and move the window if need be."""
        before = {} if changes.is_everything else self._by_task
        self._by_task = {
            task: of_task for task, of_task in (before | changes.annotations).items() if of_task
        }
        if changes.version.revision != self.version.revision:
            self.scores = RecentScores()
        self.version = changes.version
        if changes.is_everything or not self._window_stays(changes):
            tests = self.settings.test_tasks
            self.window = Window.of(self.store.database, self.store.id, self._tokens, tests)
            earlier = {task.id: task.content_hash for task in self.start.tasks}
            self.text_hashes = self.window.text_hashes | earlier
            self._plain_pool = self._pool = None
        self.annotations = self.decisions.applied_to(chain.from_iterable(self._by_task.values()))
        rivals = (work for work in self.annotations if work.sureness is not None)
        # These decisions change what is learned, although no annotation has changed.
        self._verdicts = (
            [resolved.counting.id for resolved in resolve(rivals).values()],
            [
                (work.id, work.updated_at)
                for work in self.annotations
                if work.standing is Standing.APPROVED
            ],
            [work.id for work in self.annotations if work.standing is Standing.TO_REDO],
            [work.id for work in self.annotations if work.unread],
        )
        earlier_ids = {task.id for task in self.start.tasks}
        self.annotated = (self._by_task.keys() & self.text_hashes.keys()) | earlier_ids

    def _window_stays(self, changes: Changes) -> bool:
        """Whether the changes are all inside the window, and too few for it to move on."""
        inside = self.window.text_hashes
        if not all(
            annotations and task in inside for task, annotations in changes.annotations.items()
        ):
            return False
        return sum(task in inside for task in self._by_task) in self.window.annotated_counts

    def _update_vectors(self) -> None:
        """Catch up with the stored vectors, and work out which annotated tasks must wait.

        `waiting` becomes the annotated tasks without vectors, if a round cannot encode so many.
        """
        self.waiting = set()
        if not (self.encoding and (encoder := self.encoding.encoder)):
            self.texts = None
            return
        recipe = replace(self.plain_recipe, encoder=encoder)
        vectors = VectorStore(self.store.database, self.store.id, recipe)
        last_texts = self.texts
        # What we hold is current if the database has as many vectors, of the same kind.
        is_same = (
            last_texts
            and last_texts.store.kind == vectors.kind
            and len(last_texts.hashes) == vectors.count()
        )
        if not (is_same and self._plain_pool):
            self.texts = EncodedTexts(self.tasks, vectors, encoder)
            self._pool = None
        if self.encoding.is_ready and (lacking := self._unencoded()):
            # While the encoder fails, a round must not depend on running it.
            most_letters = 0 if self.encoding.problem else MOST_ENCODED_IN_ROUND
            letters = sum(len(task.text) for task in self.tasks([*lacking][: most_letters + 1]))
            self.waiting = lacking if letters > most_letters else set()

    def _unencoded(self) -> set[int]:
        """Find the annotated tasks whose texts have no vectors yet."""
        encoded = self.texts.hashes if self.texts else set()
        return {task for task in self.annotated if self.text_hashes[task] not in encoded}


def _round_settings(project: Project) -> RoundSettings:
    """Translate the project's options into the settings of a round."""
    options = project.options
    return RoundSettings(
        project.questions,
        strategy=options.strategy,
        per_second=options.per_second,
        warm_up=options.warm_up,
        time_model=options.time_model,
        # Controls that were drawn from a part of the tasks would not stand for all.
        control_share=0.0 if project.is_partly_read else options.control_share,
        focus=known_labels(options.focus, project.questions),
        hidden_answers=project.bookmark.schema.hidden_answers if project.bookmark else (),
        has_lead=bool(options.lead),
        seed=project.id,
        test_tasks=TaskRanges.parse(options.test_tasks),
    )
