"""One real Label Studio, Redis, backend, worker and Chromium for all live tests."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from labelthrift.demo.sentences import generate
from tests.support.dashboard import Dashboard
from tests.support.deployment import Deployment, RedisServer
from tests.support.editor import Editor
from tests.support.llm_servers import KEY, FakeLlm
from tests.support.studio_api import StudioApi
from tests.support.studio_server import StudioServer

# Python prints this when RQ's alarm goes off just as RQ takes it away. Nothing has failed.
LATE_ALARM = re.compile(r"Traceback.*\n(?:  .*\n)*OSError: Signal 14 ignored due to race condition")
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that `make check` leaves out."""
    for item in items:
        if {"studio", "chromium", "with_torch"} & set(item.fixturenames):
            item.add_marker("servers")


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    with StudioServer(tmp_path_factory.mktemp("studio")) as server:
        yield StudioApi(server)


@pytest.fixture(scope="session")
def shared_llm_server():
    with FakeLlm() as server:
        yield server
        server.shutdown()


@pytest.fixture
def llm_server(shared_llm_server):
    shared_llm_server.requests.clear()
    return shared_llm_server


@pytest.fixture(scope="session")
def shared_backend(studio, shared_llm_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backend")
    password = {"BASIC_AUTH_USER": "studio", "BASIC_AUTH_PASS": "not-in-any-log"}
    llm = {"LLM_URL": shared_llm_server.url, "LLM_API_KEY": KEY}
    with (
        RedisServer(folder) as redis,
        Deployment(
            studio, folder, REDIS_URL=redis.url, LOG_LEVEL="debug", **password, **llm
        ) as backend,
    ):
        yield backend.start_worker().serve()


@pytest.fixture
def backend(shared_backend):
    """Rounds go through Redis to an RQ worker. No test may leave a secret or a crash in the log."""
    start = shared_backend.log.stat().st_size
    yield shared_backend
    log = shared_backend.log.read_bytes()[start:].decode()
    assert "Traceback" not in LATE_ALARM.sub("", log)
    assert shared_backend.variables["LABEL_STUDIO_API_KEY"] not in log
    assert shared_backend.variables["BASIC_AUTH_PASS"] not in log


@pytest.fixture
def new_project(studio):
    """Projects are deleted afterwards, so that their timers do not slow later tests."""
    projects = []

    def create(sentences=300, **settings):
        sentences = generate(sentences) if isinstance(sentences, int) else sentences
        projects.append(studio.new_project(sentences, **settings))
        return projects[-1]

    yield create
    for project in projects:
        studio.admin.http.delete(f"{project.path}/")


@pytest.fixture(scope="session")
def chromium():
    path = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    assert path, "Chromium is not installed. `make test` installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)


@pytest.fixture
def sign_in(chromium):
    """Each person gets a browser profile of their own."""

    def open_editor(project, person=None):
        context = chromium.new_context(viewport={"width": 1400, "height": 800})
        return Editor(context, project, person or project.studio.admin)

    yield open_editor
    for context in chromium.contexts:
        context.close()


@pytest.fixture
def dashboard(chromium, backend):
    """No test may run users' scripts, break ours, or load anything from another host."""
    opened = Dashboard(chromium, backend)
    yield opened
    opened.page.context.close()
    assert opened.faults == []
