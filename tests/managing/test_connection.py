"""connect and disconnect leave nothing behind, whether they succeed or fail."""

import json
import re
import time
from threading import Event, Thread

import pytest

from labelthrift.demo.processes import free_port
from tests.support.deployment import Deployment, wait_for
from tests.support.studio_api import region
from tests.support.their_backend import Handler, their_backend

PICTURES = """<View><Image name="picture" value="$text"/>
<Choices name="kind" toName="picture"><Choice value="cat"/></Choices></View>"""


def add_their_predictions(project):
    for task in list(project.sentences)[::3]:
        result = [
            *project.result(task),
            region(project.sentences[task].text, 0, 1, "not in config"),
        ]
        theirs = {"task": task, "result": result, "score": 0.5}
        project.call("POST", "/api/predictions/", theirs | {"model_version": "theirs"})
    project.call("POST", "/api/predictions/", theirs)


def test_disconnect_leaves_the_project_as_it_was(backend, new_project):
    project = new_project(50, sampling="Uniform sampling")
    project.label(25)
    add_their_predictions(project)
    project.change(model_version="theirs")
    project.call("POST", "/api/dm/views/", {"project": project.id, "data": {"title": "Review"}})
    project.call("POST", "/api/webhooks/", {"project": project.id, "url": f"{backend.url}/theirs"})
    before = project.snapshot()

    connecting = (
        "connect",
        "--encoder=none",
        "--project",
        project.id,
        "--backend-url",
        backend.url,
    )
    found = backend.run(*connecting, "--dry-run").stdout
    assert "25 annotations" in found
    assert 'pre-annotations of "theirs"' in found
    assert project.snapshot() == before
    assert backend.store(project).find() is None

    assert 'pre-annotations of "theirs"' in backend.run(*connecting).stderr
    backend.settled(project, state="ordering", queued=25)
    backend.connect(project, "--queues", "personal", "--pre-annotate")
    assert len(project.backends()) == 1
    assert len(project.webhooks()) == 2
    assert project.snapshot()["settings"] != before["settings"]
    assert any('"theirs"' in note for note in backend.status(project)["notes"])

    (advice,) = re.findall("`labelthrift (.*?)`", backend.disconnect(project).stderr)
    backend.run(*advice.split())
    assert project.snapshot() == before
    assert "already" in backend.disconnect(project).stderr
    assert backend.status(project)["state"] == "off"
    assert backend.connect(project)["state"] == "ordering"


@pytest.mark.parametrize(
    ("variables", "flags", "advice"),
    [
        ({"LABEL_STUDIO_API_KEY": "wrong-token"}, [], "LABEL_STUDIO_API_KEY"),
        ({"LABEL_STUDIO_URL": "{nowhere}"}, [], "LABEL_STUDIO_URL"),
        ({"LABEL_STUDIO_URL": "{backend}"}, [], "not Label Studio"),
        ({"BASIC_AUTH_PASS": "wrong"}, [], "BASIC_AUTH_PASS"),
        ({"MODEL_DIR": "elsewhere"}, [], "same MODEL_DIR"),
        ({}, ["--backend-url", "{nowhere}"], "labelthrift serve"),
        ({}, ["--project", "999999"], "no project 999999"),
        ({}, ["--language", "qq"], "--language"),
        ({}, ["--no-training-from", "999999"], "no member"),
        ({}, ["--test-tasks", "999999999"], "no such task"),
    ],
)
def test_a_failed_connect_gives_advice_and_changes_nothing(
    backend, new_project, variables, flags, advice
):
    project = new_project(5)
    before = project.snapshot()
    places = {"nowhere": f"http://127.0.0.1:{free_port()}", "backend": backend.url}
    failed = backend.run(
        *("connect", "--encoder=none", "--project", project.id, "--backend-url", backend.url),
        *(flag.format(**places) for flag in flags),
        exit_code=2,
        **{name: value.format(**places) for name, value in variables.items()},
    )
    assert advice in failed.stderr
    assert "wrong-token" not in failed.stderr
    assert project.snapshot() == before


@pytest.mark.parametrize("is_connected", [False, True])
def test_a_failed_connect_is_not_brought_back_by_a_slow_listing(backend, new_project, is_connected):
    """Label Studio saves each backend that it lists, as it was before it called /setup."""
    project = new_project(5)
    if is_connected:
        backend.connect(project)
    listing = Thread(target=project.backends)
    is_listed = Event()
    setups = []

    class SlowToTheListing(Handler):
        def do_POST(self):  # noqa: N802
            setups.append(self.path)
            # The first call checks the address, and the second comes once it is saved.
            if len(setups) == 2:
                listing.start()
                is_listed.wait(2)
            elif len(setups) == 3:
                is_listed.set()
                time.sleep(2.5)
            super().do_POST()

    def addresses():
        return [entry["url"] for entry in project.backends() + project.webhooks()]

    before = addresses()
    with their_backend(SlowToTheListing) as url:
        flags = "--encoder=none", "--project", project.id, "--backend-url", url
        backend.run("connect", *flags, exit_code=2)
        listing.join()
        assert addresses() == before


