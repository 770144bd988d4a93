"""What `predict` writes for a task."""

from labelthrift.shipping.write_labels import _with_own


def test_a_tasks_own_meta_outlasts_being_written_twice():
    twice = _with_own(_with_own({"confidence": "own"}, {"confidence": 0.5}), {"confidence": 0.9})
    assert twice == {"confidence": 0.9, "own_confidence": "own", "own_own_confidence": 0.5}
