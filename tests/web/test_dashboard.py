"""A manager's day in the browser. The annotations are generated."""

import csv
import json
import zipfile
from io import StringIO

import pytest
from playwright.sync_api import expect

from labelthrift.demo.sentences import Sentence, generate
from labelthrift.model import load
from tests.support.deployment import wait_for

SCRIPT = "<script>alert(1)</script>"


def test_a_manager_connects_switches_and_disconnects_by_clicking(
    backend, new_project, dashboard, sign_in
):
    project, page = new_project(0, title=f"Notes {SCRIPT}"), dashboard.page
    listed = page.locator(f"#project-{project.id}")
    page.goto("/")
    dashboard.screenshot("projects")
    listed.get_by_role("button", name="Connect").click()
    dashboard.shows("h1", f"Notes {SCRIPT}")
    dashboard.shows("#state", "no task with text")
    dashboard.screenshot("empty")

    project.add([Sentence(f"{SCRIPT} {each.text}", ()) for each in generate(3)])
    project.import_tasks([{"text": ""}])
    dashboard.shows("#state", "warming up")
    dashboard.screenshot("warming-up")
    page.get_by_role("link", name="See the latest round").click()
    dashboard.shows("#data", "not a string: 1")
    page.get_by_role("link", name="Settings").click()

    backend.configure(project, "--strategy", "random", "--control-share", 0, "--encoder", "none")
    with backend.worker_held():
        for task in project.add(generate(200, seed=1))[:25]:
            project.submit(task)
    backend.settled(project, annotations_seen=25)
    dashboard.shows("#forms", "random (in use)")
    random_queue, editor = project.queue(), sign_in(project)
    assert editor.label_all_tasks() == random_queue[0]

    page.get_by_role("radio", checked=True).focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    dashboard.shows("#history", "random → entropy less than a minute ago, from the dashboard")
    dashboard.screenshot("settings")
    page.goto(f"/dashboard/projects/{project.id}/activity")
    backend.settled(project, strategy="entropy")
    new_head = next(task for task in project.queue() if task != editor.task)
    with backend.worker_held():
        served = [editor.submit(), editor.submit()]
    assert served[0] == new_head
    assert served != random_queue[1:3]

    project.change(label_config=project.settings()["label_config"].replace("$text", "Hello"))
    backend.timer_rings(project)
    dashboard.shows("#failures", "shows no text")
    dashboard.screenshot("activity")
    page.get_by_role("link", name="Overview").click()
    dashboard.shows("#state", "error The labelling config")
    dashboard.screenshot("error")

    page.get_by_role("link", name="Projects").click()
    listed.get_by_text("Disconnect…").click()
    listed.get_by_role("button", name="Disconnect").click()
    dashboard.shows("main", "predictions stay for a day")
    page.get_by_role("link", name="See the results").click()
    dashboard.shows("#state", "disconnected")
    assert project.backends() == []
    page.get_by_role("link", name="Go to Finish").press("Enter")
    page.get_by_text("Delete our copy…").press("Enter")
    page.get_by_role("button", name="Delete").press("Enter")
    dashboard.shows("h1", "Our copy is deleted")
    page.get_by_role("link", name="Back to the projects").click()
    dashboard.shows(f"#project-{project.id}", "not connected")
    assert backend.store(project).find().created_at is None  # only its number waits for the sweep


