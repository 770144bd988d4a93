"""Rounds on real vectors, with simulated annotators on generated sentences."""

from dataclasses import replace

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.engine.round import run_round
from labelthrift.labelstudio.config import parse_config
from labelthrift.learners.crf import likelihood
from labelthrift.learners.inference import Predictions
from labelthrift.selection import working_set as sets
from labelthrift.selection.controls import control_order
from tests.support.team import sample_team


def test_the_names_of_the_classes_suggest_and_order_from_the_first_task():
    team = sample_team(TaskType.CHOICES, 200, encoded=True, strategy=None)
    team.run_round()
    found = Predictions(team.learned.models, team.pool).answers()
    right = [
        own[0].label == each.specialty for own, each in zip(found, team.sentences, strict=True)
    ]
    assert np.mean(right) > 1.5 / len(team.question.labels)
    assert (team.settings.strategy_name, team.state.at_random) == ("coverage", False)


def test_a_hint_and_an_alias_describe_a_label():
    choices = '<Choice value="lost_card" hint="It was stolen"/><Choice value="TopUp" alias="2"/>'
    config = (
        f'<View><Text name="t" value="$t"/><Choices name="c" toName="t">{choices}</Choices></View>'
    )
    assert [*parse_config(config, 1).questions[0].descriptions] == [
        "Top Up",
        "lost card: It was stolen",
    ]


@pytest.mark.parametrize("job", TaskType)
def test_tasks_without_vectors_come_last_and_the_pool_is_still_served_to_its_end(job):
    team = sample_team(job, 70, encoded=True, labelled=25, strategy=None, control_share=0)
    whole = team.pool
    places = np.where(whole.item_rows < 40, whole.vectors.places, -1)
    team.pool = replace(whole, vectors=replace(whole.vectors, places=places))
    team.run_round()
    assert sorted(team.queue()[:15]) == list(range(25, 40))
    assert len(team.queue()) == 45
    team.pool = whole
    assert sorted(team.work(45, per_round=15)) == list(range(25, 70))


def test_the_chains_gradient_is_that_of_its_loss():
    chance = np.random.default_rng(0)
    loss = likelihood.Likelihood(
        chance.integers(0, 3, 9), 3, np.array([0, 2, 3, 9]), 1.5, np.repeat([1, 4, 2], [2, 1, 6])
    )
    point = chance.normal(size=(9, 3)), chance.normal(size=(3, 3))
    _, *gradients = loss(*point)
    nudges = [1e-6 * chance.normal(size=each.shape) for each in point]
    change = loss(*map(np.add, point, nudges))[0] - loss(*point)[0]
    assert change == pytest.approx(sum(map(np.vdot, gradients, nudges)), rel=1e-3)


def test_the_working_set_is_bounded_has_the_next_controls_and_grows_in_steps(pool, monkeypatch):
    monkeypatch.setattr(sets, "MOST_ITEMS", 5000)
    order = control_order(pool.index.task_ids, seed=1)
    rows = sets.working_set(pool, 1, [order[-1]], []).tolist()
    assert rows == [order[-1], *order[: len(rows) - 1]]
    assert pool.index.lengths[rows].sum() == pytest.approx(5000, abs=100)
    assert len(sets.working_set(pool, 1, [order[-1]], order[:2])) == len(rows)
    assert len(sets.working_set(pool, 1, [order[-1]], order[:100])) > len(rows) + 50


def test_the_order_of_classes_does_not_depend_on_what_the_controls_were_labelled():
    team = sample_team(TaskType.CHOICES, 300, encoded=True, strategy=None, control_share=0.3)
    team.work(60, per_round=20)
    label = team.question.labels[0]

    def outcome(annotations):
        state = replace(team.state, queues={})
        learned, ranked = run_round(team.pool, annotations, team.settings, state, 10**6)
        return learned.models[0].model.trained_on, ranked.queued

    others = [
        replace(each, answers=(replace(each.answers[0], label=label),))
        if each.task_id in team.state.controls
        else each
        for each in team.annotations
    ]
    (model, order), (other_model, other_order) = outcome(team.annotations), outcome(others)
    assert model != other_model
    assert order == other_order
