"""Fit a project's model within its round. A large project's full fits go to the refit job."""

import time
from dataclasses import dataclass

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Annotation
from labelthrift.engine.learners.protocol import Refit
from labelthrift.engine.learners.warm_start import is_stale
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.round import Round
from labelthrift.engine.settings import Learned
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.store import chores
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.models import Stored, save_model
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Fit

# A full fit of more labelled tokens takes seconds. Rounds then build on the last model or, with the
# papers' CRF, rank by it as it is.
MOST_TOKENS_IN_ROUND = 40_000


@dataclass(frozen=True)
class Modelling:
    store: ProjectStore
    stored: Stored | None
    snapshot: Snapshot

    @property
    def large_fit(self) -> Fit | None:
        """That of the stored model, if it is current and its full fits are left to the job."""
        stored, snapshot = self.stored, self.snapshot
        if stored is None or stored.fit is None or stored.fit.tokens <= MOST_TOKENS_IN_ROUND:
            return None
        about = stored.model.about
        is_same = (about.schema, about.recipe) == (snapshot.schema, snapshot.recipe)
        return (
            stored.fit
            if is_same and (not self._is_papers or about.schema.job is TaskType.SPANS)
            else None
        )

    @property
    def version(self) -> object:
        """Changes with the model that would rank the next queue."""
        return self.large_fit and self.large_fit.generation

    @property
    def needs_full_fit(self) -> bool:
        if not (self.stored and self.large_fit):
            return False
        if self._is_papers:
            return self.large_fit.version != self.snapshot.version
        return any(is_stale(each.model) for each in self.stored.model.models)

    def for_round(
        self, pool: Pool, state: RoundState, now: float
    ) -> tuple[Learned, list[Annotation]]:
        if self.stored and self.large_fit and self._is_papers:
            learned, is_due = self.stored.learned(), self.needs_full_fit
            annotations = self.snapshot.usable(pool, with_labels=False)
        elif self.stored and self._would_forget:
            learned, is_due = self.stored.learned(), False
            annotations = self.snapshot.usable(pool, with_labels=False)
        else:
            annotations = self.snapshot.usable(pool)
            learned = self.refit(
                pool, annotations, state, now, Refit.QUICK if self.large_fit else None
            )
            is_due = any(is_stale(each.model) for each in learned.models)
        if is_due:
            chores.request(self.store.database, self.store.id, JobKind.REFIT)
        return learned, annotations

    def refit(
        self,
        pool: Pool,
        annotations: list[Annotation],
        state: RoundState,
        now: float,
        how: Refit | None,
    ) -> Learned:
        snapshot, last, new = self.snapshot, self.large_fit, None
        this_round = Round(pool, annotations, snapshot.settings, state, now)
        learned = this_round.learn(self.stored.model.models if self.stored else (), how)
        if learned.models:
            trained = pool.rows([*this_round.labelled, *(each.task_id for each in pool.earlier)])
            fit = Fit(
                version=snapshot.version,
                tokens=int(pool.index.lengths[trained].sum()),
                annotations=learned.annotations,
                tasks=learned.labelled_tasks,
                untimed=learned.untimed,
                repairs=dict(learned.repairs),
                team_times=learned.times.team.tolist(),
                personal_times={who: it.tolist() for who, it in learned.times.personal.items()},
                marks=learned.marks,
                unknown_labels=learned.unknown_labels,
                generation=last.generation if last and how is Refit.QUICK else time.time(),
                model_kind=snapshot.model_kind,
                revision=snapshot.revision,
            )
            new = Stored(ProjectModel.of(learned.models, snapshot.schema, pool), fit)
        save_model(self.store.database, self.store.id, new, replacing=last)
        return learned

    @property
    def _would_forget(self) -> bool:
        """Whether work that the stored model knows has lost its vectors, and waits for new ones."""
        stored, snapshot = self.stored, self.snapshot
        if not (snapshot.waiting and stored and stored.fit):
            return False
        is_same = stored.fit.model_kind == snapshot.model_kind
        return is_same and len(snapshot.annotated - snapshot.waiting) < stored.fit.tasks

    @property
    def _is_papers(self) -> bool:
        return self.snapshot.settings.refit(self.snapshot.recipe) is Refit.FULL
