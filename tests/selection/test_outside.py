import numpy as np
import pytest

from labelthrift.evaluation.work_log import WorkLog
from tests.support.team import Team


def test_work_in_the_order_of_ids_is_noticed_and_is_not_chosen(pool, sentences, learned):
    team = Team(pool, sentences)
    team.rank(learned)
    for task in range(8):
        team.submit(team.queue()[0], annotator=1)
        team.submit(task, annotator=2)
        team.rank(learned)
    assert (team.state.strays, team.state.outside) == ({2: 8}, tuple(range(8)))
    log = WorkLog(pool, team.annotations, team.settings, team.state)
    assert sorted([*log.chosen, *log.controls]) == sorted(
        it.task_id for it in team.annotations[::2]
    )

    team.submit(team.queue()[0], annotator=2)
    team.rank(learned)
    assert team.state.strays == {}


def test_nobody_is_blamed_for_following_the_queue_or_for_outrunning_it(pool, sentences, learned):
    team = Team(pool, sentences)
    team.rank(learned)
    opened_long_ago = team.queue()[15]
    team.switch(seed=1)
    team.rank(learned)
    team.submit(opened_long_ago, annotator=2)
    beyond = [task for task in range(100) if task not in {*team.queue(), *team.state.holds}][:5]
    for task in (*team.queue(), *beyond):
        team.submit(task)
    team.rank(learned)
    assert (team.state.strays, team.state.outside) == ({}, tuple(beyond))


@pytest.mark.parametrize("kind", ["with their tasks", "untimed", "all at once", "ground truth"])
def test_nobody_is_blamed_for_imported_annotations(pool, sentences, learned, kind):
    team = Team(pool.select(np.arange(200)) if kind == "with their tasks" else pool, sentences)
    team.rank(learned)
    fields = {
        "untimed": {"lead_time": None},
        "all at once": {"submitted_at": team.now},
        "ground truth": {"ground_truth": True},
    }
    imported = [task for task in range(200, 300) if task not in team.queue()][:8]
    team.pool = pool
    for task in imported:
        team.submit(task, annotator=2, **fields.get(kind, {}))
    team.rank(learned)
    assert team.state.strays.get(2, 0) <= 1
    assert team.state.outside == tuple(imported)
