"""The labels that another model is trained and tested on. All are generated."""

import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import Answer
from labelthrift.engine.teaching import Teaching
from labelthrift.labels.hold_out import FEWEST_TESTS
from labelthrift.training.folds import groups_of
from tests.support.team import Team, sample_team


def teaching_of(team, holds_out=False):
    team.run_round()
    return Teaching(team.pool, team.annotations, team.settings, team.state, holds_out)


def test_a_class_that_has_left_the_config_is_neither_taught_nor_tested():
    team = sample_team(TaskType.CHOICES, 120, labelled=100)
    *kept, removed = team.question.labels
    team.switch(labels=tuple(kept))
    teaching = teaching_of(team, holds_out=True)
    by_people, by_teacher = teaching.labellings(team.question)
    by_people |= teaching.tests_of(team.question)
    given = [*by_people.values(), *by_teacher.values()]
    assert {answer.label for answers in given for answer in answers} == {*kept}
    assert removed not in {team.sentences[task].specialty for task in by_people}


def test_somebodys_later_annotation_replaces_their_own():
    team = sample_team(TaskType.CHOICES, 60, labelled=40)
    other = Answer((), next(it for it in team.question.labels if it != team.sentences[0].specialty))
    team.submit(0, answers=(other,))
    teaching = teaching_of(team)
    by_people, by_teacher = teaching.labellings(team.question)
    assert by_people[0] == (other,)
    assert 0 not in by_teacher


def test_too_few_test_tasks_are_made_up_from_other_work():
    team = sample_team(TaskType.CHOICES, 120, labelled=100)
    team.switch(test_tasks=TaskRanges.parse("1-3"))
    teaching = teaching_of(team, holds_out=True)
    tested = {*teaching.tests_of(team.question)}
    assert tested > {1, 2, 3}
    assert len(tested) >= FEWEST_TESTS
    assert all(map(tested.isdisjoint, teaching.labellings(team.question)))


@pytest.mark.parametrize("labelled", [range(100), range(0, 1500, 9)], ids=["in a row", "spread"])
def test_nothing_learns_from_the_neighbours_of_a_test(pool, sentences, labelled):
    team = Team(pool, sentences, strategy="coverage", control_share=0.3)
    for task in labelled:
        team.submit(task)
    teaching = teaching_of(team, holds_out=True)
    groups = groups_of(pool, pool.rows(labelled))
    tested = [*teaching.tests_of(team.question)]
    by_people, by_teacher = teaching.labellings(team.question)
    assert len(tested) >= FEWEST_TESTS
    assert {*groups[tested]}.isdisjoint(groups[[*by_people, *by_teacher]])
    assert len(by_people) >= 0.7 * len(labelled)
