"""The Compose files' own commands and settings, as plain processes on loopback."""

import subprocess
from contextlib import ExitStack
from io import BytesIO
from types import SimpleNamespace
from uuid import uuid4
from zipfile import ZipFile

import httpx
import psycopg
import pytest
from rq import Queue

from labelthrift.demo.local_studio import VERSION, install_studio
from labelthrift.demo.processes import free_port, running
from labelthrift.demo.sentences import generate
from labelthrift.jobs.runners import open_redis, queue_name
from labelthrift.jobs.running import run_job
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from tests.support import compose
from tests.support.deployment import BIN, PAPERS_METHODS, Deployment, RedisServer, wait_for
from tests.support.postgres import running_postgres
from tests.support.rows import job_of, set_job
from tests.support.studio_api import StudioApi

pytestmark = pytest.mark.servers
WORKERS, SMALL_PROJECTS = 3, 9


@pytest.mark.parametrize("name", ["compose.yml", "compose.full.yml"])
def test_a_compose_file_is_valid_and_has_no_default_password(name):
    assert compose.services(name)["worker"]["command"] == ["worker"]
    given, text = compose.filled_in(), (compose.DOCKER / name).read_text()
    secret = [it for it in given if ("PASS" in it or "KEY" in it) and f"${{{it}" in text]
    assert secret
    for variable in secret:
        refused = compose.compose_config(name, **given | {variable: ""})
        assert refused.returncode
        assert variable in refused.stderr


def start_postgres(stack, service):
    """As its image does on an empty volume. Returns the port."""
    url, variables = stack.enter_context(running_postgres()), service["environment"]
    user, password = variables["POSTGRES_USER"], variables["POSTGRES_PASSWORD"]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD '{password}'")
        connection.execute(f"CREATE DATABASE {user}")
        connection.execute((compose.DOCKER / "databases.sql").read_text())
        return str(connection.info.port)


def signs_in(url, variables, origin):
    """As through a proxy, whose address is not the one that Label Studio sees."""
    with httpx.Client(base_url=url, timeout=60) as session:
        session.get("/user/login/")
        form = {
            "email": variables["LABEL_STUDIO_USERNAME"],
            "password": variables["LABEL_STUDIO_PASSWORD"],
        }
        form["csrfmiddlewaretoken"] = session.cookies["csrftoken"]
        return session.post("/user/login/", data=form, headers={"Origin": origin}).is_redirect


@pytest.fixture
def deployed(tmp_path):
    services = compose.services("compose.full.yml")
    assert services["label-studio"]["image"].endswith(f":{VERSION}")
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path))
        ports = {"postgres:5432": start_postgres(stack, services["postgres"])}
        ports |= {"redis:6379": redis.port, "label-studio:8080": free_port()}
        ports |= {"labelthrift.internal:9090": free_port()}

        def on_loopback(value):
            for address, port in ports.items():
                value = value.replace(address, f"127.0.0.1:{port}")
            return value

        # A variable without a value is passed on from the shell, if it is set there.
        variables = {
            k: on_loopback(v)
            for k, v in services["backend"]["environment"].items()
            if v is not None
        }
        assert services["worker"]["environment"] == services["backend"]["environment"]
        own = services["label-studio"]["environment"] | {"POSTGRE_HOST": "127.0.0.1"}
        own |= {"POSTGRE_PORT": ports["postgres:5432"], "LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path)}
        own |= {"PORT": str(ports["label-studio:8080"]), "PATH": "/usr/bin", "HOME": str(tmp_path)}
        url, program = variables["LABEL_STUDIO_URL"], install_studio(print) / "bin" / "label-studio"
        start = [program, "start", "--no-browser", "--internal-host", "127.0.0.1"]
        stack.enter_context(running(start, own, tmp_path / "studio.log", f"{url}/health"))
        assert signs_in(url, own, origin=own["LABEL_STUDIO_HOST"])
        studio = SimpleNamespace(url=url, token=variables["LABEL_STUDIO_API_KEY"], password="")

        backend = stack.enter_context(Deployment(studio, tmp_path, **variables))
        backend.port = ports["labelthrift.internal:9090"]
        (entry_point,), arguments, (python, flag, check) = compose.image_commands()
        assert BIN / entry_point == backend.program
        healthy = [BIN / python, flag, check.replace("9090", str(backend.port))]
        assert subprocess.run(healthy, capture_output=True).returncode
        backend.serve(*(each.replace("0.0.0.0", "127.0.0.1") for each in arguments[1:]))
        subprocess.run(healthy, check=True)
        yield StudioApi(studio), backend


def offer_jobs_twice(backend, project, kind):
    """As two servers would. Returns once the workers have taken them."""
    queue = Queue(queue_name(kind), connection=open_redis(backend.settings()))
    offered = [
        queue.enqueue(run_job, kind.value, project.id, job_id=f"project-{project.id}-{uuid4().hex}")
        for _ in range(2)
    ]
    wait_for(lambda: all(job.is_finished for job in offered), "the jobs")


@pytest.mark.slow
def test_three_workers_that_share_no_disk_keep_ten_projects_in_order(deployed, tmp_path):
    studio, backend = deployed
    folders = [tmp_path / f"worker-{number}" for number in range(WORKERS)]
    large = studio.new_project(generate(2000))
    backend.start_worker(MODEL_DIR=str(folders[0]))
    backend.run("connect", "--project", large.id, "--language", "xx", *PAPERS_METHODS)
    store = backend.store(large)
    with backend.current_round_frozen(large):  # as if it took hours
        for folder in folders[1:]:
            backend.start_worker(MODEL_DIR=str(folder))
        small = [studio.new_project(generate(12, seed)) for seed in range(SMALL_PROJECTS)]
        for project in small:
            project.label(4)
            backend.run(
                "connect",
                "--project",
                project.id,
                "--warm-up",
                4,
                "--language",
                "xx",
                *PAPERS_METHODS,
            )
        for project in small:
            backend.settled(project, state="ordering", annotations_seen=4)
            assert project.next_task() == project.queue()[0]
        set_job(store, not_before=0.0)
        offer_jobs_twice(backend, large, JobKind.ROUND)
        assert (store.get().report.round, job_of(store).attempts) == (0, 1)
    backend.settled(large, state="warming-up", tasks=2000, measuring=False)
    for kind in (JobKind.MEASURE, JobKind.REFIT):
        with store.database.lock(large.id, None, kind):
            ProjectStore(store.database, large.id).request(kind)
            offer_jobs_twice(backend, large, kind)
            assert job_of(store, kind).is_pending
    assert all(list(folder.glob("cache/pool-*.npz")) for folder in folders)

    project = small[0]
    sentence = next(iter(project.sentences.values()))
    spans = [[span.start, span.end, span.label] for span in sentence.spans]
    assert backend.live_spans(project, [sentence.text]) == [spans]
    assert not list(backend.settings().model_dir.rglob("*.npz")), "the server trained nothing"
    path, auth = f"dashboard/projects/{project.id}/model.zip", backend.settings().basic_auth
    archive = ZipFile(BytesIO(httpx.get(f"{backend.url}/{path}", auth=auth, timeout=60).content))
    assert any(name.endswith("weights.npz") for name in archive.namelist())
    assert backend.status(project)["annotators"][0]["queue_url"].startswith("http://localhost:8080")
    backend.run("doctor", "--project", project.id)

    backend.run("disconnect", "--project", project.id, "--purge")
    assert not list(tmp_path.rglob("labelthrift.sqlite3"))
    assert "Traceback" not in backend.log.read_text()
