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
from labelthrift.options import OFF
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project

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
    if known and (link := known.link):
        if link.clock_ahead is None:
            find_backend(studio, store.id, link.backend_id)  # which sets the clock
        else:
            studio.clock_ahead = link.clock_ahead
    return remote


def own_ordering(project: Project, found: Ordering) -> Ordering:
    """The settings to give back: those from before, with what a manager has chosen since."""
    original = project.original
    imposed = project.imposed
    if original is None or imposed is None:
        return original or found
    # Label Studio empties the model version, or puts a new backend's title there, by itself.
    is_version_chosen = found.model_version not in ("", QUEUE_VERSION, PREDICT_VERSION, TITLE)
    is_display_chosen = found.show_predictions != imposed.show_predictions
    return Ordering(
        found.sampling if found.sampling != imposed.sampling else original.sampling,
        found.model_version if is_version_chosen else original.model_version,
        found.show_predictions if is_display_chosen else original.show_predictions,
    )


def take_over(
    studio: Studio, store: ProjectStore, project: Project, found: Ordering, version: str, show: bool
) -> None:
    """Have the project serve tasks by the predictions of this version.

    Call it after publishing: Label Studio accepts a version only if it has such predictions.
    """
    original = project.original
    if original is None:
        found = get_project(studio, project.id).ordering  # a first round can take minutes
        is_original_lost = found.model_version == QUEUE_VERSION
        if is_original_lost:
            log.warning("The project's own settings are unknown; assuming %s", FACTORY)
        original = FACTORY if is_original_lost else found
    else:
        original = own_ordering(project, found)
    needed = Ordering(
        original.sampling if project.options.strategy == OFF else BY_ASCENDING_SCORE,
        version,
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
    """Restore a project's settings. Returns a warning if they cannot be exactly as they were."""
    warnings = []
    version = original.model_version
    if get_project(studio, store.id).ordering != original:
        # Label Studio accepts the version of some prediction, or the title of a backend.
        if version not in ("", *count_by_version(studio, store.id)) and not any(
            backend.title == version for backend in list_backends(studio, store.id)
        ):
            warnings.append(
                f'The model version "{version}" no longer exists, so the project '
                "now has none. Choose one under Settings > Annotation."
            )
            original = replace(original, model_version="")
        set_ordering(studio, store.id, original)
    store.save_ordering(None, None, None)
    return warnings


def shows_ours(ordering: Ordering) -> bool:
    """Whether the editor shows our predictions under these settings."""
    return ordering.show_predictions and ordering.model_version == QUEUE_VERSION
