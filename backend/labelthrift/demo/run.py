"""The demo from start to Ctrl-C."""

import os
import shlex
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.demo.local_studio import USERNAME, LocalStudio, install_studio, running_studio
from labelthrift.demo.processes import free_port, log_tail, running
from labelthrift.demo.samples import SAMPLES, task_data
from labelthrift.demo.simulated_team import settled, work_midway
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.seeding import create_project
from labelthrift.managing.connection import connect
from labelthrift.reporting.status import Status
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SIMULATED = (
    "The annotations so far are generated, and their annotators simulated. One is careless.\n"
    "The dashboard shows the hours that the model would spare. To prove its labels, begin an\n"
    "audit under Finish, and label its tasks yourself.\n"
)
WELCOME = """
The demo is running, on {tasks:,} sentences generated from templates. None is about a real patient.

  Open      {url}/projects/{project}/data
  Email     {email}
  Password  {password}
  Dashboard {dashboard}/dashboard/projects/{project}/

Click "Label All Tasks" and {instruction}.
{state}
Once there is a model, each Submit refits it and reorders the queue. Its answers are suggested
once they are right often enough. Some tasks stay blank, because they measure the model.

In another terminal:
  . {env_file}
  labelthrift status --project {project}

Ctrl-C stops everything and deletes the demo's data."""


def run_demo(job: TaskType, tasks: int, midway: bool, say: Callable[[str], object]) -> None:
    """Start Label Studio and the backend on a sample project, and run until Ctrl-C."""
    for stop in STOP_SIGNALS:
        signal.signal(stop, _interrupt_once)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        home = install_studio(say)
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="labelthrift-demo-")))
        say("Starting Label Studio and the backend.")
        # A port is free until its server is up, so two demos must not start theirs at once.
        starting = FileLock(home.parent / "ports.lock")
        stack.enter_context(starting)
        studio = LocalStudio(free_port(8080))
        stack.enter_context(running_studio(home, folder, studio))
        # Every setting is overridden, so that the demo cannot touch a real deployment.
        variables = dict.fromkeys(map(str.upper, Settings.model_fields), "") | {
            "LABEL_STUDIO_URL": studio.url,
            "LABEL_STUDIO_API_KEY": studio.token,
            "MODEL_DIR": str(folder / "labelthrift"),
        }
        os.environ.update(variables)
        port = free_port(9090)
        url = f"http://127.0.0.1:{port}"
        serve = [sys.executable, "-m", "labelthrift", "serve", "--port", str(port)]
        log = folder / "labelthrift.log"
        server = stack.enter_context(running(serve, os.environ, log, f"{url}/health"))
        starting.release()
        say(f"Importing and indexing {tasks:,} sentences.")
        status = _ordered_project(job, tasks, url, midway, say)
        say(
            WELCOME.format(
                tasks=tasks,
                url=studio.url,
                dashboard=url,
                project=status.project,
                instruction=SAMPLES[job].instruction,
                state=(SIMULATED if midway else "") + " ".join([status.reason, *status.notes]),
                email=USERNAME,
                password=studio.password,
                env_file=_write_env_file(folder / "env.sh", variables),
            )
        )
        server.wait()
        raise LabelthriftError(f"The backend stopped. {log_tail(log)}")
    say("The demo has stopped.")


def _ordered_project(
    job: TaskType, tasks: int, backend_url: str, midway: bool, say: Callable[[str], object]
) -> Status:
    """Create and connect the sample project, and wait until it has an order."""
    settings = Settings.load()
    sample = SAMPLES[job]
    sentences = {sentence.text: sentence for sentence in sample.sentences(tasks, hard=True)}
    with open_studio(settings) as studio:
        data = [task_data(sentence, job) for sentence in sentences.values()]
        title = f"{sample.title} ({'simulated annotators' if midway else 'generated sentences'})"
        project = create_project(studio, title, sample.config, data)
    store = ProjectStore(Database(settings), project)
    connect(settings, store, backend_url, {})
    say("Fetching the encoder, and encoding the first sentences.")
    settled(settings, store, lambda status: bool(status.encoder or _has_no_encoder(store)))
    if midway:
        work_midway(settings, store, sentences, say)
    return settled(settings, store, lambda status: status.state != "starting")


def _has_no_encoder(store: ProjectStore) -> bool:
    """Whether the encoder has failed, so that waiting for it is in vain."""
    encoding = store.get().encoding
    return bool(encoding and encoding.problem)


def _write_env_file(path: Path, variables: Mapping[str, str]) -> Path:
    """Write a script that points another shell's `labelthrift` at the demo."""
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    lines.append(f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    path.write_text("\n".join(lines) + "\n")
    return path


def _interrupt_once(*_: object) -> None:
    """Stop the demo, and ignore further signals.

    A second Ctrl-C must not cut the clean-up short.
    """
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt
