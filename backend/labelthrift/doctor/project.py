"""The links of one project. Each returns what it found, or raises the fix."""

from urllib.parse import urlsplit

from labelthrift.core.errors import LabelthriftError
from labelthrift.doctor.findings import RepairableError
from labelthrift.encoders.choice import choose_encoder
from labelthrift.encoders.encoder import load_encoder
from labelthrift.labelstudio.api import backends, predictions
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.ordering import BY_ASCENDING_SCORE, QUEUE_VERSION
from labelthrift.live.asking import prompt_of
from labelthrift.live.notes import described
from labelthrift.live.project_ordering import same_project
from labelthrift.live.usage import schema_of
from labelthrift.options import OFF
from labelthrift.reporting.health import STALE_AFTER_SECONDS, queue_age
from labelthrift.reporting.status import project_status
from labelthrift.store.jobs import TIMER_SECONDS
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Link
from labelthrift.store.server import count_setups

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def connected(studio: Studio, store: ProjectStore) -> str:
    """Check that the project still exists in Label Studio, and is connected."""
    title = same_project(studio, store, store.find()).title
    _link(store)  # it raises if the project is disconnected
    return f'"{title}" is connected.'


def config(studio: Studio, store: ProjectStore) -> str:
    """Check that the labelling config can be read, and that the options fit it."""
    options = store.get().options
    schema = schema_of(studio, store, same_project(studio, store, store.find()), options)
    options.check_fit(schema.job)
    return " ".join(described(schema))


def encoder(studio: Studio, store: ProjectStore) -> str:
    """Fetch the project's encoder and run it here, since asking the hub would prove little."""
    project = store.get()
    encoding = project.current_encoding
    if project.asked_encoder is None:
        return "The project uses no encoder."
    encoder = project.kept_encoder or choose_encoder(
        project.options.encoder, project.language, project.job
    )
    # This raises if the encoder does not run.
    load_encoder(encoder)
    if encoding and encoding.problem:
        raise LabelthriftError(
            f"It runs here, but not in the worker's last try. {encoding.problem}"
        )
    return f"{encoder.name} runs here, at revision {encoder.revision[:12]}."


def llm(studio: Studio, store: ProjectStore) -> str:
    """Ask the project's LLM about a fixed text, which shows that the key and the model work."""
    project = store.get()
    if not project.options.llm:
        return "The project uses no LLM."
    from labelthrift.llm.client import Llm  # It is slow to load.

    prompt = prompt_of(same_project(studio, store, project), project.questions)
    Llm(studio.settings, project.options.llm, prompt).label("This is a test.")
    return f"{project.options.llm} replies at {studio.settings.llm_host}."


def way_back(studio: Studio, store: ProjectStore) -> str:
    """Check that Label Studio reaches this very backend, or else find out why not.

    Looking the backend up makes Label Studio call its /setup. If our database's count of those
    calls rises, the call has arrived here.
    """
    setups_before = count_setups(store.database)
    backend = backends.find_backend(studio, store.id, _link(store).backend_id)
    if backend is None:
        raise _connect_again(store, "Our model has been deleted under Settings > Model.")
    if backend.reached and count_setups(store.database) > setups_before:
        return f"Label Studio reaches the backend at {backend.url}."
    if backends.blocks_backend(studio, backend):
        raise LabelthriftError(
            f"Label Studio blocks {backend.url}. {backends.LOCAL_ADDRESS_ADVICE}"
        )
    if backend.refused:
        raise _connect_again(
            store,
            f"The backend at {backend.url} refuses Label Studio's call, usually for its "
            f"password. Use the server's BASIC_AUTH_USER and BASIC_AUTH_PASS here.",
        )
    problem = (
        f"What answers at {backend.url} is not a labelthrift with this database."
        if backend.reached
        else f"Label Studio cannot reach {backend.url}."
    )
    if not backend.reached and urlsplit(backend.url).hostname in LOOPBACK_NAMES:
        problem += f" {backends.CONTAINER_ADVICE}"
    advice = "If the server has another address as Label Studio sees it, give that one."
    raise _connect_again(store, f"{problem} {advice}")


def webhook(studio: Studio, store: ProjectStore) -> str:
    """Check that Label Studio may send us its events, and is set to."""
    url = _link(store).backend_url
    if backends.blocks_webhook(studio, store.id, url):
        raise LabelthriftError(
            f"Label Studio sends no webhook to {url}, so rounds come only every "
            f"{TIMER_SECONDS} s. {backends.LOCAL_ADDRESS_ADVICE}"
        )
    if not backends.has_webhook(studio, store.id, url):
        raise _connect_again(store, f"The webhook to {url}/webhook is missing or switched off.")
    return f"Every event is sent to {url}/webhook."


def ordering(studio: Studio, store: ProjectStore) -> str:
    """Check that the project's settings make Label Studio serve tasks in our order."""
    project = store.get()
    actual = same_project(studio, store, store.find()).ordering
    if project.options.strategy == OFF or project.original is None:
        return "The project has its own settings, since no queue is published."
    needed = {"sampling": BY_ASCENDING_SCORE, "model_version": QUEUE_VERSION}
    for name, value in needed.items():
        if getattr(actual, name) != value and project.report.queued:
            raise _start_a_round(
                store,
                f'The setting {name} is "{getattr(actual, name)}" and not "{value}", so tasks '
                f"are not served in our order.",
            )
    return "Label Studio serves tasks in our order."


def queue(studio: Studio, store: ProjectStore) -> str:
    """Check that no job keeps failing, and that the queue is fresh and has its predictions."""
    status = project_status(studio.settings, store)
    if status.state == "error":
        raise LabelthriftError(status.reason)
    for reported in status.findings:
        # A job can fail in the workers alone, as with a wrong key that only they were given.
        if reported.code == "job-failing":
            raise LabelthriftError(reported.text)
    age = queue_age(store.get())
    if age is None or status.state in (OFF, "starting"):
        return status.reason
    if age > STALE_AFTER_SECONDS:
        raise _start_a_round(store, f"No round has finished for {age:.0f} s.")
    if not status.queued:
        return status.reason
    if not predictions.count_by_version(studio, store.id).get(QUEUE_VERSION):
        raise _start_a_round(store, "Our predictions have been deleted in Label Studio.")
    return f"{status.queued:,} tasks are queued, and a round last looked at them {age:.0f} s ago."


def _link(store: ProjectStore) -> Link:
    """The project's link to Label Studio. It raises if the project is not connected."""
    link = store.get().link
    if link is None:
        raise store.not_connected()
    return link


def _connect_again(store: ProjectStore, problem: str) -> RepairableError:
    """Make the error for a problem that connecting again repairs."""
    command = f"connect --project {store.id} --backend-url {_link(store).backend_url}"
    return RepairableError(f"{problem} Run `labelthrift {command}`.", "connect")


def _start_a_round(store: ProjectStore, problem: str) -> RepairableError:
    """Make the error for a problem that the next round repairs."""
    return RepairableError(
        f"{problem} The next round repairs that. "
        f"`labelthrift configure --project {store.id}` starts one now.",
        "round",
    )
