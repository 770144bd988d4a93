from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelthrift.selection.activity import IDLE_SECONDS, LEAST_DEPTH
from labelthrift.selection.holds import LONGEST_HOLD
from labelthrift.selection.planner import IDLE_DEPTH
from labelthrift.selection.sharing import IN_USE_SECONDS
from labelthrift.strategies.registry import STRATEGIES
from labelthrift.training.state import DEFAULT_STREAM
from tests.support.team import Team

PEOPLE = (1, 2, 3)
STEPS = st.lists(
    st.sampled_from([*PEOPLE, *PEOPLE, 4, "round", "round", "lunch", "mode", *STRATEGIES]),
    min_size=30,
    max_size=60,
)


@pytest.mark.slow
@given(steps=STEPS)
@settings(max_examples=30)
def test_nobody_is_handed_a_task_that_somebody_else_has_open(pool, sentences, learned, steps):
    """Person 4 uses the default stream, which passes over open tasks. Tabs do not."""
    team = Team(pool, sentences, tab_owners=PEOPLE)
    team.rank(learned)
    open_tasks = {}
    for step in steps:
        if step == "lunch":
            team.now += 3000
        elif step == "mode":
            owners = () if team.settings.tab_owners else PEOPLE
            team.settings = replace(team.settings, tab_owners=owners)
        elif step in STRATEGIES:
            team.settings = replace(team.settings, strategy=step)
        elif step != "round":
            if step in open_tasks:
                team.submit(open_tasks.pop(step), annotator=step)
            if step in team.state.queues:
                if not team.queue(step):  # they have outrun a newcomer's short queue
                    team.rank(learned)
                task = team.queue(step)[0]
            else:
                task = next(each for each in team.queue() if each not in open_tasks.values())
            assert task not in open_tasks.values()
            open_tasks[step] = task
            continue
        team.rank(learned)
        queued = [task for queue in team.state.queues.values() for task in queue.tasks]
        assert len(queued) == len(set(queued))


def test_one_persons_submit_leaves_the_heads_of_the_others_alone(pool, sentences):
    team = Team(pool, sentences, labelled=25, tab_owners=PEOPLE, control_share=0)
    team.run_round()
    before = {owner: team.queue(owner)[:4] for owner in (2, 3, DEFAULT_STREAM)}
    team.submit(team.queue(1)[0])
    team.run_round()
    assert {owner: team.queue(owner)[:4] for owner in before} == before


def test_a_control_goes_to_somebody_at_work_and_leaves_them_when_they_stay_away(
    pool, sentences, learned
):
    team = Team(pool, sentences, tab_owners=PEOPLE)
    team.submit(0, annotator=2)
    team.rank(learned)
    (control,) = team.state.controls
    team.submit(team.queue(1)[0], annotator=1)
    team.rank(learned)
    assert team.queue(2)[0] == control

    def a_day_later():
        team.now += LONGEST_HOLD
        team.submit(team.queue(1)[0], annotator=1)
        team.rank(learned)
        return {owner for owner in team.state.queues if control in team.queue(owner)}

    assert a_day_later() == set()  # its owner may have come back and opened it just now
    assert a_day_later() == {1}
    assert team.queue(1)[0] == control


def test_the_first_tab_takes_no_task_that_other_newcomers_have_open(pool, sentences):
    team = Team(pool, sentences, control_share=0)
    team.run_round()
    first, *open_for_others = team.queue()[:12]
    team.submit(first, annotator=1)
    team.settings = replace(team.settings, tab_owners=(1,))
    team.run_round()
    assert not set(team.queue(1)) & set(open_for_others)


def next_in_tab(team, person):
    return next(iter(team.queue(person)), None)


@pytest.mark.parametrize("members", [3, 22])
@pytest.mark.parametrize("turns", [(1, 2), (1, 1, 1, 2), (1,)], ids=str)
def test_whoever_works_is_served_until_the_tasks_are_gone(pool, sentences, learned, members, turns):
    team = Team(pool.select(np.arange(70)), sentences, tab_owners=tuple(range(1, members + 1)))
    team.rank(learned)
    open_tasks = {person: next_in_tab(team, person) for person in turns}
    for person in cycle(turns):
        if open_tasks[person] is not None:
            team.submit(open_tasks[person], annotator=person)
            open_tasks[person] = next_in_tab(team, person)
            team.rank(learned)
        if None in open_tasks.values():
            assert len(team.annotations) >= 70 - len(open_tasks)
        if set(open_tasks.values()) == {None}:
            break
    assert sorted(each.task_id for each in team.annotations) == list(range(70))


