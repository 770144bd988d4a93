"""Each link is broken in turn, on real processes. `doctor` names it, and ordering comes back."""

import json
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import jwt
import pytest
from prometheus_client.parser import text_string_to_metric_families
from rq import Queue

from labelthrift.core.errors import LabelthriftError
from labelthrift.demo.processes import free_port
from labelthrift.doctor.examination import examine
from labelthrift.jobs.runners import open_redis
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.identity import owner
from labelthrift.store.server import live_heartbeat
from tests.support.deployment import Deployment, RedisServer, wait_for
from tests.support.rows import job_of, set_columns, set_job
from tests.support.studio_api import LABEL_CONFIG, OUR_VERSION
from tests.support.studio_server import TESTED_VERSION


@pytest.fixture
def own(studio, tmp_path):
    """A deployment that a test may ruin."""
    with RedisServer(tmp_path) as redis, Deployment(studio, tmp_path, REDIS_URL=redis.url) as own:
        own.redis = redis
        yield own.start_worker().serve()


def failures(backend, project, **variables):
    checks = examine(backend.settings(**variables), project.id).checks
    return {check.name: check.finding for check in checks if check.outcome == "failed"}


def assert_named(backend, project, link, fix, **variables):
    found = failures(backend, project, **variables)
    assert list(found) == [link], found
    assert fix in found[link]


@contextmanager
def no_rounds(backend, project):
    """Or they would repair the link before it is looked at."""
    with backend.store(project).database.lock(project.id, wait=None):
        yield


def assert_ordering_goes_on(backend, project):
    seen = backend.status(project)["annotations_seen"]
    project.submit(project.queue()[0])
    backend.settled(project, annotations_seen=seen + 1)
    assert project.queue()[0] not in {each["task"] for each in project.annotations()}
    assert project.settings()["model_version"] == OUR_VERSION


def test_doctor_names_each_broken_link_of_a_project(studio, backend, new_project, dashboard):
    project = new_project(30)
    assert_named(backend, project, "project", "labelthrift connect")
    backend.connect(project)
    report = json.loads(backend.run("doctor", "--project", project.id, "--json").stdout)
    assert report["ok"]
    assert [each["outcome"] for each in report["checks"]] == ["passed"] * 14

    nowhere = f"http://127.0.0.1:{free_port()}"
    assert_named(backend, project, "label-studio", "LABEL_STUDIO_URL", LABEL_STUDIO_URL=nowhere)
    assert_named(backend, project, "label-studio", "not Label", LABEL_STUDIO_URL=backend.url)
    assert_named(backend, project, "database", "DATABASE_URL", DATABASE_URL="sqlite:////proc/no/db")

    (model,), (hook,) = project.backends(), project.webhooks()
    with no_rounds(backend, project):
        project.change(sampling="Uniform sampling")
        assert_named(backend, project, "ordering", "Uniform sampling")
        assert (
            "FAILED  ordering" in backend.run("doctor", "--project", project.id, exit_code=1).stdout
        )
        dashboard.page.goto(f"/dashboard/doctor?project={project.id}")
        dashboard.shows(".check.failed", "labelthrift configure")
        dashboard.screenshot("doctor")
        project.change(sampling="Uncertainty sampling")

        project.change(label_config=LABEL_CONFIG.replace("<Text ", "<Audio "))
        assert_named(backend, project, "config", "<Audio>")
        project.change(label_config=LABEL_CONFIG)

        set_columns(backend.store(project), looked_at=time.time() - 600)
        set_job(backend.store(project), timer_at=0.0)
        assert_named(backend, project, "queue", "No round has finished")
        assert backend.status(project)["state"] == "error"

        project.call("PATCH", f"/api/webhooks/{hook['id']}/", {"is_active": False})
        assert_named(backend, project, "webhook", f"--backend-url {backend.url}")

        project.call("DELETE", f"/api/ml/{model['id']}")
        assert_named(backend, project, "way-back", "deleted")


def test_bad_tokens_are_named_and_a_good_one_is_renewed(studio, backend, new_project):
    project, person = new_project(5), studio.sign_up("holder")
    backend.connect(project)
    personal = person.call("POST", "/api/token/")["token"]
    assert failures(backend, project, LABEL_STUDIO_API_KEY=personal) == {}

    with open_studio(backend.settings(LABEL_STUDIO_API_KEY=personal)) as opened:
        access = opened.sdk.get_auth_headers()["Authorization"].split()[1]
        # Valid by our clock and refused by Label Studio, as when the two clocks differ.
        opened.sdk._client_wrapper._tokens_client._access_token = f"{access[:-8]}AAAAAAAA"
        assert owner(opened) == person.email

    person.call("POST", "/api/token/blacklist/", {"refresh": personal})
    expired = jwt.encode({"token_type": "refresh", "exp": 1}, "x" * 32)
    for token, cause in {
        personal: "blacklisted",
        expired: "expired",
        access: "short-lived",
        personal.rpartition(".")[0]: "copy all of it",
    }.items():
        assert_named(backend, project, "token", cause, LABEL_STUDIO_API_KEY=token)
        assert token not in str(failures(backend, project, LABEL_STUDIO_API_KEY=token))


