"""Hand a project's model over, for use without Label Studio."""

from dataclasses import replace
from pathlib import Path

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Task
from labelthrift.evaluation.records import Measurement, QuestionScore
from labelthrift.live.state import ProjectState
from labelthrift.model.card import Provenance
from labelthrift.model.exported import check_empty, save
from labelthrift.model.trained import ProjectModel
from labelthrift.reporting.status import Status, project_status
from labelthrift.settings import Settings
from labelthrift.shipping.measuring import measured
from labelthrift.shipping.teaching import training_tasks
from labelthrift.store.models import load_model
from labelthrift.store.projects import ProjectStore
from labelthrift.training.taught import teaching_rows


def trained_model(store: ProjectStore) -> ProjectModel:
    """Load the project's model, or raise with the reason why it has none yet."""
    reason = store.get().report.reason
    if (model := load_model(store.database, store.id)) is None:
        raise LabelthriftError(f"Project {store.id} has no model yet. {reason}")
    return model


def write_model(settings: Settings, store: ProjectStore, folder: Path) -> None:
    """Save the project's model into an empty folder, with a card of how good it is."""
    model = trained_model(store)
    check_empty(folder)
    status = project_status(settings, store)
    figures = status.measured
    # Figures that lack only the latest work are good enough, and spare fitting the folds.
    if status.is_outdated or not figures.measured_at:
        figures = measured(settings, store, only_scores=True) or figures
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    # A model may lean on another's predictions, which will be missing wherever it is run.
    is_helped = state and len(state.plain_pool().hints.texts)
    scores, tested_on = _without_help(figures) if is_helped else _as_measured(figures)
    provenance = replace(
        work_behind(status, figures),
        scores=scores,
        tested_on=tested_on,
        against_lead=figures.against_lead and figures.f1 is not None,
    )
    save(model, folder, provenance, _trained_on(state) if state else [])


def _trained_on(state: ProjectState) -> list[Task]:
    """Fetch the texts that the model has learned, from people, earlier files or another model."""
    task_ids = training_tasks(state) | {task.id for task in state.start.tasks}
    if state.recipe.encoder and len(state.plain_pool().hints.texts):
        pool = state.pool()
        task_ids.update(pool.index.task_ids[teaching_rows(pool, state.settings)].tolist())
    return state.tasks(task_ids)


def work_behind(status: Status, figures: Measurement) -> Provenance:
    """Describe the work that a model comes from, with the warnings that its users may read."""
    people = sum(annotator.annotations > 0 for annotator in status.annotators)
    warnings = tuple(status.for_client("warning"))
    return Provenance(status.annotations, people, figures.hours, warnings=warnings)


def _as_measured(figures: Measurement) -> tuple[tuple[QuestionScore, ...], str]:
    """Give the model's scores on the controls, or else on the test tasks, and name those."""
    if figures.f1 or not figures.test_curve:
        return figures.questions, f"{figures.controls:,} controls"
    scores = tuple(
        QuestionScore(score.control, score.test_f1, score.test_labels)
        for score in figures.questions
    )
    return scores, f"{figures.test_tasks:,} test tasks"


def _without_help(figures: Measurement) -> tuple[tuple[QuestionScore, ...], str]:
    """Give the model's scores without the other model's answers, and name their controls."""
    scored = {score.control: score.sources for score in figures.questions if score.sources}
    scores = tuple(
        QuestionScore(name, sources.ours, sources.our_labels) for name, sources in scored.items()
    )
    return scores, f"{max((sources.controls for sources in scored.values()), default=0):,} controls"
