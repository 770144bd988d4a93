"""Give a project the settings that ordering needs, and give its own back afterwards."""

import logging
from dataclasses import replace

from labelthrift.labelstudio.api.backends import TITLE, find_backend, list_backends
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.predictions import count_by_version
from labelthrift.labelstudio.api.projects import (
    ProjectMissingError,
    RemoteProject,
    get_project,
    set_ordering,
)
from labelthrift.labelstudio.ordering import (
    BY_ASCENDING_SCORE,
    PREDICT_VERSION,
    QUEUE_VERSION,
    Ordering,
)
from labelthrift.service.options import OFF
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.tables import Project

log = logging.getLogger(__name__)
# What a new project has. It stands in when our own settings are found and the originals are lost.
FACTORY = Ordering("Sequential sampling", "", show_predictions=True)


def same_project(studio: Studio, store: ProjectStore, known: Project | None) -> RemoteProject:
    """Fetch the project, and refuse another that has its number, where our ids mean nothing."""
    purging = f"`labelthrift disconnect --project {store.id} --purge`"
    try:
        remote = get_project(studio, store.id)
    except ProjectMissingError:
        if known is None or known.created_at is None:
            raise
        raise ProjectMissingError(
            f"Project {store.id} has been deleted in Label Studio, or the token no longer sees it. "
            f"Its results are still here. Take what you need, and then {purging} deletes them."
        ) from None
    if known is not None and known.created_at not in (None, remote.created_at):
        raise ProjectMissingError(
            f"Project {store.id} at {studio.url} is not the one that was connected under that "
            f"number. If Label Studio was restored from a backup, {purging} deletes our copy of "
            "the lost project alone, and the new one can then be connected. If not, correct "
            "LABEL_STUDIO_URL."
        )
    if known and known.link and known.link.clock_ahead is None:
        find_backend(studio, store.id, known.link.backend_id)  # which sets the clock
    elif known and known.link:
        studio.clock_ahead = known.link.clock_ahead or 0.0
    return remote


def own_ordering(project: Project, found: Ordering) -> Ordering:
    """The settings to give back: those from before, with what a manager has chosen since."""
    original, imposed = project.original, project.imposed
    if original is None or imposed is None:
        return original or found
    # Label Studio empties the model version, or puts a new backend's title there, by itself.
    chosen = found.model_version not in ("", QUEUE_VERSION, PREDICT_VERSION, TITLE)
    return Ordering(
        original.sampling if found.sampling == imposed.sampling else found.sampling,
        found.model_version if chosen else original.model_version,
        (
            original if found.show_predictions == imposed.show_predictions else found
        ).show_predictions,
    )


def take_over(
    studio: Studio, store: ProjectStore, project: Project, found: Ordering, show: bool
) -> None:
    """Call it after publishing: Label Studio accepts a version only if it has such predictions."""
    original = project.original
    if original is None:
        found = get_project(studio, project.id).ordering  # a first round can take minutes
        lost = found.model_version == QUEUE_VERSION
        if lost:
            log.warning("The project's own settings are unknown; assuming %s", FACTORY)
        original = FACTORY if lost else found
    else:
        original = own_ordering(project, found)
    needed = Ordering(
        original.sampling if project.options.strategy == OFF else BY_ASCENDING_SCORE,
        QUEUE_VERSION,
        show_predictions=show,
    )
    restored_at = project.restored_at
    if found != needed:
        # Forget what we imposed first, or a crash now would make our change look like a manager's.
        store.save_ordering(original, None, restored_at)
        set_ordering(studio, project.id, needed)
        if project.imposed == needed:
            log.warning("Restored the settings that ordering needs")
            restored_at = studio.now
    if (project.original, project.imposed, found) != (original, needed, needed):
        store.save_ordering(original, needed, restored_at)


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
    store.save_ordering(None, None, None)
    return warnings


def shows_ours(ordering: Ordering) -> bool:
    return ordering.show_predictions and ordering.model_version == QUEUE_VERSION


def _exists(studio: Studio, project_id: int, version: str) -> bool:
    return (
        not version
        or version in count_by_version(studio, project_id)
        or any(backend.title == version for backend in list_backends(studio, project_id))
    )
