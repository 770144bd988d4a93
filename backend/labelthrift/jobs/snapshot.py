"""Our copy of a project, in the form that the pure round takes."""

from labelthrift.corpus.tokens import Tokenizer
from labelthrift.formats.label_config import Schema
from labelthrift.learning.settings import RoundSettings
from labelthrift.pool import Pool
from labelthrift.settings import Settings
from labelthrift.store.mirror import Mirror
from labelthrift.store.pool_cache import current_pool
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project


class Snapshot:
    def __init__(
        self, settings: Settings, mirror: Mirror, project: Project, schema: Schema
    ) -> None:
        options = project.options
        self._cache = settings.pool_cache(project.id)
        self._mirror = mirror
        self.schema = schema
        self.tokenizer = Tokenizer.for_job(options.language, schema.job)
        self.text_hashes = mirror.text_hashes()
        self.annotations = mirror.annotations(schema)
        self.usable = [each for each in self.annotations if each.task_id in self.text_hashes]
        self.settings = RoundSettings(
            labels=schema.labels,
            job=schema.job,
            control=schema.control,
            exclusive=schema.exclusive,
            strategy=options.strategy,
            per_second=options.per_second,
            warm_up=options.warm_up,
            time_model=options.time_model,
            control_share=options.control_share,
            seed=project.id,
        )

    @classmethod
    def stored(cls, settings: Settings, store: ProjectStore, project: Project) -> "Snapshot | None":
        """As the last round read it. None if no round has."""
        if project.bookmark is None:
            return None
        return cls(settings, Mirror(store.database, store.id), project, project.bookmark.schema)

    def pool(self) -> Pool:
        job = self.schema.job
        pool = current_pool(self._cache, self.text_hashes, self._mirror.tasks, self.tokenizer, job)
        if len(pool.index) < len(self.text_hashes):  # a round has deleted some meanwhile
            kept = set(pool.index.task_ids.tolist())
            self.usable = [each for each in self.usable if each.task_id in kept]
        return pool
