"""Who may use the dashboard of a real server. Its Label Studio is switched off."""

import re
from types import SimpleNamespace

import httpx
import pytest

from labelthrift.core.errors import flag_of
from labelthrift.demo.processes import free_port
from labelthrift.options import OPTIONS, ProjectOptions
from labelthrift.store import server
from labelthrift.store.records import Link
from tests.support.deployment import Deployment
from tests.support.rows import set_columns

PROJECT = SimpleNamespace(id=4)
PAGE = "/dashboard/projects/4/"


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}", token="never-in-a-page")
    redis = {"REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    with Deployment(nowhere, tmp_path_factory.mktemp("web"), **redis) as deployment:
        store = deployment.serve().store(PROJECT)
        store.ensure()
        set_columns(store, link=Link(1, deployment.url), created_at="long ago", title="Letters")
        yield deployment


@pytest.fixture
def http(backend):
    with httpx.Client(base_url=backend.url) as client:
        yield client


def token(http):
    return re.search('name="token" value="(.+?)"', http.get(f"{PAGE}settings").text)[1]


@pytest.mark.parametrize("form", ["options", "connect", "disconnect"])
@pytest.mark.parametrize("guess", [{}, {"token": ""}, {"token": "guéss"}])
def test_a_form_without_the_pages_token_is_refused(backend, http, form, guess):
    fields = {"strategy": "off", "control_share": 50, "queues": "shared"}
    before = backend.store(PROJECT).get().options
    assert http.post(PAGE + form, data=fields | guess).status_code == 403
    assert backend.store(PROJECT).get().options == before


def test_a_form_changes_the_options_or_says_what_is_wrong(backend, http):
    fields = {"token": token(http), "queues": "personal", "pre_annotate": "on"}
    assert http.post(f"{PAGE}options", data=fields | {"control_share": 25}).status_code == 303
    status = backend.status(PROJECT)
    assert (status["control_share"], status["pre_annotate"]) == (0.25, True)

    refused = http.post(f"{PAGE}options", data=fields | {"control_share": 250})
    assert refused.status_code == 400
    assert "&#34;Control share&#34; cannot be 250%: give a number from 0% to 100%" in refused.text
    refused = http.post(f"{PAGE}options", data=fields | {"strategy": "<b>"})
    assert "cannot be &lt;b&gt;" in refused.text


@pytest.mark.parametrize("typed", ["0.85", "85", "85%", "0,85", " 85 % "])
def test_a_target_is_read_as_people_write_it(backend, http, typed):
    http.post(f"{PAGE}options?back=./", data={"token": token(http), "target_f1": typed})
    assert backend.store(PROJECT).get().options.target_f1 == 0.85


def test_a_target_just_above_one_is_no_percentage(http):
    refused = http.post(f"{PAGE}options?back=./", data={"token": token(http), "target_f1": "1.5"})
    assert refused.status_code == 400


def test_an_unknown_project_is_not_found_and_its_page_names_no_path(backend, http):
    answer = http.get("/dashboard/projects/5/")
    assert answer.status_code == 404
    assert backend.database.name not in answer.text


def test_a_project_that_is_not_read_yet_is_not_said_to_ask_nothing(http):
    assert "has not been read yet" in http.get(PAGE).text


def test_a_lead_can_be_taken_away_on_the_teams_page(backend, http):
    set_columns(backend.store(PROJECT), options=ProjectOptions(lead=("7",)))
    assert "Change the lead" in http.get(f"{PAGE}annotators").text
    fields = {"token": token(http), "lead": "", "was_lead": "7"}
    http.post(f"{PAGE}options?back=annotators", data=fields)
    assert backend.store(PROJECT).get().options.lead == ()


def test_a_form_sends_only_what_was_edited_and_an_empty_field_is_auto(backend, http):
    backend.run("configure", "--project", PROJECT.id, "--warm-up", 30, "--language", "nl")
    fields = {"language": "en", "was_language": "en", "warm_up": "", "was_warm_up": "30"}
    http.post(f"{PAGE}options", data=fields | {"token": token(http)})
    status = backend.status(PROJECT)
    assert (status["language"], status["warm_up"]) == ("nl", None)


def test_every_option_is_a_flag_a_field_and_a_status_key_and_goes_back_to_auto(backend, http):
    days = ["2026-03-01", "2026-03-02"]
    flags = "--strategy", "Random", "--re-check", "--no-pre-annotate", "--no-timing-from", days[0]
    backend.run("configure", "--project", PROJECT.id, *flags, "--no-timing-from", days[1])
    status = backend.status(PROJECT)
    page = "".join(http.get(PAGE + place).text for place in ("", "settings", "finish"))
    assert (status["re_check"], status["no_timing_from"]) == (True, days)
    assert status.keys() >= {*OPTIONS}
    # The LLM's fields have a page of their own, which shows the prompt and so needs Label Studio.
    assert [name for name in OPTIONS if f'name="{name}"' not in page] == ["llm", "llm_limit"]
    autos = (word for name in OPTIONS for word in (flag_of(name), "auto"))
    backend.run("configure", "--project", PROJECT.id, *autos)
    assert backend.store(PROJECT).get().options == ProjectOptions()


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


def test_without_a_password_the_protocol_answers_only_by_our_own_names(backend, http):
    def codes(name):
        asked = {"headers": {"Host": f"{name}:9090"}, "json": {"project": "4", "tasks": []}}
        routes = ("POST", "/setup"), ("POST", "/predict"), ("GET", "/metrics")
        return {http.request(*route, **asked).status_code for route in routes}

    assert (codes("localhost"), codes("thrift.example")) == ({200}, {403})
    server.note_connecting(backend.database, "http://Thrift.example:9090")
    assert (codes("thrift.example"), codes("other.example")) == ({200}, {403})


def test_a_right_to_left_mark_in_a_title_reaches_no_page(backend, http):
    set_columns(backend.store(PROJECT), title="Letters\u202e")
    assert "<bdi>Letters</bdi>" in http.get(PAGE).text
    assert "\u202e" not in http.get(PAGE).text + http.get(f"{PAGE}report.html").text
