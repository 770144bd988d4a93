"""From connecting to purging by clicks, on PostgreSQL with an RQ worker. The team is simulated."""

import re

import numpy as np
import pytest
from sqlalchemy import select

from labelthrift.demo.sentences import generate
from labelthrift.selection.controls import control_order
from labelthrift.store.tables import StoredTask
from tests.support.deployment import Deployment, RedisServer
from tests.support.postgres import running_postgres
from tests.support.streams import answer_spot_checks


@pytest.fixture
def backend(studio, tmp_path):
    password = {"BASIC_AUTH_USER": "studio", "BASIC_AUTH_PASS": "a-password"}
    with (
        running_postgres() as url,
        RedisServer(tmp_path) as redis,
        Deployment(studio, tmp_path, REDIS_URL=redis.url, DATABASE_URL=url, **password) as backend,
    ):
        yield backend.start_worker().serve()
        assert "Traceback" not in backend.log.read_text()


@pytest.mark.slow
def test_the_first_screen_leads_a_manager_through_a_project(
    studio, backend, new_project, dashboard
):
    project, page = new_project(generate(700)), dashboard.page
    careful, hasty = map(studio.sign_up, ("careful", "hasty"))
    tasks = iter(control_order(np.array([*project.sentences]), project.id))

    def work(count, person, **fields):
        with backend.worker_held():
            for _ in range(count):
                project.submit(next(tasks), person, **fields)
        backend.settled(project, annotations=len(project.annotations()))
        backend.settled(project, measuring=False)

    def advises(text, picture):
        dashboard.shows("#summary", text)
        dashboard.screenshot(f"whole-{picture}")

    page.goto("/")
    page.locator(f"#project-{project.id}").get_by_role("button", name="Connect").click()
    dashboard.shows("h1", "Generated sentences")
    backend.configure(project, "--control-share", 1, "--encoder", "none", "--no-pre-annotate")
    advises("Keep labelling", "start")

    work(150, careful)  # a twentieth of this time pays for the spot checks
    work(12, hasty, lead_time=0.8, result=[])
    assert not backend.status(project)["concerns"]
    answer_spot_checks(backend, project, careful)
    advises("Talk to your team", "concern")
    page.get_by_role("link", name="Team", exact=True).click()
    dashboard.shows("#concerns", "faster than anybody could read")
    dashboard.screenshot("whole-team")

    page.get_by_role("button", name=re.compile(r"redo \d+ of their tasks")).click()
    dashboard.shows("#saved", "Saved: Have done again.")
    assert page.locator("#concerns .banner, #quality .error").count() == 0

    backend.configure(project, "--accuracy", 0.6)
    backend.settled(project, measuring=False)
    page.get_by_role("link", name="Overview").click()
    advises("Hand the easy tasks over", "hand-over")
    page.get_by_role("link", name="Finish", exact=True).click()
    page.get_by_label("Let the model finish").check()
    page.get_by_role("button", name="Apply").click()
    dashboard.shows("#finish", "The model has finished")
    handed_over = backend.settled(project, handing_over=False)["handed_over"]
    dashboard.screenshot("whole-finish")

    page.get_by_role("link", name="Overview").click()
    page.get_by_label("Target F1").fill("0,6")
    page.get_by_role("button", name="Forecast").click()
    advises("You can stop", "stop")

    before = project.annotations()
    page.get_by_role("link", name="Go to Finish").click()
    page.get_by_text("Disconnect…").click()
    page.get_by_role("button", name="Disconnect").click()
    page.get_by_role("link", name="See the results").click()
    advises("Take what you need", "disconnected")
    page.get_by_role("link", name="Go to Finish").click()
    page.get_by_text("Delete our copy…").click()
    page.get_by_role("button", name="Delete").click()
    dashboard.shows("h1", "Our copy is deleted")
    page.get_by_role("link", name="Back to the projects").click()
    dashboard.shows(f"#project-{project.id}", "not connected")
    dashboard.screenshot("whole-purged")
    with backend.database.transaction() as session:
        assert session.scalars(select(StoredTask.id)).all() == []
    kept = [it for it in project.predictions() if it["model_version"] == "labelthrift-trusted"]
    assert (len(kept), project.annotations()) == (handed_over, before)
    assert handed_over > 0
