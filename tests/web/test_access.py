"""Who may use the dashboard of a real server. Its Label Studio is switched off."""

import re
from types import SimpleNamespace

import httpx
import pytest

from labelthrift.demo.processes import free_port
from labelthrift.service.store.records import Link
from tests.support.deployment import Deployment

PROJECT = SimpleNamespace(id=4)
PAGE = "/dashboard/projects/4/"


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}", token="never-in-a-page")
    redis = {"REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    with Deployment(nowhere, tmp_path_factory.mktemp("web"), **redis) as deployment:
        store = deployment.serve().store(PROJECT)
        store.ensure()
        store.update(link=Link(1, deployment.url), created_at="long ago", title="Letters")
        yield deployment


@pytest.fixture
def http(backend):
    with httpx.Client(base_url=backend.url) as client:
        yield client


def token(http):
    return re.search('name="token" value="(.+?)"', http.get(PAGE).text)[1]


@pytest.mark.parametrize("form", ["strategy", "options", "connect", "disconnect"])
@pytest.mark.parametrize("guess", [{}, {"token": ""}, {"token": "guéss"}])
def test_a_form_without_the_pages_token_is_refused(backend, http, form, guess):
    fields = {"strategy": "off", "control_percent": 50, "queues": "shared"}
    before = backend.store(PROJECT).get().options
    assert http.post(PAGE + form, data=fields | guess).status_code == 403
    assert backend.store(PROJECT).get().options == before


def test_a_form_changes_the_options_or_says_what_is_wrong(backend, http):
    fields = {"token": token(http), "queues": "personal", "pre_annotate": "on"}
    assert http.post(f"{PAGE}options", data=fields | {"control_percent": 25}).status_code == 303
    status = backend.status(PROJECT)
    assert (status["control_share"], status["pre_annotate"]) == (0.25, True)

    refused = http.post(f"{PAGE}options", data=fields | {"control_percent": 250})
    assert refused.status_code == 400
    assert "100" in refused.text
    refused = http.post(f"{PAGE}strategy", data=fields | {"strategy": "<b>"})
    assert "cannot be &lt;b&gt;" in refused.text


def test_without_a_password_it_answers_only_to_local_names(http):
    assert http.get(PAGE, headers={"Host": "localhost:9090"}).status_code == 200
    refused = http.get(PAGE, headers={"Host": "elsewhere.invalid"})
    assert refused.status_code == 403
    assert token(http) not in refused.text


def test_connected_projects_are_listed_while_label_studio_is_down(http):
    page = http.get("/", headers={"Accept": "text/html"}, follow_redirects=True)
    assert "Letters" in page.text
    assert "Label Studio does not answer" in page.text
    assert "never-in-a-page" not in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert http.get("/").json()["status"] == "UP"


def test_there_is_no_model_to_download_before_the_first_one(http):
    assert "has no model yet" in http.get(f"{PAGE}model.zip").text
