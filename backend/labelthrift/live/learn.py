"""Fit a project's model within its round. A large project's full fits go to the refit job."""

import time

from labelthrift.core.questions import TaskType
from labelthrift.engine.round import Round
from labelthrift.learners.protocol import Refit
from labelthrift.learners.warm_start import is_stale
from labelthrift.live.state import ProjectState
from labelthrift.model.trained import ProjectModel
from labelthrift.store.models import Stored, save_model
from labelthrift.store.records import Fit
from labelthrift.training.settings import Learned

# A full fit of more labelled tokens takes seconds. Rounds then build on the last model or, with the
# papers' CRF, rank by it as it is.
MOST_TOKENS_IN_ROUND = 40_000


def large_fit(state: ProjectState) -> Fit | None:
    """The stored model's fit, if rounds can go on from it and leave full fits to the refit job."""
    if state.stored is None or state.stored.fit.tokens <= MOST_TOKENS_IN_ROUND:
        return None
    about = state.stored.model.about
    is_same = (about.schema, about.recipe) == (state.schema, state.recipe)
    is_slow = not _is_papers(state) or about.schema.job is TaskType.SPANS
    return state.stored.fit if is_same and is_slow else None


def needs_full_fit(state: ProjectState) -> bool:
    if not (state.stored and (fit := large_fit(state))):
        return False
    if _is_papers(state):
        return fit.version != state.learned_from
    return any(is_stale(fitted.model) for fitted in state.stored.model.models)


def learn_in_round(state: ProjectState, this_round: Round) -> Learned:
    is_large = large_fit(state) is not None
    if state.stored and (
        (is_large and _is_papers(state)) or _would_forget(state, state.stored.fit)
    ):
        return state.stored.learned()
    return refit(state, this_round, Refit.QUICK if is_large else None)


def refit(state: ProjectState, this_round: Round, how: Refit | None) -> Learned:
    """Fit a model, and store it unless a full fit has taken the last one's place meanwhile."""
    pool = this_round.pool
    last = large_fit(state)
    new = None
    learned = this_round.learn(state.stored.model.models if state.stored else (), how)
    if learned.models:
        trained = pool.rows([*this_round.labelled, *(text.task_id for text in pool.earlier)])
        fit = Fit(
            version=state.learned_from,
            tokens=int(pool.index.lengths[trained].sum()),
            annotations=learned.annotations,
            tasks=learned.labelled_tasks,
            untimed=learned.untimed,
            repairs=dict(learned.repairs),
            team_times=learned.times.team.tolist(),
            personal_times={
                who: weights.tolist() for who, weights in learned.times.personal.items()
            },
            marks=learned.marks,
            unknown_labels=learned.unknown_labels,
            generation=last.generation if last and how is Refit.QUICK else time.time(),
            model_kind=state.model_kind,
            revision=state.version.revision,
        )
        new = Stored(ProjectModel.of(learned.models, state.schema, pool), fit)
    save_model(state.store.database, state.store.id, new, replacing=last)
    state.stored = new
    return learned


def _would_forget(state: ProjectState, fit: Fit) -> bool:
    """Whether work that the stored model knows has lost its vectors, and waits for new ones."""
    is_same = state.waiting and fit.model_kind == state.model_kind
    return bool(is_same and len(state.annotated - state.waiting) < fit.tasks)


def _is_papers(state: ProjectState) -> bool:
    return state.settings.is_as_published(state.recipe)
