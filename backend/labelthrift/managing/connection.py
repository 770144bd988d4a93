"""Connect a project, and disconnect it."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace

from pydantic import HttpUrl, ValidationError

from labelthrift.core.errors import LabelthriftError
from labelthrift.labelstudio.api import backends, predictions
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.projects import RemoteProject, get_project, set_ordering
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.ordering import Ordering
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.live import their_predictions
from labelthrift.live.extra_params import apply_extra_params
from labelthrift.live.notes import described, unlearned
from labelthrift.live.project_ordering import own_ordering, same_project
from labelthrift.live.task_reader import TaskReader
from labelthrift.live.usage import first_read, first_texts, schema_of
from labelthrift.managing.budget import budget
from labelthrift.managing.disconnection import unregister, withdraw
from labelthrift.managing.option_checks import check_labels, check_llm, checked, with_files_read
from labelthrift.options import ProjectOptions
from labelthrift.settings import Settings
from labelthrift.store import server
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn, Link
from labelthrift.store.server import count_setups
from labelthrift.store.tables import Project

log = logging.getLogger(__name__)
MOST_TRIES = 3  # to find a backend that has just been added, or to take one back
LINK_CHECK_SECONDS = 25
# Label Studio waits one second for a backend's /health, and three for its /setup.
LONGEST_LISTING_SECONDS = 4


@dataclass(frozen=True)
class Plan:
    known: Project | None
    remote: RemoteProject
    changes: Mapping[str, object]
    options: ProjectOptions
    schema: Schema
    notes: list[str]

    @property
    def own_ordering(self) -> Ordering:
        """The project's settings for serving tasks, as they are without labelthrift."""
        ordering = self.remote.ordering
        return own_ordering(self.known, ordering) if self.known else ordering


def plan_connection(studio: Studio, store: ProjectStore, changes: Mapping[str, object]) -> Plan:
    """Work out what connecting would set up, without changing anything.

    It refuses a project that cannot be ordered, and options that do not fit it.
    """
    project = store.find()
    changes = checked(changes, store, lambda: nullcontext(studio))
    remote = same_project(studio, store, project)
    options = (project.options if project else ProjectOptions()).changed(changes)
    schema = schema_of(studio, store, remote, options)
    options.check_fit(schema.job)
    check_llm(studio.settings, changes, options, schema.questions)
    if schema.from_files:
        _check_files(studio, remote.id, schema)
    changes = with_files_read(changes, remote, schema)
    notes = check_labels(changes, schema.questions, project.renames if project else None)
    return Plan(project, remote, changes, options, schema, notes)


def _check_files(studio: Studio, project_id: int, schema: Schema) -> None:
    """Refuses a project of whose first files none can be read."""
    files = TextFiles(studio, project_id)
    causes = {task.set_aside for task in first_read(studio, project_id, TaskReader(schema, files))}
    if not causes or causes - {SetAside.ELSEWHERE, SetAside.NO_FILE, SetAside.NO_TEXT}:
        return
    if hosts := ",".join(sorted(files.unlisted_hosts)):
        raise LabelthriftError(
            f"The texts of project {project_id} are in files on {hosts}, and labelthrift calls "
            f"only hosts that its operator lists. Set STORAGE_HOSTS={hosts} for this command, the "
            'server and the workers. For cloud storage, you can switch off "Use pre-signed URLs" '
            "instead."
        )
    if causes != {SetAside.NO_TEXT}:
        raise LabelthriftError(
            f"Label Studio does not serve the files of project {project_id}. Open a task there, "
            "and check the addresses in the tasks and the project's Settings > Cloud Storage."
        )


def connect(
    settings: Settings,
    store: ProjectStore,
    url: str,
    changes: Mapping[str, object],
    source: ChangedIn = ChangedIn.COMMAND,
) -> list[str]:
    """Add our backend and webhook to a project, and store it with these options.

    Safe to repeat. On any failure the project is left as it was. Returns notes.
    """
    url = checked_url(url or settings.backend_url)
    with open_studio(settings) as studio, store.database.lock(store.id, wait=None):
        plan = plan_connection(studio, store, changes)
        remote = plan.remote
        ours = _existing_backend(studio, remote.id, url)
        server.note_connecting(store.database, url)
        with ExitStack() as undo:
            backend_id = backends.register_backend(
                studio, remote.id, url, settings.basic_auth, ours.id if ours else None
            )
            undo.callback(_take_back, studio, remote.id, Link(backend_id, url), ours)
            if ours is None:
                # Label Studio has just made the new backend the live model, if there was none.
                set_ordering(studio, remote.id, remote.ordering)
            if not _reaches_us(studio, store, backend_id):
                raise LabelthriftError(
                    f"What answers at {url} is not a labelthrift with the database that this one "
                    "uses. Check --backend-url. A command needs the same MODEL_DIR and "
                    "DATABASE_URL as `labelthrift serve`."
                )
            backends.ensure_webhook(studio, remote.id, url)
            undo.pop_all()
        if ours is not None:
            plan = replace(plan, remote=_without_live_model(studio, remote, ours))
            if ours.url != url:
                backends.delete_webhooks(studio, remote.id, ours.url)
        store.ensure()
        store.change_options(plan.changes, source, plan.schema.job)
        store.link(
            Link(backend_id, url, time.time(), studio.clock_ahead), remote.title, remote.created_at
        )
        learned = described(plan.schema) if len(plan.schema.questions) != 1 else []
        # Passages may be only the first of many, and a team that has begun knows its own pace.
        is_new = not (remote.annotations or store.get().split_from)
        texts = first_texts(studio, store.id, plan.schema) if is_new else []
        costs = budget(texts, remote.tasks, plan.schema, plan.options.control_share)
        return [*learned, *notes_on(plan, studio), *costs]


