"""What only large projects reach, with the thresholds lowered. Jobs run here, one by one."""

import os
from unittest.mock import patch

import pytest

from labelthrift.labelstudio.api import tasks as studio_tasks
from labelthrift.service.background import refit_chore, round_chore
from labelthrift.service.live import learn
from labelthrift.service.live.reader import Reader
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.store.models import load_model
from tests.support.deployment import PAPERS_METHODS
from tests.support.rows import set_columns


@pytest.fixture
def run_job(backend, monkeypatch):
    monkeypatch.setattr(os, "nice", lambda _: 0)

    def run(job, project, **variables):
        set_columns(backend.store(project), wake_at=0.0, retry_at=0.0)
        with patch.dict(os.environ, backend.env | variables):
            job.run(project.id)
        return backend.store(project).find().link and backend.status(project)

    with backend.worker_held():
        yield run


def connect(backend, project):
    backend.run("connect", "--project", project.id, "--backend-url", backend.url, *PAPERS_METHODS)


def test_the_queue_is_refreshed_before_a_slow_refit(backend, new_project, run_job, monkeypatch):
    monkeypatch.setattr(learn, "MOST_TOKENS_IN_ROUND", 10)
    project = new_project(40)
    project.label(20)
    connect(backend, project)
    assert run_job(round_chore, project)["annotations_seen"] == 20

    project.submit(done := project.queue()[0])
    status = run_job(round_chore, project)
    assert done not in project.queue()
    assert (status["annotations_seen"], status["up_to_date"]) == (20, False)
    run_job(refit_chore, project)
    assert run_job(round_chore, project)["annotations_seen"] == 21


def test_an_interrupted_first_reading_shows_progress_and_goes_on(
    backend, new_project, run_job, monkeypatch
):
    project, read, reasons, keep = new_project(25), [], [], Reader.keep

    def keep_two_pages(reader, page, files):
        reasons.append(backend.status(project)["reason"])
        if len(reasons) == 3:
            raise KeyboardInterrupt
        read.extend(task.id for task in page)
        return keep(reader, page, files)

    monkeypatch.setattr(studio_tasks, "PAGE_SIZE", 10)
    monkeypatch.setattr(Reader, "keep", keep_two_pages)
    connect(backend, project)
    with pytest.raises(KeyboardInterrupt):
        run_job(round_chore, project)
    assert "Read 20 of 25 tasks" in reasons[-1]
    assert run_job(round_chore, project)["queued"] == 25
    assert read[:25] == list(project.sentences)


def test_a_slow_refit_does_not_overwrite_a_newer_model(backend, new_project, run_job, monkeypatch):
    monkeypatch.setattr(learn, "MOST_TOKENS_IN_ROUND", 10)
    project = new_project(40)
    project.label(20)
    connect(backend, project)
    run_job(round_chore, project)
    project.submit(project.queue()[0])
    run_job(round_chore, project)
    read = Snapshot.usable

    def read_and_be_overtaken(*arguments):
        """A new label makes the round fit a model itself, while the refit is still at work."""
        monkeypatch.setattr(Snapshot, "usable", read)
        config = project.settings()["label_config"]
        project.change(label_config=config.replace("</Labels>", '<Label value="new"/></Labels>'))
        run_job(round_chore, project)
        return read(*arguments)

    monkeypatch.setattr(Snapshot, "usable", read_and_be_overtaken)
    run_job(refit_chore, project)
    assert Snapshot.usable is read
    assert "new" in load_model(backend.database, project.id).schema.questions[0].labels


def test_a_model_added_in_label_studio_is_adopted_after_a_failed_first_try(
    backend, new_project, run_job
):
    project = new_project(5)
    password = {"basic_auth_user": "studio", "basic_auth_pass": backend.env["BASIC_AUTH_PASS"]}
    model = {"project": project.id, "url": backend.url, "auth_method": "BASIC_AUTH"}
    project.call("POST", "/api/ml/", model | password)
    assert not run_job(round_chore, project, LABEL_STUDIO_API_KEY="revoked")
    assert "refused the token" in backend.store(project).find().error
    assert run_job(round_chore, project)["connected"]
