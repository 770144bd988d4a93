"""A project's label table, from our copy of its work and from what its manager has decided."""

from collections.abc import Collection

from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Judgement
from labelthrift.evaluation.records import Measurement
from labelthrift.labels.decisions import Decisions
from labelthrift.labels.resolve import LabelTable, resolve
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project


def decisions_of(store: ProjectStore, project: Project, figures: Measurement) -> Decisions:
    """Gather what the options, the reviews and the last measurement say of people's work."""
    options = project.options
    return Decisions(
        leads=WorkFilter.parse(options.lead),
        redo=WorkFilter.parse(options.redo),
        untrained=WorkFilter.parse(options.no_training_from),
        untimed=WorkFilter.parse(options.no_timing_from),
        reviews=store.reviews.by_task(),
        unread=set(figures.unread),
        sureness=figures.sureness,
    )


def judgements_of(store: ProjectStore, task_ids: Collection[int] | None = None) -> list[Judgement]:
    """Read the work on these tasks, or on all, as the next round will."""
    project = store.get()
    judgements = project.bookmark and store.mirror.annotations(project.bookmark.schema, task_ids)
    if not judgements:
        return []
    return decisions_of(store, project, store.history.measurement()).applied_to(judgements)


def label_table(store: ProjectStore, task_ids: Collection[int] | None = None) -> LabelTable:
    """Find the work that counts for each of these tasks, or for each of all."""
    return resolve(judgements_of(store, task_ids))
