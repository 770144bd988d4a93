"""What only large projects reach, with the thresholds lowered. Jobs run here, one by one."""

import os
from unittest.mock import patch

import pytest

from labelthrift.jobs import refit_job, round_job
from labelthrift.live import modelling
from labelthrift.live.reading import Reader
from labelthrift.studio import tasks as studio_tasks


@pytest.fixture
def run_job(backend, monkeypatch):
    monkeypatch.setattr(os, "nice", lambda _: 0)

    def run(job, project):
        backend.store(project).update(wake_at=0.0, retry_at=0.0)
        with patch.dict(os.environ, backend.env):
            job.run(project.id)
        return backend.status(project)

    with backend.worker_held():
        yield run


def connect(backend, project):
    backend.run("connect", "--project", project.id, "--backend-url", backend.url)


def test_the_queue_is_refreshed_before_a_slow_refit(backend, new_project, run_job, monkeypatch):
    monkeypatch.setattr(modelling, "MOST_TOKENS_IN_ROUND", 10)
    project = new_project(40)
    project.label(20)
    connect(backend, project)
    assert run_job(round_job, project)["annotations_seen"] == 20

    project.submit(done := project.queue()[0])
    status = run_job(round_job, project)
    assert done not in project.queue()
    assert (status["annotations_seen"], status["up_to_date"]) == (20, False)
    run_job(refit_job, project)
    assert run_job(round_job, project)["annotations_seen"] == 21


def test_an_interrupted_first_reading_shows_progress_and_goes_on(
    backend, new_project, run_job, monkeypatch
):
    project, read, reasons, keep = new_project(25), [], [], Reader._keep

    def keep_two_pages(reader, page, files):
        reasons.append(backend.status(project)["reason"])
        if len(reasons) == 3:
            raise KeyboardInterrupt
        read.extend(task.id for task in page)
        keep(reader, page, files)

    monkeypatch.setattr(studio_tasks, "PAGE_SIZE", 10)
    monkeypatch.setattr(Reader, "_keep", keep_two_pages)
    connect(backend, project)
    with pytest.raises(KeyboardInterrupt):
        run_job(round_job, project)
    assert "Read 20 of 25 tasks" in reasons[-1]
    assert run_job(round_job, project)["queued"] == 25
    assert read[:25] == list(project.sentences)
