"""Give a project the settings that ordering needs, and give its own back afterwards."""

import logging
from collections.abc import Container
from dataclasses import replace

from labelthrift.corpus.values import Job
from labelthrift.formats.ordering import BY_ASCENDING_SCORE, QUEUE_VERSION, Ordering
from labelthrift.options import OFF
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project
from labelthrift.studio.backends import list_backends
from labelthrift.studio.client import Studio
from labelthrift.studio.predictions import count_by_version
from labelthrift.studio.projects import get_project, set_ordering

log = logging.getLogger(__name__)
# What a new project has. It stands in when our own settings are found and the originals are lost.
FACTORY = Ordering("Sequential sampling", "", show_predictions=True)


def take_over(studio: Studio, store: ProjectStore, project: Project, found: Ordering) -> None:
    """Label Studio accepts our version only once it has a prediction of it."""
    original = project.original
    if original is None:
        found = get_project(studio, project.id).ordering  # a first round can take minutes
        lost = found.model_version == QUEUE_VERSION
        if lost:
            log.warning(
                "Project %d: its own settings are unknown; assuming %s", project.id, FACTORY
            )
        original = FACTORY if lost else found
        store.update(original=original)
    needed = Ordering(
        original.sampling if project.options.strategy == OFF else BY_ASCENDING_SCORE,
        QUEUE_VERSION,
        show_predictions=project.options.pre_annotate or project.job.spans_per_instance > 0,
    )
    if found != needed:
        set_ordering(studio, project.id, needed)
        if project.imposed == needed:
            log.warning("Project %d: restored the settings that ordering needs", project.id)
            store.update(restored_at=studio.now)
    if project.imposed != needed:
        store.update(imposed=needed)


def give_back(studio: Studio, store: ProjectStore, original: Ordering) -> list[str]:
    """Returns a warning if the settings could not be exactly as they were."""
    warnings = []
    if get_project(studio, store.id).ordering != original:
        if not _exists(studio, store.id, original.model_version):
            warnings.append(
                f'The model version "{original.model_version}" no longer exists, so the project '
                "now has none. Choose one under Settings > Annotation."
            )
            original = replace(original, model_version="")
        set_ordering(studio, store.id, original)
    store.update(original=None, imposed=None, restored_at=None)
    return warnings


def shows_ours(ordering: Ordering) -> bool:
    return ordering.show_predictions and ordering.model_version == QUEUE_VERSION


def hidden_pre_annotations(original: Ordering, versions: Container[str], job: Job) -> list[str]:
    """A warning if the project showed another model's. The editor shows only one version."""
    theirs = original.model_version
    if not original.show_predictions or shows_ours(original) or not (theirs or "" in versions):
        return []
    whose = f'of "{theirs}"' if theirs else "without a model version"
    if job.spans_per_instance:
        return [f"Of the predictions {whose}, the editor shows the spans and nothing else."]
    return [
        f"The editor does not show the pre-annotations {whose} while "
        "labelthrift orders this project. They are kept, and show again after a disconnect."
    ]


def _exists(studio: Studio, project_id: int, version: str) -> bool:
    return (
        not version
        or version in count_by_version(studio, project_id)
        or any(backend.title == version for backend in list_backends(studio, project_id))
    )
