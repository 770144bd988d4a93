"""What `predict` writes for a task."""

from labelthrift.core.selections import WorkFilter
from labelthrift.labelstudio.api.tasks import RemoteAnnotation
from labelthrift.service.actions.finished import _submitted
from labelthrift.service.actions.write_labels import _with_own


def test_work_that_trains_nothing_does_not_hide_another_persons_answer():
    work = [RemoteAnnotation(it, it, [], 5, it, False, False, it, False) for it in (1, 2)]
    counting = [_submitted(work, None, WorkFilter.parse(it))[-1].id for it in ([], ["2"])]
    assert counting == [2, 1]


def test_a_tasks_own_meta_outlasts_being_written_twice():
    twice = _with_own(_with_own({"confidence": "own"}, {"confidence": 0.5}), {"confidence": 0.9})
    assert twice == {"confidence": 0.9, "own_confidence": "own", "own_own_confidence": 0.5}
