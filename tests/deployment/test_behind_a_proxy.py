import os
import time
from dataclasses import replace
from unittest.mock import patch

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.doctor import installation
from labelthrift.labelstudio.api import backends, predictions
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.connection import AskedToWaitError
from labelthrift.labelstudio.api.predictions import Prediction
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from tests.support.postgres import running_postgres
from tests.support.proxies import running_nginx, running_pgbouncer
from tests.support.studio_api import LABEL_CONFIG

LOCATIONS = """
location /studio/ {{ client_max_body_size 6k; proxy_pass {studio}/; }}
location /slow/ {{ limit_req zone=slow; proxy_pass {studio}/; }}
location /studio/data/upload/lost {{ return 504; }}
location /closed/ {{ add_header Retry-After 120 always; return 429; }}
location /thrift/ {{ proxy_pass {backend}/; proxy_set_header Host $host; }}
"""


@pytest.fixture(scope="module")
def proxy(studio, shared_backend, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with running_nginx(
        folder, LOCATIONS.format(studio=studio.url, backend=shared_backend.url)
    ) as url:
        yield url, folder


@pytest.fixture
def through(proxy, backend, monkeypatch):
    url, folder = proxy
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "cert.pem"))
    return lambda path: open_studio(backend.settings(LABEL_STUDIO_URL=f"{url}/{path}"))


def test_a_private_authority_needs_its_file_and_both_kinds_of_token_then_work(
    studio, proxy, backend
):
    url, folder = proxy

    def findings(**variables):
        with patch.dict(os.environ, variables):
            settings = backend.settings(LABEL_STUDIO_URL=f"{url}/studio", **variables)
            return installation.label_studio(settings), installation.token(settings)

    with pytest.raises(LabelthriftError, match="set SSL_CERT_FILE"):
        findings()
    trust = {"SSL_CERT_FILE": str(folder / "cert.pem")}
    assert "legacy token" in findings(**trust)[1]
    token = studio.sign_up("operator").call("POST", "/api/token/")["token"]
    assert "personal access token" in findings(**trust, LABEL_STUDIO_API_KEY=token)[1]


def test_a_batch_that_is_too_large_is_split(proxy, through, new_project):
    project = new_project(40)
    wanted = [Prediction(task, 0.5, project.result(task)) for task in project.sentences]
    with through("studio") as opened:
        assert len(predictions.create_in_bulk(opened, project.id, wanted)) == 40
    assert " 413 " in (proxy[1] / "access.log").read_text()
    assert len(project.predictions()) == 40
    huge = replace(wanted[0], result=[each for it in wanted for each in it.result])
    with pytest.raises(LabelthriftError, match="client_max_body_size"), through("studio") as opened:
        predictions.create_in_bulk(opened, project.id, [huge])


def test_a_rate_limit_is_waited_for(proxy, through, new_project):
    project = new_project(1)
    with through("slow") as opened:
        assert [get_project(opened, project.id).tasks for _ in range(3)] == [1, 1, 1]
    assert " 503 " in (proxy[1] / "access.log").read_text()
    with (
        pytest.raises(AskedToWaitError, match="429 and has us wait 120 s"),
        through("closed") as opened,
    ):
        get_project(opened, project.id)


def test_an_upload_is_read_under_a_sub_path(studio, through, new_project):
    project = new_project([], config=LABEL_CONFIG.replace('"$text"', '"$text" valueType="url"'))
    studio.admin.http.post(f"{project.path}/import", files={"a": ("a.html", b"Took aspirin.")})
    (upload,) = project.call("GET", f"{project.path}/file-uploads", all="true")
    with through("studio") as opened:
        address = f"/studio/data/upload/{upload['file'].partition('upload/')[2]}"
        files = TextFiles(opened, project.id)
        assert files.read(address) == "Took aspirin."
        assert files.read("/studio/data/upload/lost.txt") is SetAside.NO_FILE


@pytest.mark.slow
def test_the_dashboards_forms_work_under_tls_and_a_sub_path(proxy, backend, new_project, chromium):
    project, password = (
        new_project(5),
        dict(zip(("username", "password"), backend.settings().basic_auth, strict=True)),
    )
    backend.connect(project)
    with chromium.new_context(http_credentials=password, ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(f"{proxy[0]}/thrift/dashboard")
        page.locator(f"#title-{project.id} a").click()
        page.get_by_role("link", name="Settings").click()
        page.get_by_label("Control share").fill("25")
        with page.expect_navigation():
            page.get_by_role("button", name="Save options").click()
        assert page.url.startswith(f"{proxy[0]}/thrift/dashboard/projects/{project.id}/settings")
    assert backend.status(project)["control_share"] == 0.25


def test_the_time_is_label_studios_own_whatever_other_clocks_say(backend, new_project, monkeypatch):
    project, true_time = new_project(1), time.time
    backend.connect(project)
    monkeypatch.setattr(time, "time", lambda: true_time() + 7200)
    with open_studio(backend.settings()) as opened:
        backends.find_backend(opened, project.id, project.backends()[0]["id"])
        assert opened.now == pytest.approx(true_time(), abs=60)


@pytest.mark.servers
def test_locks_hold_through_pgbouncer_in_transaction_mode(tmp_path):
    with running_postgres() as direct, running_pgbouncer(direct) as url:
        database = Database.migrated(Settings(model_dir=tmp_path, database_url=url), pooled=True)
        with database.lock(1, wait=0) as acquired:
            for _ in range(8):  # psycopg would prepare a statement from its sixth use on
                assert (acquired, database.is_locked(1), database.is_locked(2)) == (
                    True,
                    True,
                    False,
                )
                assert ProjectStore(database, 1).find() is None
        assert not database.is_locked(1)
