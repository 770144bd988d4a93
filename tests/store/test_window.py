"""A round looks at a bounded part of a large project."""

import numpy as np
import pytest

from labelthrift.core.selections import TaskRanges
from labelthrift.selection.controls import control_order
from labelthrift.settings import Settings
from labelthrift.store import window as windows
from labelthrift.store.database import Database
from labelthrift.store.handed import HandedTasks
from labelthrift.store.mirror import Mirror
from labelthrift.store.tables import StoredAnnotation, StoredTask
from labelthrift.store.window import Window

PROJECT, TOKENS = 3, 1280  # which are 128 of these tasks
ORDER = control_order(np.arange(1, 1001), PROJECT)


@pytest.fixture
def database(tmp_path):
    opened = Database.migrated(Settings(model_dir=tmp_path, database_url=None))
    store(opened, ORDER)
    return opened


def window_of(database, tests=""):
    return Window.of(database, PROJECT, TOKENS, TaskRanges.parse(tests))


def store(database, tasks, annotated=False):
    fields = {
        "annotator": 1,
        "result": [],
        "submitted_at": 0,
        "skipped": False,
        "ground_truth": False,
    }
    Mirror(database, PROJECT).replace(
        [
            StoredTask(project_id=PROJECT, id=it, text="x" * 50, text_hash=it, given=[])
            for it in tasks
        ],
        [
            StoredAnnotation(project_id=PROJECT, task_id=it, id=it, **fields)
            for it in tasks
            if annotated
        ],
    )


def test_it_has_the_work_and_the_start_of_the_controls_order_and_moves_on_in_steps(database):
    window = window_of(database)
    assert (window.text_hashes.keys(), window.beyond) == ({*ORDER[:128]}, 872)
    for done in (ORDER[-1], ORDER[0]):
        store(database, [done], annotated=True)
        assert window_of(database).text_hashes.keys() == {ORDER[-1], *ORDER[:135]}
    store(database, ORDER[:900], annotated=True)
    assert window_of(database).beyond == 0


def test_tasks_that_the_model_has_finished_make_room_and_can_still_be_controls(
    database, monkeypatch
):
    monkeypatch.setattr(windows, "SAMPLED_REST", 20)
    HandedTasks(database, PROJECT).replace(dict.fromkeys(ORDER[:500], ""), dict.fromkeys(ORDER, 0))
    window = window_of(database)
    assert window.handed_over == {*ORDER[:20]}
    assert window.text_hashes.keys() - window.handed_over == {*ORDER[500:628]}


def test_unlabelled_test_tasks_take_no_room(database):
    assert sum(task > 800 for task in window_of(database, "1-800").text_hashes) >= 128