def test_the_measures_and_the_model_can_be_taken_away(backend, new_project, dashboard, tmp_path):
    project, page = new_project(30), dashboard.page
    backend.connect(project, "--control-share", 1)
    with backend.worker_held():
        project.label(30)
    backend.settled(project, annotations_seen=30)
    status = backend.settled(project, measuring=False)
    f1 = status["f1"]
    assert 0 < f1["low"] < f1["value"] < f1["high"] < 1
    assert status["saving"]["verdict"] == "too-early"

    page.goto(f"/dashboard/projects/{project.id}/")
    dashboard.shows("#summary", f"How good is the model? {f1['value']:.2f}")
    dashboard.screenshot("measured")
    assert page.locator("#curve img").evaluate("image => image.naturalWidth") > 0
    page.get_by_role("link", name="Finish", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    printed = backend.run("status", "--project", project.id, "--csv").stdout
    assert download.value.path().read_bytes().decode("utf-8-sig") == printed
    last = [row for row in csv.DictReader(StringIO(printed)) if row["measure"] == "f1"][-1]
    assert float(last["value"]) == round(f1["value"], 4)

    zipfile.ZipFile(dashboard.prepared("link", "Download the model")).extractall(tmp_path)
    texts = [each.text for each in generate(20, seed=5)]
    exported = load(tmp_path / f"project-{project.id}-model").predict(texts)
    assert [[[it.start, it.end, it.label] for it in each.spans] for each in exported] == (
        backend.live_spans(project, texts)
    )

    page.get_by_role("link", name="Team", exact=True).click()
    dashboard.shows("#people", f"{project.studio.admin.email} 30")
    dashboard.screenshot("annotators")


def test_the_latest_choice_of_strategy_wins_wherever_it_was_made(backend, new_project):
    project = new_project(5)
    backend.connect(project)
    (model,) = project.backends()
    password = {"basic_auth_user": "studio", "basic_auth_pass": backend.env["BASIC_AUTH_PASS"]}

    def save_model(**fields):
        usual = {"project": project.id, "url": backend.url, "auth_method": "BASIC_AUTH"}
        project.call("PATCH", f"/api/ml/{model['id']}", usual | password | fields)
        return backend.status(project)

    assert save_model(extra_params=json.dumps({"strategy": "coverage"}))["strategy"] == "coverage"
    backend.configure(project, "--strategy", "random")
    assert save_model(title="Renamed")["strategy"] == "random"
    assert save_model(extra_params={"strategy": "coverage", "other": 1})["strategy"] == "random"
    refused = save_model(extra_params='{"strategy": "closest-init-pa"}')
    assert refused["strategy"] == "random"
    assert any('"closest-init-pa", and are ignored' in note for note in refused["notes"])
    history = save_model(extra_params='{"Strategy": " Entropy"}')["strategy_history"]
    assert [(each["strategy"], each["source"]) for each in history] == [
        ("cost-cause", "command line"),
        ("coverage", "Label Studio"),
        ("random", "command line"),
        ("entropy", "Label Studio"),
    ]


@pytest.mark.slow
def test_a_refused_option_is_explained_beside_its_field(studio, backend, new_project, dashboard):
    project, page = new_project(5), dashboard.page
    backend.connect(project, "--no-timing-from", studio.admin.email)
    page.goto(f"/dashboard/projects/{project.id}/settings")
    page.get_by_text("Start from what you have").click()
    terms = {"name": "own.csv", "mimeType": "text/csv", "buffer": b"zorb,test"}
    page.get_by_label("Terms").set_input_files(terms)
    page.get_by_text("Test set, and work to leave out").click()
    expect(page.get_by_label("Ignore the lead times of")).to_have_value(studio.admin.email)
    page.get_by_label("Test tasks").fill("abc")
    page.keyboard.press("Enter")
    dashboard.shows("#refusal", '"Test tasks" cannot be abc')
    expect(page.get_by_label("Test tasks")).to_be_focused()
    expect(page.get_by_label("Test tasks")).to_have_value("abc")
    dashboard.shows("#start", "choose own.csv again")
    dashboard.screenshot("refused")
    page.goto(page.url)  # the address that the refusal left

    backend.configure(project, "--control-share", 0.3, "--queues", "personal")
    page.get_by_label("Control share").fill("20")
    page.keyboard.press("Enter")
    dashboard.shows("#refusal", "was changed to 30 after this page was opened")
    page.get_by_role("button", name="Save options").click()
    assert backend.settled(project, control_share=0.2)["queues"] == "personal"
    dashboard.shows("#saved", "Saved: Control share.")

    # This page still shows the strategy that it was made with, and saving that undoes nothing.
    page.get_by_role("radio", checked=True).focus()
    with backend.worker_held():
        backend.run("configure", "--project", project.id, "--strategy", "random")
        page.get_by_role("button", name="Switch strategy").click()
    dashboard.shows("#saved", "Nothing was changed")
    assert backend.status(project)["strategy"] == "random"

    studio.admin.http.delete(f"{project.path}/")
    page.get_by_role("link", name="Overview").click()
    dashboard.shows("#summary", "Take what you need")
    dashboard.screenshot("deleted")
    backend.run("disconnect", "--project", project.id, "--purge")
    dashboard.shows("#stale", "not connected")


def test_doctors_repairs_have_buttons_and_a_new_password_needs_none(
    backend, new_project, dashboard
):
    project, page = new_project(5), dashboard.page
    backend.connect(project)
    with backend.database.lock(project.id, wait=None):  # or a round would repair it first
        project.call("DELETE", f"/api/webhooks/{project.webhooks()[0]['id']}/")
        page.goto(f"/dashboard/doctor?project={project.id}")
        dashboard.screenshot("doctor")
    page.get_by_role("button", name="Connect again").click()
    dashboard.shows("h1", "Generated sentences")
    assert len(project.webhooks()) == 1

    backend.settled(project)
    with project.studio.server.database() as database:  # its API refuses a wrong password
        database.execute(
            "UPDATE ml_mlbackend SET basic_auth_pass = 'old' WHERE project_id = ?", [project.id]
        )
    assert project.backends()[0]["state"] == "ER"
    backend.timer_rings(project)
    wait_for(lambda: project.backends()[0]["state"] == "CO", "the link to be repaired", pause=0.5)

    with project.studio.server.database() as database:
        moving = "UPDATE ml_mlbackend SET basic_auth_pass = 'old', url = ? WHERE project_id = ?"
        database.execute(moving, [backend.url.replace("127.0.0.1", "localhost"), project.id])
    assert project.backends()[0]["state"] == "ER"
    backend.timer_rings(project)
    wait_for(lambda: backend.store(project).get().link.moved, "the new address")
    assert project.backends()[0]["state"] == "ER"
