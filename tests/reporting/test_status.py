"""Status must not say "ordering" over a queue that nothing refreshes."""

import time

import pytest

from labelthrift.reporting.health import PATIENCE_SECONDS
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.store import jobs, server
from labelthrift.store.database import Database, JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Link, Report
from tests.support.rows import set_columns, set_job


@pytest.fixture
def settings(tmp_path):
    return Settings(label_studio_url="http://studio.invalid", model_dir=tmp_path, database_url=None)


@pytest.fixture
def store(settings):
    store = ProjectStore(Database.migrated(settings), 1)
    store.ensure()
    set_columns(store, link=Link(1, ""), created_at="long ago", report=Report(phase="ordering"))
    jobs.wake(store.database, [store.id])
    server.beat(store.database, problem=None)
    return store


def test_a_round_that_no_worker_begins_becomes_an_error_until_one_does(settings, store):
    jobs.note_waiting(store.database, JobKind.ROUND, [store.id])
    assert project_status(settings, store).state == "ordering"

    set_job(store, waiting_since=time.time() - PATIENCE_SECONDS - 1)
    jobs.note_waiting(store.database, JobKind.ROUND, [store.id])
    stalled = project_status(settings, store)
    assert stalled.state == "error"
    assert "worker" in stalled.reason

    with store.database.lock(store.id, wait=0):
        jobs.begin(store.database, store.id, JobKind.ROUND)
        assert project_status(settings, store).state == "ordering"


def test_a_refit_that_no_worker_takes_is_noted(settings, store):
    store.request(JobKind.REFIT)
    jobs.note_waiting(store.database, JobKind.REFIT, [store.id])
    assert project_status(settings, store).notes == []
    set_job(store, JobKind.REFIT, waiting_since=time.time() - 3600)
    (note,) = project_status(settings, store).notes
    assert "the model is old" in note


def test_a_job_that_we_stop_ourselves_has_not_failed(settings, store):
    store.request(JobKind.MEASURE)
    for kind in (JobKind.ROUND, JobKind.MEASURE) * 2:
        assert jobs.begin(store.database, store.id, kind)
        jobs.note_stopped(store.database, store.id, kind)
    status = project_status(settings, store)
    assert (status.state, status.notes) == ("ordering", [])


def test_the_project_that_has_waited_longest_goes_first(store):
    for number in (3, 2):
        ProjectStore(store.database, number).request(JobKind.ROUND)
        jobs.note_waiting(store.database, JobKind.ROUND, [number])
    assert [each.project_id for each in jobs.due(store.database)] == [3, 2, 1]
