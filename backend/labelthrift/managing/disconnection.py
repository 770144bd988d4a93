"""Take labelthrift out of a project."""

import time
from contextlib import suppress

from labelthrift.core.errors import LabelthriftError
from labelthrift.findings import say
from labelthrift.labelstudio.api import backends, predictions
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.projects import ProjectMissingError, RemoteProject, get_project
from labelthrift.labelstudio.ordering import QUEUE_VERSION
from labelthrift.live.auditing import follow_audit
from labelthrift.live.project_ordering import give_back, same_project, shows_ours
from labelthrift.live.pull import pull
from labelthrift.live.push import stand_down
from labelthrift.managing.purge import has_cache, purge
from labelthrift.selection.holds import LONGEST_HOLD
from labelthrift.settings import Settings
from labelthrift.shipping.hand_over import take_back
from labelthrift.store import server
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Link
from labelthrift.store.tables import Project

LEFT_FOR_LATER = (
    "{count:,} of our predictions stay for a day, because an editor may have them open, and Label "
    "Studio would refuse its Submit without them. The server then deletes them. If nobody has a "
    "task open, `labelthrift disconnect --project {project} --now` does so at once."
)
TAKEN_BACK = (
    "The model's labels were taken back, because they did not yet follow the latest change to the "
    "project. To have them, connect it again, and disconnect once `status` says that the model has "
    "finished its tasks."
)
NOT_YET_PURGED = (
    "Nothing was changed. The model's labels do not yet follow the latest change to the project, "
    "so they would be taken back, and lost with our copy. Try again once the model has finished "
    "its tasks. If you do not want its labels, set --no-hand-over first."
)


def disconnect(
    settings: Settings, store: ProjectStore, and_purge: bool = False, now: bool = False
) -> list[str]:
    """Give a project back as it was, and with `and_purge` delete all that we hold of it.

    Safe to repeat. With `now`, no prediction is left for open editors. Returns notes.
    """
    project = store.find()
    is_known = project and (project.created_at or project.sweep_at)
    if not (is_known or and_purge):
        store.get()  # which says that it is not connected
    notes = _disconnect(settings, store, now, and_purge) if is_known else []
    # Say that nothing was done, unless there is other news or more was asked for.
    if project and not (project.link or notes or and_purge or now):
        notes = [f"Project {store.id} was already disconnected."]
    if and_purge:
        if not (is_known or has_cache(settings, store.id)):
            _check_it_exists(settings, store)
            notes = [f"labelthrift held nothing of project {store.id}."]
        notes += purge(settings, store)
    return notes


def withdraw(
    studio: Studio,
    store: ProjectStore,
    project: Project,
    link: Link,
    remote: RemoteProject,
    now: bool = False,
) -> list[str]:
    """Restore a project's settings in Label Studio, and remove our webhook and queue predictions.

    Deleting a prediction breaks an editor that shows it, so those wait for a later sweep unless
    `now` is set. The caller holds the lock of rounds. Returns notes for the manager.
    """
    with store.database.lock(store.id, wait=None, kind=JobKind.FINISH):
        notes = _settle_handover(studio, remote, store)
        may_be_open = shows_ours(remote.ordering) or studio.now - project.shown_at < LONGEST_HOLD
        # The settings go back first, so that no editor is given a prediction that is about to go.
        notes += stand_down(studio, remote, store, project)
        store.save_state(store.progress().state, entries=None)
        # Any task may be open in an editor, and Label Studio does not say which are.
        left = predictions.count_entries(predictions.count_by_version(studio, store.id))
        if left and may_be_open and not now:
            store.sweep_later(time.time() + LONGEST_HOLD)
            notes.append(LEFT_FOR_LATER.format(count=left, project=store.id))
        else:
            sweep_leftovers(studio, store)
        unregister(studio, store.id, link)
        _unlink(store)
    return notes


def _settle_handover(studio: Studio, remote: RemoteProject, store: ProjectStore) -> list[str]:
    """Take the model's labels back unless they are current, and return any note on that.

    Nothing corrects them once the project is disconnected.
    """
    project = store.get()
    if project.handover is None or _is_handover_current(studio, remote, store):
        return []
    take_back(studio, store, project.handover)
    store.save(handover=None)
    return [TAKEN_BACK] if project.options.hand_over else []


def _is_handover_current(studio: Studio, remote: RemoteProject, store: ProjectStore) -> bool:
    """Read the latest changes, and say whether the model's labels still follow them all."""
    with suppress(LabelthriftError):  # such as a labelling config that can no longer be learned
        pull(studio, remote, predictions.count_by_version(studio, store.id), store, store.get())
        follow_audit(store, store.get())
        return store.get().has_current_handover(store.basis())
    return False


def sweep_leftovers(studio: Studio, store: ProjectStore) -> None:
    """Delete what we left in a disconnected project, unless another labelthrift has it now."""
    with suppress(ProjectMissingError):
        ordering = get_project(studio, store.id).ordering
        if ordering.model_version != QUEUE_VERSION:
            predictions.delete_ours(studio, store.id)
            give_back(studio, store, ordering)  # deleting a version can empty the project's
    store.sweep_later(None)


def unregister(studio: Studio, project_id: int, link: Link) -> None:
    """Delete our webhooks and our backend from the project."""
    backends.delete_webhooks(studio, project_id, link.backend_url)
    backends.delete_backend(studio, project_id, link.backend_id)


def _disconnect(settings: Settings, store: ProjectStore, now: bool, and_purge: bool) -> list[str]:
    """Withdraw from a connected project, under the lock of its rounds. Returns notes.

    Of one that is disconnected already, `now` deletes the predictions that were left.
    """
    with store.database.lock(store.id, wait=None):
        project = store.find()
        if project is None or project.link is None:
            if now and project and project.sweep_at:
                with open_studio(settings) as studio:
                    sweep_leftovers(studio, store)
            return []
        with open_studio(settings) as studio:
            try:
                remote = same_project(studio, store, project)
            except ProjectMissingError:
                # Another server or organisation says the same, so its own settings stay on record.
                _unlink(store)
                return [
                    f"Label Studio at {studio.url} no longer has this project, so nothing was "
                    "restored there. If that is the wrong Label Studio or token, correct it, and "
                    "then connect and disconnect the project again."
                ]
            is_wanted = project.handover and project.options.hand_over
            if and_purge and is_wanted and not _is_handover_current(studio, remote, store):
                raise LabelthriftError(NOT_YET_PURGED)
            return withdraw(studio, store, project, project.link, remote, now)


def _unlink(store: ProjectStore) -> None:
    """Record in our database that the project is disconnected."""
    store.unlink(store.get().report.switched_off(say("disconnected")))


def _check_it_exists(settings: Settings, store: ProjectStore) -> None:
    """Refuse to purge a project that Label Studio does not have either.

    Purging a project twice is no mistake, but a wrong number is.
    """
    # An earlier purge may have left deleted text in the database's files.
    server.scrub(store.database)
    try:
        with open_studio(settings) as studio:
            get_project(studio, store.id)
    except ProjectMissingError:
        raise LabelthriftError(
            f"Neither Label Studio nor the database {store.database.name} has a project "
            f"{store.id}, so nothing was purged. Check the number, and MODEL_DIR and DATABASE_URL."
        ) from None