def test_what_a_tab_serves_beyond_its_queue_goes_to_nobody_else(pool, sentences, learned):
    team = Team(pool.select(np.arange(120)), sentences, tab_owners=(1, 2), control_share=0)
    team.rank(learned)
    for task in team.queue(1):
        team.submit(task, annotator=1)
    team.submit(next_in_tab(team, 2), annotator=2)
    beyond = sorted({*range(120)} - {*team.state.queued})[:5]
    team.switch(beyond={1: beyond})
    team.rank(learned)
    assert team.queue(1)[0] == beyond[0]
    assert not {*beyond} & {*team.queue(2), *team.queue()}


def test_the_last_task_leaves_somebody_who_has_walked_away(pool, sentences, learned):
    team = Team(pool.select(np.arange(12)), sentences, tab_owners=(1, 2), control_share=0)
    team.rank(learned)
    for person in (2, *[1] * 10):
        team.submit(next_in_tab(team, person), annotator=person)
        team.rank(learned)
    assert (next_in_tab(team, 1), len(team.queue(2))) == (None, 1)
    team.now += IN_USE_SECONDS
    team.rank(learned)
    assert next_in_tab(team, 1) is not None


def test_the_last_tasks_wait_for_those_who_worked_last(pool, sentences, learned):
    team = Team(pool.select(np.arange(14)), sentences, tab_owners=tuple(range(1, 23)))
    team.submit(0, annotator=22)
    team.rank(learned)
    for _ in range(3):
        team.submit(next_in_tab(team, 22), annotator=22)
        team.rank(learned)
    team.switch(present=(21,))
    team.rank(learned)
    assert next_in_tab(team, 21) is not None


def test_checks_that_somebody_cannot_take_do_not_keep_out_those_that_they_can(
    pool, sentences, learned
):
    team = Team(pool, sentences, redo=tuple(range(61)), control_share=0)
    for task in range(61):
        team.submit(task, annotator=1 if task < 60 else 2)
    team.rank(learned)
    assert 60 in team.state.queues[DEFAULT_STREAM].tasks
    assert len(team.queue()) >= LEAST_DEPTH


def test_a_check_leaves_the_tab_of_somebody_who_has_gone_home(pool, sentences, learned):
    team = Team(pool.select(np.arange(3)), sentences, tab_owners=(1, 2, 3))
    team.submit(0, annotator=1, skipped=True)
    team.submit(1, annotator=2)
    team.switch(unfinished=frozenset({0}))
    team.rank(learned)
    assert 0 in team.state.queues[2].tasks
    team.now += IDLE_SECONDS + 1
    team.submit(1, annotator=3)
    team.rank(learned)
    assert [owner for owner, queue in team.state.queues.items() if 0 in queue.tasks] == [3]


def test_the_default_stream_is_served_to_the_end_without_reaching_the_tabs(
    pool, sentences, learned
):
    team = Team(pool.select(np.arange(30)), sentences, tab_owners=(1, 2))
    team.rank(learned)
    while team.queue():
        team.submit(team.queue()[0], annotator=4)
        team.rank(learned)
    assert len(team.annotations) == 30


def test_a_fast_annotator_gets_a_deeper_queue(pool, sentences, learned):
    team = Team(pool, sentences, tab_owners=(1, 2))
    team.submit(0, annotator=1, lead_time=1.5)
    team.submit(1, annotator=2, lead_time=60)
    team.rank(learned)
    assert len(team.queue(1)) > 2 * len(team.queue(2))


def test_an_idle_persons_tasks_return_to_the_pool(pool, sentences, learned):
    team = Team(pool, sentences, tab_owners=(1, 2), control_share=0)
    team.submit(0, annotator=1)
    team.submit(1, annotator=2)
    team.rank(learned)
    best = set(team.queue(2)[:4])
    for pause in (IDLE_SECONDS, LONGEST_HOLD):
        team.now += pause
        team.submit(team.queue(1)[0], annotator=1)
        team.rank(learned)
        assert len(team.queue(2)) == IDLE_DEPTH  # something to start on
        assert not best & set(team.queue(2))
    assert best & set(team.queue(1))
