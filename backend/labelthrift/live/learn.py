"""Run the round's learning on the stored model, and store what it gives."""

import time

from labelthrift.engine.round import Round
from labelthrift.learners.scoring import is_stale
from labelthrift.live.state import ProjectState
from labelthrift.model.trained import ProjectModel
from labelthrift.store.models import Stored, save_model
from labelthrift.store.records import Fit
from labelthrift.training.settings import Learned


def learn_in_round(state: ProjectState, this_round: Round) -> Learned:
    """Learn while annotators wait. Afterwards, ask `needs_full_fit` whether a fit was put off."""
    if state.stored is None:
        return _store(state, this_round, this_round.learn(), state.generation)
    last = state.stored.learned()
    fit = state.stored.fit
    about = state.stored.model.about
    # Work that the model knows may have lost its vectors. It is not forgotten while it waits.
    is_waiting = state.waiting and fit.model_kind == state.model_kind
    if is_waiting and len(state.annotated - state.waiting) < fit.tasks:
        return last
    if (about.schema, about.recipe) == (state.schema, state.recipe):
        learned = this_round.learn_without_delay(last)
    else:
        learned = this_round.learn(last.models)
    return last if learned is last else _store(state, this_round, learned, state.generation)


def needs_full_fit(state: ProjectState) -> bool:
    """Whether the stored model owes a full fit, which a round has put off."""
    if state.stored is None:
        return False
    if state.settings.is_as_published(state.recipe):
        return state.stored.fit.version != state.learned_from
    return any(is_stale(fitted.model) for fitted in state.stored.model.models)


def learn_in_job(state: ProjectState, this_round: Round) -> Learned:
    """Make the fit that a round has put off. It begins a new generation of models."""
    assert state.stored is not None
    return _store(state, this_round, this_round.learn(state.stored.model.models), time.time())


def _store(state: ProjectState, this_round: Round, learned: Learned, generation: float) -> Learned:
    """Save what was learned as the project's model, in the database and in the `state`.

    If nothing was learned, the stored model is deleted. It returns `learned` as it is.
    """
    new_model = None
    if learned.models:
        fit = Fit(
            version=state.learned_from,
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
            generation=generation,
            model_kind=state.model_kind,
            revision=state.version.revision,
        )
        new_model = Stored(ProjectModel.of(learned.models, state.schema, this_round.pool), fit)
    save_model(state.store, new_model, replacing=state.stored)
    state.stored = new_model
    return learned
