"""Thresholds count evidence, and a document's passages are held out together."""

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Task
from labelthrift.evaluation.bootstrap import estimate
from labelthrift.evaluation.measure import measure
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.training.folds import folds_of
from tests.support.documents import documents
from tests.support.team import Team, pool_of


def test_a_few_documents_give_a_score_and_an_estimate_of_all_labels():
    wholes = documents(40, sentences_each=30)
    team = Team(pool_of(wholes, TaskType.SPANS), wholes, strategy="coverage")
    team.work(20, per_round=1)
    figures = measure(team.pool, team.annotations, team.settings, team.state)
    assert figures.controls == figures.needed() == 6
    assert figures.f1.low < figures.f1.value < figures.f1.high
    assert figures.corpus


def test_the_range_of_six_documents_holds_although_their_entities_go_wrong_together():
    chance = np.random.default_rng(0)
    held = []
    for _ in range(400):
        sizes = chance.integers(5, 60, size=6)
        right = chance.binomial(sizes, chance.beta(8, 2, size=6))
        f1 = estimate(np.column_stack([right, sizes, sizes]))
        held.append(f1.low <= 0.8 <= f1.high)
    assert np.mean(held) >= 0.85


def test_passages_of_one_document_share_a_fold():
    tasks = [Task(task, f"Passage {task}", document=1 + task % 7) for task in range(70)]
    folds = folds_of(Pool.build(tasks, Recipe(TaskType.SPANS)), np.arange(70), 3)
    assert [len({*folds[first::7]}) for first in range(7)] == [1] * 7
    assert {*folds} == {0, 1, 2}
