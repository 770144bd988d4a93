"""Databases that released versions wrote, from generated sentences, open whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from labelthrift.jobs.measure_job import measured
from labelthrift.managing.predicting import PredictTask, predict
from labelthrift.managing.status import project_status
from labelthrift.settings import Settings
from labelthrift.store import schedule
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore

FROZEN = Path(__file__).parents[1] / "frozen"


def is_within(old, new):
    if isinstance(old, dict):
        return all(is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("version", ["0001"])
def test_a_released_database_keeps_its_status_its_work_and_its_model(version, tmp_path):
    with closing(sqlite3.connect(tmp_path / "labelthrift.sqlite3")) as connection:
        connection.executescript((FROZEN / f"database-{version}.sql").read_text())
    then = json.loads((FROZEN / f"database-{version}-status.json").read_text())
    url = "http://127.0.0.1:8080"
    settings = Settings(label_studio_url=url, model_dir=tmp_path, database_url=None)
    store = ProjectStore(Database.migrated(settings), then["project"])
    schedule.beat(store.database, problem=None)

    assert is_within(then, project_status(settings, store).model_dump(mode="json"))
    assert len(store.progress().state.queued) == len(store.progress().entries) == then["queued"]
    assert measured(settings, store).annotations == then["annotations_seen"]
    (answer,) = predict(store.database, [PredictTask(data={"text": "Fever."})], store.id)
    assert 0 < answer.score < 1
