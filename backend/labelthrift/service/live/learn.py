"""Fit a project's models within its round, or in a job of their own once that would be slow."""

from dataclasses import replace

from labelthrift.core.values import Annotation, Job
from labelthrift.engine.lessons.late_labels import following_config
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.round import learn
from labelthrift.engine.settings import Learned
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.store import chores
from labelthrift.service.store.database import Lane
from labelthrift.service.store.models import Stored, load_stored, save_model
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Fit

# A CRF of more labelled tokens takes over three seconds to fit. Rounds then rank by the last one.
MOST_TOKENS_IN_ROUND = 40_000


class Modelling:
    def __init__(self, store: ProjectStore, snapshot: Snapshot) -> None:
        self.store = store
        self.snapshot = snapshot
        self.stored = load_stored(store.database, store.id)

    @property
    def last(self) -> Stored | None:
        """The stored model, if a round should go on with it."""
        stored, snapshot = self.stored, self.snapshot
        if stored is None or stored.fit is None or snapshot.schema.job is not Job.SPANS:
            return None
        same = (stored.model.schema, stored.fit.tokenizer) == (
            snapshot.schema,
            snapshot.tokenizer.identity,
        )
        return stored if same and stored.fit.tokens > MOST_TOKENS_IN_ROUND else None

    @property
    def version(self) -> str:
        """Of what the next queue would be ranked by."""
        last = self.last
        return last.fit.version if last and last.fit else self.snapshot.version

    def for_round(
        self, pool: Pool, state: RoundState, now: float
    ) -> tuple[Learned, list[Annotation]]:
        if last := self.last:
            if self.version != self.snapshot.version:
                chores.request(self.store.database, self.store.id, Lane.REFIT)
            return last.learned(), self.snapshot.usable(pool, with_labels=False)
        annotations = self.snapshot.usable(pool)
        return self.refit(pool, annotations, state, now), annotations

    def refit(
        self, pool: Pool, annotations: list[Annotation], state: RoundState, now: float
    ) -> Learned:
        snapshot, settings = self.snapshot, self.snapshot.settings
        labelled = {each.task_id for each in annotations if not each.skipped}
        classes = following_config(state.classes, settings, annotations, now)
        state = replace(state.noting_random_tasks(labelled), classes=classes)
        previous = self.stored.model.predictor if self.stored else None
        learned = learn(pool, annotations, settings, previous, state)
        model, fit = None, None
        if models := learned.models:
            model = ProjectModel(models.predictor, snapshot.schema, snapshot.tokenizer.language)
            fit = Fit(
                version=snapshot.version,
                tokenizer=snapshot.tokenizer.identity,
                tokens=int(pool.index.lengths[pool.rows(labelled)].sum()),
                annotations=learned.annotations,
                tasks=learned.labelled_tasks,
                untimed=learned.untimed,
                repairs=dict(learned.repairs),
                team_times=models.times.team.tolist(),
                personal_times={who: it.tolist() for who, it in models.times.personal.items()},
            )
        save_model(self.store.database, self.store.id, model, fit)
        return learned
