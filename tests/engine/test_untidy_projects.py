"""Pools and annotations as real projects have them. Annotators are simulated."""

from itertools import pairwise

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.demo.sentences import Sentence
from tests.support.team import Team, pool_of, sample_team

STRATEGIES = ["cost-cause", "coverage", "cause", "entropy"]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_near_duplicates_are_not_served_one_after_another(sentences, strategy):
    odd = "Zorblat quenched Xyphor and Wubbleton beside Krandle on ward"
    texts = [*sentences[:200], *(Sentence(f"{odd} {number // 2}.", ()) for number in range(100))]
    team = Team(
        pool_of(texts, TaskType.SPANS), texts, labelled=30, strategy=strategy, control_share=0
    )
    copies = [task >= 200 for task in team.work(20)]
    assert not any(one and other for one, other in pairwise(copies))


@pytest.mark.parametrize("strategy", ["cost-cause", "coverage"])
def test_a_queue_does_not_collapse_to_tiny_lines(sentences, strategy):
    tiny = [".", *(f"Page {n}" for n in range(300)), *(f"Annex Q{n}x" for n in range(300))]
    texts = [*sentences[:200], *(Sentence(text, ()) for text in tiny)]
    team = Team(
        pool_of(texts, TaskType.SPANS), texts, labelled=30, strategy=strategy, control_share=0
    )
    assert sum(task >= 200 for task in team.work(30)) <= 6


@pytest.mark.parametrize("seconds", [None, 0, -5, 3 * 24 * 3600])
def test_an_absurd_lead_time_trains_the_labels_and_not_the_time(pool, sentences, seconds):
    plain, odd = (Team(pool, sentences, labelled=40) for _ in range(2))
    plain.submit(40)
    odd.submit(40, lead_time=seconds)
    predicted = []
    for team in (plain, odd):
        team.run_round()
        predicted.append(
            team.learned.times.seconds(np.array([[1.0, 15, 2, 3, 60, 0, 0, 0, 0, 0]]), [1])
        )
    assert odd.model.trained_on == plain.model.trained_on
    assert predicted[1] == pytest.approx(predicted[0], rel=0.1)


def test_a_blank_annotation_is_a_negative_example_and_a_skip_is_none(pool, sentences):
    def trained_on(**fields):
        team = Team(pool, sentences, labelled=25)
        if fields:
            team.submit(25, spans=(), **fields)
        team.run_round()
        assert (25 in team.state.queued) <= (not fields)
        return team.model.trained_on

    assert trained_on(skipped=True) == trained_on() != trained_on(skipped=False)


@pytest.mark.parametrize("size", [0, 5, 150])
def test_without_entities_there_is_no_model_and_no_advice_to_stop(sentences, size):
    texts = [Sentence(each.text, ()) for each in sentences[:size]]
    team = Team(pool_of(texts, TaskType.SPANS), texts)
    assert len(team.work(size, per_round=20)) == size
    assert team.model is None
    assert not team.stopping.advised


def test_of_a_huge_taxonomy_only_the_labels_in_use_are_learned():
    team = sample_team(TaskType.CHOICES, 80, labelled=60, strategy="coverage")
    used = {answer.label for each in team.annotations for answer in each.answers}
    team.switch(labels=(*team.question.labels, *map(str, range(5000))), descriptions=())
    team.run_round()
    assert set(team.learned.models[0].question.labels) == used