def notes_on(plan: Plan, studio: Studio) -> list[str]:
    """Say what became of any uploads, which tags are not learned, and whose predictions show."""
    name = their_predictions.wanted_name(plan.options, plan.own_ordering, plan.schema.job)
    versions = predictions.count_by_version(studio, plan.remote.id)
    theirs = their_predictions.find(studio, plan.remote.id, name, versions)
    findings = [*unlearned(plan.schema), *their_predictions.findings(plan.options, name, theirs)]
    return [*plan.notes, *map(str, findings)]


def adopt(studio: Studio, store: ProjectStore, project: Project) -> None:
    """Connect a project to which somebody added the backend under Settings > Model."""
    for _ in range(MOST_TRIES):  # Label Studio calls /setup before it saves the backend
        for backend in backends.list_backends(studio, store.id):
            if backend.added_by_connect:  # which links the project itself, or takes it back
                return
            if backend.answers_as_ours:
                remote = _without_live_model(studio, same_project(studio, store, project), backend)
                store.link(
                    Link(backend.id, backend.url, time.time()), remote.title, remote.created_at
                )
                with suppress(LabelthriftError):  # the first round reports a config that is unfit
                    job = schema_of(studio, store, remote, project.options).job
                    store.change_options({}, ChangedIn.STUDIO, job)
                apply_extra_params(store, store.get().extra_params or {})
                return
        time.sleep(1)


def check_link(settings: Settings, studio: Studio, store: ProjectStore, link: Link) -> None:
    """Follow what a manager did to our backend in Label Studio, and repair the webhook."""
    if time.time() - link.checked_at < LINK_CHECK_SECONDS:
        return
    backend = backends.find_backend(studio, store.id, link.backend_id)
    if backend is None:
        withdraw(studio, store, store.get(), link, get_project(studio, store.id))
        return
    url = backend.url
    if url != link.backend_url:
        backends.delete_webhooks(studio, store.id, link.backend_url)
    moved = link.moved or url != link.backend_url
    # Give Label Studio a changed password, but never for an address that may be a stranger's.
    if backend.refused and not moved:
        backends.register_backend(studio, store.id, url, settings.basic_auth, backend.id)
    store.save(link=Link(backend.id, url, time.time(), studio.clock_ahead, moved))
    backends.ensure_webhook(studio, store.id, url)


def checked_url(text: str) -> str:
    """Return the backend's address without a final slash. Only a plain address is accepted."""
    with suppress(ValidationError):
        url = HttpUrl(text)
        if not (url.username or url.password or url.query or url.fragment):
            return text.strip().rstrip("/")
    raise LabelthriftError(
        "--backend-url must be a plain address such as http://localhost:9090. A password goes in "
        "BASIC_AUTH_USER and BASIC_AUTH_PASS."
    )


def _reaches_us(studio: Studio, store: ProjectStore, backend_id: int) -> bool:
    """Ask Label Studio about the backend, which makes it call /setup, and see if we were called."""
    setups = count_setups(store.database)
    backends.find_backend(studio, store.id, backend_id)
    return count_setups(store.database) > setups


def _existing_backend(studio: Studio, project_id: int, url: str) -> backends.Backend | None:
    """Find our backend among the project's, and refuse somebody else's at the same address."""
    for backend in backends.list_backends(studio, project_id):
        if backend.is_ours:
            return backend
        if backend.url == url:
            raise LabelthriftError(
                f'Project {project_id} already has the model "{backend.title}" at {url}. Give '
                "labelthrift another address, or delete that model under Settings > Model."
            )
    return None


def _without_live_model(
    studio: Studio, remote: RemoteProject, ours: backends.Backend
) -> RemoteProject:
    """Undo what Label Studio does to an empty model version when a backend is added."""
    if remote.ordering.model_version != ours.title:
        return remote
    ordering = replace(remote.ordering, model_version="")
    set_ordering(studio, remote.id, ordering)
    return replace(remote, ordering=ordering)


def _take_back(studio: Studio, project_id: int, link: Link, old: backends.Backend | None) -> None:
    """Delete the backend that a failed `connect` has added, or give it its `old` address again.

    Whoever lists the backends meanwhile, as a labelthrift at that address does, makes Label Studio
    save what it read before our change. So the change is repeated until it outlasts such a listing.
    """
    for _ in range(MOST_TRIES):
        urls = {backend.id: backend.url for backend in backends.list_backends(studio, project_id)}
        if link.backend_id not in urls or (old and urls[link.backend_id] == old.url):
            return
        if old is None:
            unregister(studio, project_id, link)
        else:
            try:
                auth = studio.settings.basic_auth
                backends.register_backend(studio, project_id, old.url, auth, old.id)
            except LabelthriftError:  # Label Studio refuses an address that no longer answers.
                return
        time.sleep(LONGEST_LISTING_SECONDS)
