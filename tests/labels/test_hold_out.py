"""Which tasks are set aside to test on."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.values import Judgement
from labelthrift.labels.hold_out import FEWEST_TESTS, hold_out, runs_of
from labelthrift.labels.resolve import resolve

TASKS = st.sets(st.integers(1, 120))


@given(TASKS, TASKS, TASKS, st.integers(1, 9))
def test_a_test_is_large_enough_or_absent_and_takes_whole_groups(labelled, controls, aided, size):
    table = resolve(Judgement(task, task, 1, (), 5, 0) for task in labelled)
    groups = {task: task // size for task in labelled}
    found = hold_out(table, groups, set(), controls, aided)
    assert len(found.tests) >= FEWEST_TESTS or not found.hidden
    assert found.tests <= labelled
    tested = {groups[task] for task in found.tests}
    assert found.hidden == {task for task in labelled if groups[task] in tested}
    assert len(found.hidden - controls) <= len(labelled) / 2
    assert found.tests.isdisjoint(aided) or "suggestions" in found.kind


def test_two_controls_are_made_up_from_other_work():
    table = resolve(Judgement(task, task, 1, (), 5, 0) for task in range(60))
    found = hold_out(table, {task: task for task in table}, set(), {3, 4}, set())
    assert (found.kind, len(found.tests)) == ("labelled tasks", 12)


def test_tasks_that_were_labelled_in_a_row_make_many_runs():
    runs = runs_of(np.arange(30_000), labelled=np.arange(100))
    assert np.unique_counts(runs[:100]).counts.tolist() == [4] * 25
    assert np.bincount(runs).max() == 100
