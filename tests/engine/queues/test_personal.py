from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from labelthrift.core.values import Task
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.activity import IDLE_SECONDS
from labelthrift.engine.queues.holds import LONGEST_HOLD
from labelthrift.engine.queues.planner import IDLE_DEPTH
from labelthrift.engine.queues.state import DEFAULT_STREAM
from labelthrift.engine.strategies.registry import STRATEGIES
from tests.support.team import Team

PEOPLE = (1, 2, 3)
STEPS = st.lists(
    st.sampled_from([*PEOPLE, *PEOPLE, 4, "round", "round", "lunch", "mode", *STRATEGIES]),
    min_size=30,
    max_size=60,
)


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


def test_the_last_tasks_leave_the_tabs_before_the_default_stream_can_reach_them(sentences):
    pool = Pool.build([Task(task, sentences[task].text) for task in range(19)], Recipe())
    team = Team(pool, sentences, tab_owners=(1, 2))
    team.run_round()
    assert team.queue(1)
    while team.queue():
        assert len(team.queue()) > 1 or not team.queue(1) + team.queue(2)
        team.submit(team.queue()[0], annotator=4)
        team.run_round()
    assert len(team.annotations) == 19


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
