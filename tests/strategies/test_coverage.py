import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Task
from labelthrift.demo.sentences import Sentence
from labelthrift.engine.round import Round
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.learners.protocol import Posterior
from labelthrift.selection.recent_scores import RecentScores
from labelthrift.selection.units import word_units
from labelthrift.strategies import coverage
from labelthrift.training.state import RoundState
from tests.support.team import Team, pool_of, sample_team


def test_uncertainty_is_gathered_by_lower_cased_word():
    texts = ["Pain pain gone", "pain", "gone gone", "PAIN pain"]
    pool = Pool.build([Task(*each) for each in enumerate(texts)], Recipe())
    entropy = np.array([0.1, 0.5, 0.2, 0.3, 9, 9, 7, 7])
    words, columns = pool.words, pool.words.of_token[[0, 2]]  # pain, gone
    highest = words.highest_in_tasks(entropy)[:2, columns]
    assert highest.toarray().tolist() == [[0.5, 0.2], [0.3, 0]]
    assert words.total(entropy)[columns] == pytest.approx([14.9, 18.2])
    only_pain = pool.select(np.array([1])).words
    assert only_pain.occurrences(pool.index.select(np.array([0, 2, 3]))).tolist() == [4]


@pytest.mark.parametrize("strategy", ["coverage", "cost-cause", "entropy"])
def test_copies_and_tiny_lines_do_not_fill_the_queue(sentences, strategy):
    copies = [f"Zorblax Quinthal worsened on day {day} in the Vexley ward" for day in range(100)]
    tiny = [".", *(f"{word}{suffix}" for word in ("Page", "Zop", "Fig") for suffix in "abcdefghij")]
    mixed = [*sentences[:300], *(Sentence(text, ()) for text in (*copies, *tiny * 10))]
    team = Team(
        pool_of(mixed, TaskType.SPANS), mixed, labelled=20, strategy=strategy, control_share=0
    )
    served = [mixed[task].text for task in team.work(20, per_round=1)]
    # A hundred uncertain near-duplicates are worth one label.
    assert (strategy == "coverage") <= sum(text in copies for text in served) <= 1
    assert sum(text in tiny for text in served) <= 4


def test_a_word_is_worth_its_doubt_in_the_pool_and_less_once_it_is_labelled_or_in_hand():
    pool = Pool.build([Task(*each) for each in enumerate(["x y", "x y", "y", "x"])], Recipe())
    is_open, labelled = np.array([True, True, False, False]), pool.select(np.array([2]))
    units = word_units(pool, Posterior(np.full(6, 16.0), None, None), is_open, labelled)
    x_and_y = pool.words.of_token[:2]
    assert units.worth[x_and_y] == pytest.approx([16, 8])
    units.settle(3)
    assert units.worth[x_and_y] == pytest.approx([3.2, 8])


@pytest.mark.parametrize("strategy", ["coverage", "margin", "entropy"])
@pytest.mark.parametrize("job", TaskType)
def test_it_fits_every_job_and_needs_no_long_warm_up_even_without_an_encoder(job, strategy):
    team = sample_team(job, 120, strategy=strategy)
    team.work(24, per_round=12)
    assert not team.state.at_random
    assert len(set(team.work(96, per_round=32))) == 96


def test_the_shortlist_changes_no_order(pool, sentences, monkeypatch):
    queues = []
    for size in (5, len(sentences)):
        monkeypatch.setattr(coverage, "SHORTLIST", size)
        (team := Team(pool, sentences, labelled=30, strategy="coverage")).run_round()
        queues.append(team.queue())
    assert queues[0] == queues[1]


def test_with_recent_scores_few_tasks_are_scored_and_the_best_is_still_found(pool, sentences):
    team = Team(pool, sentences, labelled=200, strategy="coverage", control_share=0)
    recent = RecentScores()

    def head(scores):
        this_round = Round(pool, team.annotations, team.settings, RoundState(), team.now)
        return this_round.with_queues(this_round.learn(), scores).queued[:5]

    team.submit(head(recent)[0])
    before = recent.uncertainty[0].copy()
    assert head(recent)[0] in head(None)[:2]
    assert 0 < np.mean(before != recent.uncertainty[0]) < 0.15
