"""Refits that build on the last model, on generated sentences."""

from dataclasses import replace
from itertools import pairwise

import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.engine.round import Round
from labelthrift.features.terms import Terms
from labelthrift.learners.crf import descent_fit
from labelthrift.learners.protocol import Refit
from labelthrift.learners.scoring import is_stale
from labelthrift.training.state import RoundState
from tests.support.team import sample_team

LEARNERS = [(TaskType.SPANS, False), (TaskType.SPANS, True), (TaskType.CHOICES, True)]


@pytest.fixture(params=LEARNERS, ids=str)
def team(request):
    job, encoded = request.param
    return sample_team(job, 200, encoded, labelled=60, strategy="coverage")


def refitted(team, start=(), how=Refit.USUAL):
    return (
        Round(team.pool, team.annotations, team.settings, RoundState(), 0).learn(start, how).models
    )


def agreement(team, one, other):
    return (one[0].model.decisions(team.pool) == other[0].model.decisions(team.pool)).mean()


@pytest.mark.slow
def test_quick_refits_learn_the_new_tasks_and_end_near_a_full_fit(team, monkeypatch):
    monkeypatch.setattr(descent_fit, "SAMPLED_TOKENS", 500)
    first = models = refitted(team)
    for task in range(60, 100):
        team.submit(task)
        models = refitted(team, models, Refit.QUICK)
    full = refitted(team, models, Refit.FULL)
    assert (models[0].model.warm_start.drift, full[0].model.warm_start.drift) == (40, 0)
    assert agreement(team, models, full) > max(0.95, agreement(team, first, full))


def test_a_full_fit_comes_once_a_tenth_of_the_examples_has_changed(team):
    models, drifts = refitted(team), []
    for task in range(60, 68):
        team.submit(task)
        models = refitted(team, models)
        drifts.append(models[0].model.warm_start.drift)
    assert drifts == [1, 2, 3, 4, 5, 6, 0, 1]


def test_a_few_new_labels_among_many_wait_for_their_refit_and_a_correction_does_not(
    team, monkeypatch
):
    monkeypatch.setattr("labelthrift.learners.warm_start.LEAST_NEW", 2.5 / 63)
    first = models = refitted(team)
    drifts = []
    for task in range(60, 64):
        team.submit(task)
        models = refitted(team, models)
        drifts.append(models[0].model.warm_start.drift)
    assert drifts == [0, 0, 3, 3]

    del team.annotations[61:]
    assert refitted(team, first)[0].model is first[0].model
    assert refitted(team, first, Refit.FULL)[0].model is not first[0].model
    mine, other = next(
        (one, two) for one, two in pairwise(team.annotations) if one.spans or one.said != two.said
    )
    team.annotations[team.annotations.index(mine)] = replace(mine, spans=(), answers=other.answers)
    assert refitted(team, first)[0].model.warm_start.drift == 3


def test_a_fit_that_was_put_off_gives_the_model_that_a_simulation_has(team, monkeypatch):
    monkeypatch.setattr("labelthrift.engine.round.MOST_TOKENS_WITHOUT_DELAY", 10)
    last = Round(team.pool, team.annotations, team.settings, RoundState(), 0).learn()
    for task in range(60, 70):
        team.submit(task)
    this_round = Round(team.pool, team.annotations, team.settings, RoundState(), 0)
    put_off = this_round.learn_without_delay(last).models
    assert is_stale(put_off[0].model)
    (live,), (simulated,) = refitted(team, put_off), refitted(team, last.models)
    assert live.model.warm_start.drift == 0
    assert (live.model.weights == simulated.model.weights).all()


def test_a_corrected_annotation_is_learned_by_a_quick_refit():
    team = sample_team(TaskType.SPANS, 100, labelled=60, strategy="coverage")
    models = refitted(team)
    place, old = next(each for each in enumerate(team.annotations) if len(each[1].spans) == 1)
    team.annotations[place] = replace(old, spans=())
    task = team.pool.select(team.pool.rows([old.task_id]))
    (after,) = refitted(team, models)
    assert after.model.warm_start.drift == 2
    assert models[0].model.decisions(task).any()
    assert not after.model.decisions(task).any()


def test_the_papers_crf_is_always_fitted_from_nothing():
    team = sample_team(TaskType.SPANS, 100, labelled=60, strategy="coverage")
    models = refitted(team)
    team.submit(60)
    models = refitted(team, models)
    team.switch(strategy="cost-cause")
    exact, afresh = refitted(team, models)[0].model, refitted(team)[0].model
    assert (models[0].model.warm_start.drift, exact.warm_start.drift) == (1, 0)
    assert (exact.weights == afresh.weights).all()


@pytest.mark.parametrize("submitted", [0, 2])
def test_work_that_is_taken_away_calls_for_a_full_fit(team, submitted):
    models = refitted(team)
    for task in range(60, 60 + submitted):
        team.submit(task)
    del team.annotations[59]
    assert refitted(team, models)[0].model.warm_start.drift == 0
    assert refitted(team, models, Refit.QUICK)[0].model.warm_start.is_stale


def test_a_model_with_evidence_is_stale_when_the_one_inside_it_is():
    team = sample_team(TaskType.SPANS, 100, labelled=60, strategy="coverage")
    models = refitted(team)
    team.annotations.pop()
    team.pool = replace(team.pool, terms=Terms.of([("zorb", "test")], Tokenizer()))
    (after,) = refitted(team, models, Refit.QUICK)
    assert (after.model.warm_start.drift, is_stale(after.model)) == (0, True)


def test_a_class_can_go_before_any_work():
    team = sample_team(TaskType.CHOICES, 30, encoded=True, strategy="coverage")
    models = refitted(team)
    team.switch(labels=team.question.labels[1:], descriptions=team.question.descriptions[1:])
    assert len(refitted(team, models)[0].model.biases) == len(team.question.labels)