@pytest.mark.slow
def test_processes_may_be_killed_restarted_and_stopped(own, new_project):
    project = new_project(60)
    project.label(20)
    own.connect(project)
    store, queue = own.store(project), project.queue()

    own.redis.stop()
    assert_named(own, project, "redis", "REDIS_URL")
    own.redis.start()
    assert_ordering_goes_on(own, project)

    # As a crash of crfsuite would, and then as a machine that runs out of memory.
    for crash in (lambda: os.kill(own.round_pid(), signal.SIGSEGV), own.kill_worker):
        queue = project.queue()
        with own.round_frozen(project, lambda queue=queue: project.submit(queue[0])):
            crash()
    assert project.next_task() == queue[1]
    open_redis(own.settings()).flushall()
    assert_named(own, project, "worker", "labelthrift worker")
    (job,) = wait_for(
        Queue("labelthrift-round", connection=open_redis(own.settings())).get_jobs, "a job"
    )
    assert job.timeout > 3600, "RQ's default would end a long first round"

    own.start_worker().settled(project, annotations_seen=23, measuring=False)
    assert not list(Path(own.env["MODEL_DIR"], "cache").glob("scratch-*/*"))
    metrics = {
        (sample.name, sample.labels.get("job")): sample.value
        for family in text_string_to_metric_families(httpx.get(f"{own.url}/metrics").text)
        for sample in family.samples
        if sample.labels["project"] == str(project.id)
    }
    assert metrics["labelthrift_failures_total", "round"] >= 1
    assert metrics["labelthrift_round_seconds_count", None] == store.get().report.round
    assert f"Project {project.id}, round {store.get().report.round}: " in own.log.read_text()

    with own.round_frozen(project, lambda: project.submit(project.queue()[0])):
        own.worker.terminate()
    assert own.worker.wait(60) == 0
    assert store.get().report.annotations_seen == 24, "the round was finished first"
    own.server.terminate()
    assert own.server.wait(60) == 0
    open_redis(own.settings()).set("labelthrift:worker-alive", "so that only the server is missed")
    assert_named(own, project, "server", "labelthrift serve")

    # Label Studio still has the old address, as it would if localhost were another container.
    own.port = free_port()
    own.serve()
    wait_for(lambda: live_heartbeat(store.database), "the server to begin")
    assert_named(own, project, "way-back", "localhost is that container")


@pytest.mark.slow
def test_a_restarted_label_studio_that_blocks_local_addresses_is_named(
    studio, backend, new_project
):
    project = new_project(30)
    backend.connect(project)
    studio.server.stop()
    try:
        backend.run("configure", "--project", project.id)
        assert "does not answer" in backend.settled(project, state="error")["reason"]
        studio.server.start(SSRF_PROTECTION_ENABLED="true")
        backend.settled(project, state="warming-up")
        if TESTED_VERSION.startswith("1.20."):  # which never blocks a webhook
            assert failures(backend, project) == {}
        else:
            assert_named(backend, project, "webhook", "SSRF_PROTECTION_ENABLED=false")
    finally:
        studio.server.stop()
        studio.server.start()
    assert_ordering_goes_on(backend, project)


@pytest.mark.slow
def test_lost_repeated_and_disordered_webhooks_give_the_same_queue(backend, new_project):
    project = new_project(60)
    project.label(20)
    backend.connect(project)
    store, (hook,) = backend.store(project), project.webhooks()
    with no_rounds(backend, project):
        project.call("PATCH", f"/api/webhooks/{hook['id']}/", {"is_active": False})
        lost = [project.submit(task) for task in project.queue()[:3]]
    backend.timer_rings(project)
    before = backend.settled(project, annotations_seen=23)
    wait_for(lambda: [it["is_active"] for it in project.webhooks()] == [True], "a new webhook")

    queue, wanted = project.queue(), job_of(store).wanted
    with httpx.Client() as http, no_rounds(backend, project):
        for number in range(1000):
            event = {"action": "ANNOTATION_CREATED", "annotation": lost[-number % 3]}
            answer = http.post(hook["url"], json=event | {"project": {"id": project.id}})
            assert answer.status_code == 200
        wait_for(lambda: job_of(store).wanted > wanted, "the events to be noted")
    after = backend.settled(project)
    assert (project.queue(), after["round"]) == (queue, before["round"])


def test_label_studios_own_refusals_are_quoted(backend, new_project):
    project = new_project(1)
    for method, path, status in (
        ("DELETE", f"{project.path}/model-versions/", "400: .*model_version"),
        ("GET", "/api/projects/999999/model-versions/", "404: No Project"),
    ):
        with (
            pytest.raises(LabelthriftError, match=f"answered {method} {path} with {status}"),
            open_studio(backend.settings()) as studio,
        ):
            studio.request(method, path, {})