def test_an_unsupported_config_is_refused(backend, new_project):
    project = new_project(5, config=PICTURES)
    before = project.snapshot()
    connecting = (
        "connect",
        "--encoder=none",
        "--project",
        project.id,
        "--backend-url",
        backend.url,
    )
    assert "<Image>" in backend.run(*connecting, exit_code=2).stderr
    assert project.snapshot() == before


@pytest.mark.slow
def test_connect_moves_to_a_new_address_only_if_the_same_backend_is_there(
    studio, backend, new_project, tmp_path
):
    project = new_project(5)
    backend.connect(project)
    connecting = ("connect", "--encoder=none", "--project", project.id, "--backend-url")

    def addresses():
        return [each["url"] for each in project.backends() + project.webhooks()]

    with Deployment(studio, tmp_path) as stranger:
        backend.run(*connecting, stranger.serve().url, exit_code=2)
        assert addresses() == [backend.url, f"{backend.url}/webhook"]
    alias = backend.url.replace("127.0.0.1", "localhost")
    backend.run(*connecting, alias)
    assert addresses() == [alias, f"{alias}/webhook"]


def test_a_deleted_project_is_reported_and_its_rounds_stop(backend, new_project):
    project = new_project(5)
    backend.connect(project)
    project.call("DELETE", f"{project.path}/")
    backend.run("configure", "--project", project.id)
    assert "has been deleted" in backend.settled(project, state="error")["reason"]
    assert backend.store(project).is_missing()
    assert "nothing was restored" in backend.disconnect(project).stderr
    backend.run("disconnect", "--project", project.id, "--purge")
    assert backend.store(project).find() is None
    unknown = backend.run("disconnect", "--project", 77_777, "--purge", exit_code=2)
    assert "nothing was purged" in unknown.stderr


def test_a_personal_access_token_works(studio, backend, new_project):
    project = new_project(5)
    token = studio.call("POST", "/api/token/")["token"]
    connecting = (
        "connect",
        "--encoder=none",
        "--project",
        project.id,
        "--backend-url",
        backend.url,
    )
    backend.run(*connecting, LABEL_STUDIO_API_KEY=token)
    backend.settled(project, state="warming-up")
    backend.run("disconnect", "--project", project.id, "--now", LABEL_STUDIO_API_KEY=token)
    assert project.predictions() == []


def test_adding_and_deleting_the_model_in_label_studio_connects_and_disconnects(
    backend, new_project
):
    project = new_project(30)
    before = project.snapshot()
    model = {"project": project.id, "url": backend.url, "title": "Our backend"}
    password = {"basic_auth_user": "studio", "basic_auth_pass": backend.env["BASIC_AUTH_PASS"]}
    added = project.call("POST", "/api/ml/", model | password | {"auth_method": "BASIC_AUTH"})
    wait_for(project.queue, "a queue")
    backend.settled(project, state="warming-up")
    assert project.next_task() == project.queue()[0]

    project.call("DELETE", f"/api/ml/{added['id']}")
    backend.timer_rings(project)
    backend.settled(project, connected=False)
    backend.wait_for_sweep(project)
    assert project.snapshot() == before


def test_off_gives_the_settings_back_and_keeps_the_connection(backend, new_project):
    project = new_project(30)
    backend.connect(project)
    assert backend.configure(project, "--strategy", "off")["state"] == "off"
    assert project.predictions() == []
    assert project.next_task() == min(project.sentences)

    project.change(sampling="Uniform sampling")
    assert backend.configure(project, "--strategy", "cause")["state"] == "warming-up"
    assert project.settings()["sampling"] == "Uncertainty sampling"
    backend.disconnect(project)
    assert project.settings()["sampling"] == "Uniform sampling"


def test_status_has_the_promised_keys(studio, backend, new_project):
    project = new_project(30)
    project.label(3)
    project.submit(max(project.sentences), was_cancelled=True)
    backend.connect(project)
    status = json.loads(backend.run("status", "--project", project.id, "--json").stdout)
    page = f"{studio.url}/projects/{project.id}/data"
    promised = {
        "project": project.id,
        "strategy": "cost-cause",
        "state": "warming-up",
        "reason": "Tasks are served in random order until 20 are labelled (3 so far).",
        "round": 1,
        "tasks": 30,
        "annotations_seen": 3,
        "stop_advised": False,
    }
    (annotator,) = status["annotators"]
    assert {"id": studio.admin.id, "annotations": 3, "queue_url": page}.items() <= annotator.items()
    assert promised.items() <= status.items()
    assert promised["reason"] in backend.run("status", "--project", project.id).stdout
