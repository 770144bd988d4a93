"""Status must not say "ordering" over a queue that nothing refreshes."""

import time

import pytest

from labelthrift.service.actions.status import project_status
from labelthrift.service.actions.status_notes import PATIENCE_SECONDS
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import Database, JobKind
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Link, Report
from tests.support.rows import set_columns


@pytest.fixture
def settings(tmp_path):
    return Settings(label_studio_url="http://studio.invalid", model_dir=tmp_path, database_url=None)


@pytest.fixture
def store(settings):
    store = ProjectStore(Database.migrated(settings), 1)
    store.ensure()
    set_columns(
        store, wake=True, link=Link(1, ""), created_at="long ago", report=Report(phase="ordering")
    )
    schedule.beat(store.database, problem=None)
    return store


def test_a_round_that_no_worker_begins_becomes_an_error_until_one_does(settings, store):
    schedule.note_waiting(store.database, [store.id])
    assert project_status(settings, store).state == "ordering"

    set_columns(store, waiting_since=time.time() - PATIENCE_SECONDS - 1)
    schedule.note_waiting(store.database, [store.id])
    stalled = project_status(settings, store)
    assert stalled.state == "error"
    assert "worker" in stalled.reason

    with store.database.lock(store.id, wait=0):
        schedule.begin_round(store.database, store.id)
        assert project_status(settings, store).state == "ordering"


def test_a_refit_that_no_worker_takes_is_noted(settings, store):
    chores.request(store.database, store.id, JobKind.REFIT)
    set_columns(store, report=Report(phase="ordering", finished_at=time.time()))
    assert project_status(settings, store).notes == []
    set_columns(store, report=Report(phase="ordering", finished_at=time.time() - 3600))
    (note,) = project_status(settings, store).notes
    assert "the model is old" in note
