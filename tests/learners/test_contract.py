"""What the round relies on, for every learner in the registry and each job that it suits."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.features.recipe import EncoderId, Recipe
from labelthrift.learners.registry import LEARNERS
from labelthrift.learners.scoring import refitted
from labelthrift.training.questions import training_sets_of
from labelthrift.training.work import Work
from tests.support.team import sample_team

CASES = [
    (learner, job, encoder is not None)
    for learner in LEARNERS
    for job in TaskType
    for encoder in (None, EncoderId("any", "", ""))
    if learner.suits(Recipe(job, encoder=encoder))
]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0].name}-{case[1]}")
def fitted(request):
    """A learner, 80 of a pool's tasks as examples, and its model of them."""
    learner, job, encoded = request.param
    team = sample_team(job, 120, encoded, labelled=80)
    work = Work(team.pool, team.annotations)
    (training_set,) = training_sets_of(team.pool, work, team.settings, team.state)
    examples = training_set.main.examples(work.labelled_rows)
    return learner, team.pool, examples, learner.fit(examples, None)


def test_a_model_learns_its_examples(fitted):
    _, _, examples, model = fitted
    assert (model.decisions(examples.features) == examples.targets.clip(0)).mean() > 0.95


def test_every_item_gets_an_uncertainty_probabilities_and_a_confidence(fitted):
    _, pool, _, model = fitted
    for tasks in (pool, pool.select(np.arange(0))):
        posterior, confidence = model.posterior(tasks), model.confidence(tasks)
        assert len(posterior.uncertainty) == len(confidence) == len(tasks.item_rows)
        assert posterior.probabilities.shape == (len(tasks.item_rows), len(posterior.columns))
        assert (posterior.uncertainty >= 0).all()
        for each in (posterior.probabilities, confidence):
            assert ((each >= 0) & (each <= 1 + 1e-6)).all()


def test_a_task_gets_the_same_probabilities_alone_as_in_the_pool(fitted):
    _, pool, _, model = fitted
    alone = model.posterior(pool.select(np.array([100]))).probabilities
    assert alone == pytest.approx(
        model.posterior(pool).probabilities[pool.item_rows == 100], abs=1e-4
    )


def test_the_same_examples_give_the_same_model(fitted):
    learner, pool, examples, model = fitted
    again = learner.fit(examples, None)
    assert again.trained_on == model.trained_on
    assert np.array_equal(again.posterior(pool).probabilities, model.posterior(pool).probabilities)
    assert refitted(learner, examples, model) is model


def test_its_arrays_bring_it_back_without_pickle(fitted):
    learner, pool, examples, model = fitted
    np.savez(file := BytesIO(), **model.arrays())
    arrays = dict(np.load(BytesIO(file.getvalue()), allow_pickle=False))
    loaded = learner.load(examples.question, model.recipe, model.trained_on, arrays)
    assert np.array_equal(loaded.posterior(pool).probabilities, model.posterior(pool).probabilities)


def test_it_refuses_features_of_another_recipe(fitted):
    _, pool, _, model = fitted
    with pytest.raises(ValueError, match="was given features of"):
        model.decisions(replace(pool, recipe=replace(pool.recipe, language="nl")))
