"""What `predict` writes for a task."""

import pytest

from labelthrift.labelstudio.api.tasks import RemoteAnnotation
from labelthrift.service.actions.standing import Standing
from labelthrift.service.actions.write_labels import _with_own
from labelthrift.service.options import ProjectOptions
from labelthrift.service.store.records import Report
from labelthrift.service.store.tables import Project


@pytest.mark.parametrize(
    ("options", "sureness", "best"),
    [
        ({}, {}, 2),
        ({"no_training_from": "2"}, {}, 1),
        ({}, {1: 0.9, 2: 0.1}, 1),
        ({"lead": "2"}, {1: 0.9, 2: 0.1}, 2),
    ],
)
def test_a_task_has_the_labels_of_its_best_annotation(options, sureness, best):
    work = [RemoteAnnotation(it, it, [], 5, it, False, False, it, False) for it in (1, 2)]
    project = Project(options=ProjectOptions().changed(options), report=Report())
    assert Standing(project, sureness).in_order(work, None)[-1].id == best


def test_a_tasks_own_meta_outlasts_being_written_twice():
    twice = _with_own(_with_own({"confidence": "own"}, {"confidence": 0.5}), {"confidence": 0.9})
    assert twice == {"confidence": 0.9, "own_confidence": "own", "own_own_confidence": 0.5}
