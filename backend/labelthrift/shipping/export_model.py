"""Hand a project's model over, for use without Label Studio."""

from dataclasses import replace
from pathlib import Path

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Task
from labelthrift.evaluation.records import Measurement, QuestionScore
from labelthrift.evaluation.scoring import Scores
from labelthrift.labels.hold_out import FEWEST_TESTS
from labelthrift.live.state import ProjectState
from labelthrift.model.card import Provenance
from labelthrift.model.exported import check_empty, save
from labelthrift.model.trained import ProjectModel
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.shipping.measuring import current_figures
from labelthrift.shipping.teaching import (
    Progress,
    encoded_state,
    teaching_of,
    training_tasks,
    work_behind,
)
from labelthrift.store.models import load_model
from labelthrift.store.projects import ProjectStore


def trained_model(store: ProjectStore) -> ProjectModel:
    """Load the project's model, or raise with the reason why it has none yet."""
    reason = store.get().report.reason
    if (model := load_model(store.database, store.id)) is None:
        raise LabelthriftError(f"Project {store.id} has no model yet. {reason}")
    return model


def write_model(
    settings: Settings, store: ProjectStore, folder: Path, progress: Progress = lambda *_: None
) -> None:
    """Save the project's model into an empty folder, with a card of how good it is."""
    model = trained_model(store)
    check_empty(folder)
    figures = current_figures(settings, store, before_measuring=lambda: None)
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    provenance = _as_measured(figures)
    trained_on = []
    if state:
        trained_on = state.tasks(training_tasks(state) | {task.id for task in state.start.tasks})
    # The model leans on another's predictions, which will be missing wherever it is run.
    is_helped = state and len(state.plain_pool().hints.texts)
    if is_helped and model.about.recipe.encoder:
        provenance = _without_help(figures)
    elif is_helped:
        state = encoded_state(settings, store, progress)
        model, provenance, taught = _standing_alone(state, figures)
        trained_on += taught
    provenance = replace(provenance, warnings=warnings_for_card(settings, store))
    save(model, folder, provenance, trained_on)


def warnings_for_card(settings: Settings, store: ProjectStore) -> tuple[str, ...]:
    """List the project's warnings that may be shown to whoever gets the model."""
    return tuple(project_status(settings, store).for_client("warning"))


def _as_measured(figures: Measurement) -> Provenance:
    """Describe the model by its scores on the controls, or else on the test tasks."""
    if figures.f1 or not figures.test_curve:
        return replace(
            work_behind(figures),
            scores=figures.questions,
            tested_on=f"{figures.controls:,} controls",
            against_lead=figures.against_lead,
        )
    scores = tuple(
        QuestionScore(score.control, score.test_f1, score.test_labels)
        for score in figures.questions
    )
    return replace(
        work_behind(figures), scores=scores, tested_on=f"{figures.test_tasks:,} test tasks"
    )


def _without_help(figures: Measurement) -> Provenance:
    """Describe a model that another has taught, by its scores without that one's answers."""
    scored = {score.control: score.sources for score in figures.questions if score.sources}
    return replace(
        work_behind(figures),
        scores=tuple(
            QuestionScore(name, sources.ours, sources.our_labels)
            for name, sources in scored.items()
        ),
        tested_on=f"{max((sources.controls for sources in scored.values()), default=0):,} controls",
        against_lead=figures.against_lead,
    )


def _standing_alone(
    state: ProjectState, figures: Measurement
) -> tuple[ProjectModel, Provenance, list[Task]]:
    """Teach a model without an encoder the other model's predictions, which new texts will lack.

    The project's figures are of both models together, so this one is measured on its own.
    """
    # The trial holds some tasks out, to be measured on. The model that is saved learns them all.
    trial, whole = (teaching_of(state, holds_out) for holds_out in (True, False))
    if not whole.standalone:
        raise LabelthriftError(
            "The other model's predictions cover too few tasks to teach a model that runs without "
            "them. Import more, label more, or set --learn-from to none."
        )
    scores = []
    for question in state.schema.questions:
        if len(tests := trial.tests_of(question)) >= FEWEST_TESTS and not question.marked_in:
            texts = {task.id: task.text for task in state.tasks(tests)}
            scored = Scores.of(
                [texts[task] for task in tests], tests.values(), trial.exported_answers(question)
            )
            scores.append(QuestionScore(question.name, scored.f1, scored.labels))
    taught = state.tasks(whole.pool.index.task_ids[whole.taught_rows].tolist())
    provenance = replace(
        work_behind(figures, trial), scores=(*scores,), labelled_by_model=len(taught)
    )
    return ProjectModel.of(whole.standalone, state.schema, whole.pool), provenance, taught
