"""The routes of a real server. Its Label Studio is switched off, and so is its Redis."""

from types import SimpleNamespace

import httpx
import pytest

from labelthrift.demo.processes import free_port
from labelthrift.store.records import Link
from tests.support.deployment import Deployment, wait_for
from tests.support.rows import job_of, set_columns

PASSWORD = ("studio", "secret")
PROJECT = SimpleNamespace(id=4)


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}", token="token")
    variables = dict(zip(("BASIC_AUTH_USER", "BASIC_AUTH_PASS"), PASSWORD, strict=True))
    variables["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}"
    with Deployment(nowhere, tmp_path_factory.mktemp("web"), **variables) as deployment:
        store = deployment.serve().store(PROJECT)
        store.ensure()
        set_columns(store, link=Link(1, deployment.url), created_at="long ago")
        yield deployment


@pytest.mark.parametrize(
    ("route", "body"), [("setup", {"project": "4.1700000000"}), ("predict", {"tasks": []})]
)
def test_setup_and_predict_need_the_password(backend, route, body):
    url = f"{backend.url}/{route}"
    assert httpx.post(url, json=body).status_code == 401
    assert httpx.post(url, json=body, auth=("studio", "guess")).status_code == 401
    assert httpx.post(url, json=body, auth=PASSWORD).status_code == 200


@pytest.mark.parametrize(
    "route", ["", "projects/4/", "projects/4/annotators", "projects/4/measures.csv"]
)
def test_the_dashboard_needs_the_password(backend, route):
    url = f"{backend.url}/dashboard/{route}"
    assert httpx.get(url).headers["WWW-Authenticate"].startswith("Basic")
    assert httpx.get(url, auth=("studio", "guess")).status_code == 401
    assert httpx.get(url, auth=PASSWORD).status_code == 200


def test_predict_has_no_answer_before_there_is_a_model(backend):
    body = {"project": "4.1700000000", "tasks": [{"data": {"text": "fever"}}]}
    assert httpx.post(f"{backend.url}/predict", json=body, auth=PASSWORD).json()["results"] == [[]]


def test_a_webhook_wakes_its_project_without_a_password_and_junk_does_not(backend):
    store = backend.store(PROJECT)
    with httpx.Client(base_url=backend.url) as http:
        for body in (b"", b"\xff", b"[" * 100_000, b'{"tasks": "' + b"x" * 3_000_000) * 5:
            assert http.post("/webhook", content=body).status_code == 200
        # The server's own start wakes it, and so does the first look that Label Studio fails.
        wanted = job_of(store).wanted
        assert wanted <= 2
        http.post("/webhook", json={"project": {"id": 4}})
    wait_for(lambda: job_of(store).wanted > wanted, "the project to be woken", seconds=20)


@pytest.mark.parametrize(
    ("body", "code", "advice"),
    [
        (b'{"tasks": [{"data": ' + b'{"a":' * 200 + b"1" + b"}" * 201 + b"]}", 422, "nested over"),
        (b'{"tasks": [{"id": NaN, "data": "\\ud800"}]}', 422, "body.tasks.0.id"),
        ((b" " * 10**6 for _ in range(101)), 413, "Too Large"),
    ],
    ids=["deep", "not encodable", "large"],
)
def test_a_request_past_a_limit_is_refused_with_advice(backend, body, code, advice):
    headers = {"Content-Type": "application/json"}
    answer = httpx.post(f"{backend.url}/predict", content=body, auth=PASSWORD, headers=headers)
    assert (answer.status_code, advice in answer.text) == (code, True)


def test_metrics_need_the_password(backend):
    assert httpx.get(f"{backend.url}/metrics").status_code == 401
    text = httpx.get(f"{backend.url}/metrics", auth=PASSWORD).text
    assert 'labelthrift_queued_tasks{project="4"} 0.0' in text


def test_status_says_that_redis_is_down_and_then_that_the_server_is(backend):
    httpx.post(f"{backend.url}/webhook", json={"project": {"id": 4}})
    wait_for(lambda: "REDIS_URL" in str(backend.status(PROJECT)), "advice on Redis")
    backend.server.terminate()
    backend.server.wait()
    status = backend.status(PROJECT)
    assert status["state"] == "error"
    assert "labelthrift serve" in status["reason"]
