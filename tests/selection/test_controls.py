from dataclasses import replace

import numpy as np
import pytest

from labelthrift.selection.controls import control_order, sample_of
from labelthrift.training.state import Control
from tests.support.team import Team


@pytest.fixture
def order(pool):
    return control_order(pool.index.task_ids, seed=0)


def work(team, models, count):
    for _ in range(count):
        team.rank(models)
        team.submit(team.queue()[0])
    return [each.task_id for each in team.annotations[-count:]]


def test_controls_come_early_in_one_fixed_order_and_end_at_their_share(
    pool, sentences, learned, order
):
    team = Team(pool, sentences)
    served = work(team, learned, 221)
    places = [served.index(task) for task in order[:23]]
    assert list(team.state.controls) == order[:23]
    assert places[:4] == [0, 3, 6, 10]
    assert places[19:] == [63, 200, 210, 220]


def test_a_control_stays_at_the_head_until_it_is_labelled_or_skipped(
    pool, sentences, learned, order
):
    team = Team(pool, sentences)
    for strategy in ("cost-cause", "entropy", "random"):
        team.settings = replace(team.settings, strategy=strategy)
        team.rank(learned)
        assert team.queue()[0] == order[0]
        team.submit(team.queue()[1])
    team.submit(order[0], skipped=True)
    team.rank(learned)
    assert team.queue()[0] == order[1]


def test_work_from_before_the_connection_owes_no_controls(pool, sentences, learned, order):
    team = Team(pool, sentences, labelled=300)
    team.submit(order[0])
    team.rank(learned)
    served = [task for task, control in team.state.controls.items() if control.served]
    assert served == [next(task for task in order[1:] if task >= 300)]
    assert not team.state.controls[order[0]].served


def test_a_share_of_zero_draws_none(pool, sentences, learned):
    team = Team(pool, sentences, control_share=0)
    work(team, learned, 3)
    assert team.state.controls == {}


def test_new_tasks_do_not_reshuffle_the_order():
    grown = control_order(np.arange(200), seed=3)
    assert [task for task in grown if task < 100] == control_order(np.arange(100), seed=3)
    assert grown != control_order(np.arange(200), seed=4)


def test_after_an_import_the_controls_stand_for_the_new_tasks_only_once_they_sample_them():
    order = control_order(np.arange(2000), seed=0)
    old = [task for task in order if task < 1000][:100]
    new = [task for task in order if task >= 1000]

    def sample(caught_up):
        drawn = dict.fromkeys(old, Control(0, True, 999))
        drawn |= dict.fromkeys(new[: caught_up + 20], Control(1, True, 1999))
        scored = {*old, *new[:caught_up]}
        return sample_of(order, drawn, scored, waiting={*order} - scored)

    assert sample(0) == sample(20) == ({*old}, 999)
    assert sample(80) == ({*order[: order.index(new[80])]}, 1999)
