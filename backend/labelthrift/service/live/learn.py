"""Fit a project's model within its round, or in the refit chore once that would be slow."""

from dataclasses import dataclass

from labelthrift.core.questions import Job
from labelthrift.core.values import Annotation
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.round import Round
from labelthrift.engine.settings import Learned
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.store import chores
from labelthrift.service.store.database import Lane
from labelthrift.service.store.models import Stored, save_model
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Fit

# A CRF of more labelled tokens takes over three seconds to fit. Rounds then rank by the last one.
MOST_TOKENS_IN_ROUND = 40_000


@dataclass(frozen=True)
class Modelling:
    store: ProjectStore
    stored: Stored | None
    snapshot: Snapshot

    @property
    def slow_fit(self) -> Fit | None:
        """That of the stored model, if rounds go on with it and leave the fitting to the chore."""
        stored, snapshot = self.stored, self.snapshot
        if stored is None or stored.fit is None or snapshot.schema.job is not Job.SPANS:
            return None
        same = (stored.model.schema, stored.model.about.recipe) == (
            snapshot.schema,
            snapshot.recipe,
        )
        return stored.fit if same and stored.fit.tokens > MOST_TOKENS_IN_ROUND else None

    @property
    def version(self) -> str:
        """That of the snapshot whose model would rank the next queue."""
        return (self.slow_fit or self.snapshot).version

    def for_round(
        self, pool: Pool, state: RoundState, now: float
    ) -> tuple[Learned, list[Annotation]]:
        if self.stored and self.slow_fit:
            if self.version != self.snapshot.version:
                chores.request(self.store.database, self.store.id, Lane.REFIT)
            return self.stored.learned(), self.snapshot.usable(pool, with_labels=False)
        annotations = self.snapshot.usable(pool)
        return self.refit(pool, annotations, state, now), annotations

    def refit(
        self, pool: Pool, annotations: list[Annotation], state: RoundState, now: float
    ) -> Learned:
        snapshot, new = self.snapshot, None
        this_round = Round(pool, annotations, snapshot.settings, state, now)
        learned = this_round.learn(self.stored.model.models if self.stored else ())
        if learned.models:
            fit = Fit(
                version=snapshot.version,
                tokens=int(pool.index.lengths[pool.rows(this_round.labelled)].sum()),
                annotations=learned.annotations,
                tasks=learned.labelled_tasks,
                untimed=learned.untimed,
                repairs=dict(learned.repairs),
                team_times=learned.times.team.tolist(),
                personal_times={who: it.tolist() for who, it in learned.times.personal.items()},
                marks=learned.marks,
                unknown_labels=learned.unknown_labels,
            )
            new = Stored(ProjectModel.of(learned.models, snapshot.schema, pool), fit)
        save_model(self.store.database, self.store.id, new, replacing=self.slow_fit)
        return learned
