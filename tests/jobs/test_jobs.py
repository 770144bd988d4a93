"""What only large projects reach, with the thresholds lowered. Jobs run here, one by one."""

import os
from unittest.mock import patch

import pytest

from labelthrift.jobs import running
from labelthrift.labelstudio.api import tasks as studio_tasks
from labelthrift.live.state import ProjectState
from labelthrift.live.sync import Sync
from labelthrift.store.database import JobKind
from labelthrift.store.models import load_model
from tests.support.deployment import PAPERS_METHODS
from tests.support.rows import set_job


@pytest.fixture
def run_job(backend):
    def run(kind, project, **variables):
        set_job(backend.store(project), timer_at=0.0, not_before=0.0)
        with patch.dict(os.environ, backend.env | variables):
            running.run_job(kind, project.id)
        return backend.store(project).find().link and backend.status(project)

    with backend.worker_held():
        yield run


def connect(backend, project, *flags):
    backend.run(
        "connect", "--project", project.id, "--backend-url", backend.url, *PAPERS_METHODS, *flags
    )


def test_the_queue_is_refreshed_before_a_slow_refit(backend, new_project, run_job, monkeypatch):
    monkeypatch.setattr("labelthrift.engine.round.MOST_TOKENS_WITHOUT_DELAY", 10)
    project = new_project(40)
    project.label(20)
    connect(backend, project)
    assert run_job(JobKind.ROUND, project)["annotations_seen"] == 20

    project.submit(done := project.queue()[0])
    status = run_job(JobKind.ROUND, project)
    assert done not in project.queue()
    assert (status["annotations_seen"], status["up_to_date"]) == (20, False)
    run_job(JobKind.REFIT, project)
    assert run_job(JobKind.ROUND, project)["annotations_seen"] == 21


def test_a_large_project_is_ordered_from_its_first_page_and_draws_controls_from_all(
    backend, new_project, run_job, monkeypatch
):
    project, read, reasons, keep = new_project(35), [], [], Sync.keep
    tasks = list(project.sentences)
    project.submit(tasks[-1])

    def interrupt_the_third_page(reader, page, files):
        reasons.append(backend.status(project)["reason"])
        if len(reasons) == 3:
            raise KeyboardInterrupt
        read.extend(task.id for task in page)
        return keep(reader, page, files)

    monkeypatch.setattr(studio_tasks, "PAGE_SIZE", 10)
    monkeypatch.setattr(Sync, "keep", interrupt_the_third_page)
    connect(backend, project)
    status = run_job(JobKind.ROUND, project)
    assert sorted(project.queue()) == tasks[:10]
    assert project.next_task() == project.queue()[0]
    assert (status["up_to_date"], backend.store(project).progress().state.controls) == (False, {})

    with pytest.raises(KeyboardInterrupt):
        run_job(JobKind.ROUND, project)
    assert "Read 20 of 35 tasks" in reasons[-1]
    assert run_job(JobKind.ROUND, project)["queued"] == 34
    assert read[:35] == tasks
    state = backend.store(project).progress().state
    assert (len(state.controls) > 0, state.outside) == (True, ())


def test_a_large_projects_rounds_refit_quickly_and_leave_full_fits_to_their_job(
    backend, new_project, run_job, monkeypatch
):
    def drift():
        return load_model(backend.database, project.id).models[0].model.warm_start.drift

    monkeypatch.setattr("labelthrift.engine.round.MOST_TOKENS_WITHOUT_DELAY", 10)
    project = new_project(40)
    project.label(20)
    connect(backend, project, "--strategy", "coverage")
    run_job(JobKind.ROUND, project)
    for task in project.queue()[:3]:
        project.submit(task)
    assert (run_job(JobKind.ROUND, project)["annotations_seen"], drift()) == (23, 3)
    read = ProjectState.usable

    def read_and_be_overtaken(*arguments):
        """The full fit ends while a round is at work, which must not undo it."""
        monkeypatch.setattr(ProjectState, "usable", read)
        with patch.dict(os.environ, backend.env):
            running.run_job(JobKind.REFIT, project.id)
        return read(*arguments)

    project.submit(project.queue()[0])
    monkeypatch.setattr(ProjectState, "usable", read_and_be_overtaken)
    assert (run_job(JobKind.ROUND, project)["annotations_seen"], drift()) == (24, 0)


def test_a_slow_refit_does_not_overwrite_a_newer_model(backend, new_project, run_job, monkeypatch):
    monkeypatch.setattr("labelthrift.engine.round.MOST_TOKENS_WITHOUT_DELAY", 10)
    project = new_project(40)
    project.label(20)
    connect(backend, project)
    run_job(JobKind.ROUND, project)
    project.submit(project.queue()[0])
    run_job(JobKind.ROUND, project)
    read = ProjectState.usable

    def read_and_be_overtaken(*arguments):
        """A new label makes the round fit a model itself, while the refit is still at work."""
        monkeypatch.setattr(ProjectState, "usable", read)
        config = project.settings()["label_config"]
        project.change(label_config=config.replace("</Labels>", '<Label value="new"/></Labels>'))
        run_job(JobKind.ROUND, project)
        return read(*arguments)

    monkeypatch.setattr(ProjectState, "usable", read_and_be_overtaken)
    run_job(JobKind.REFIT, project)
    assert ProjectState.usable is read
    assert "new" in load_model(backend.database, project.id).schema.questions[0].labels


def test_a_model_added_in_label_studio_is_adopted_after_a_failed_first_try(
    backend, new_project, run_job
):
    project = new_project(5)
    password = {"basic_auth_user": "studio", "basic_auth_pass": backend.env["BASIC_AUTH_PASS"]}
    model = {"project": project.id, "url": backend.url, "auth_method": "BASIC_AUTH"}
    project.call("POST", "/api/ml/", model | password)
    assert not run_job(JobKind.ROUND, project, LABEL_STUDIO_API_KEY="revoked")
    assert "refused the token" in backend.store(project).find().error
    assert run_job(JobKind.ROUND, project)["connected"]
