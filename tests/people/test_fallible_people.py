"""Learning from people who err, and seeing who does. All annotators here are simulated."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Answer, Source
from labelthrift.demo.sentences import generate
from labelthrift.engine.round import run_round
from labelthrift.evaluation.measure import measure
from labelthrift.learners.crf.likelihood import Likelihood
from labelthrift.learners.inference import Predictions
from labelthrift.people.spells import spells
from labelthrift.training.state import DEFAULT_STREAM
from tests.support.team import Team, learn, pool_of, sample_team, spans_found

SIZE, LABELLED, LEAD = 260, 160, 9
UNSEEN = np.arange(200, SIZE)


@pytest.fixture(scope="module")
def sentences():
    return generate(SIZE)


@pytest.fixture(scope="module")
def pool(sentences):
    return pool_of(sentences, TaskType.SPANS)


def team_of(pool, sentences, given, count=LABELLED, **settings):
    """Two people take turns. `given` makes each one's spans from the true ones."""
    team = Team(pool, sentences, **{"strategy": "coverage"} | settings)
    for task in range(count):
        team.submit(task, 1 + task % 2, spans=given(1 + task % 2, sentences[task].spans))
    team.run_round()
    return team


def second_misses(share):
    chance = random.Random(0)
    return lambda person, spans: tuple(it for it in spans if person == 1 or chance.random() > share)


def recall(team):
    found = spans_found(team.learned, team.pool.select(UNSEEN))
    true = [team.sentences[row].spans for row in UNSEEN]
    return sum(len({*a} & {*b}) for a, b in zip(found, true, strict=True)) / sum(map(len, true))


def measured(team):
    return measure(team.pool, team.annotations, team.settings, team.state)


def test_the_loss_sums_over_every_tagging_that_people_may_have_meant():
    chance = np.random.default_rng(0)
    scores, observed = chance.normal(size=(2, 4, 3)).astype(np.float32)
    steps = chance.normal(size=(3, 3)).astype(np.float32)

    def log_total(emissions):
        paths = map(np.array, product(range(3), repeat=4))
        return logsumexp(
            [emissions[range(4), it].sum() + steps[it[:-1], it[1:]].sum() for it in paths]
        )

    loss = Likelihood(np.zeros(4, int), 3, np.array([0, 4]), observed=observed)
    total, by_scores, _ = loss(scores.copy(), steps)
    assert total == pytest.approx(log_total(scores) - log_total(scores + observed), abs=1e-4)
    nudged = scores.copy()
    nudged[2, 1] += 0.01
    assert (loss(nudged, steps)[0] - total) / 0.01 == pytest.approx(by_scores[2, 1], abs=0.01)


def test_somebody_who_misses_much_is_learned_through(pool, sentences):
    team = team_of(pool, sentences, second_misses(0.7))
    (rates,) = team.state.rates.values()
    assert rates.are_fallible
    assert rates.of(1).missed < 0.15 < 0.5 < rates.of(2).missed
    as_given = team_of(pool, sentences, second_misses(0.7), strategy="cost-cause")
    assert not as_given.state.rates
    assert recall(team) > recall(as_given) + 0.05


def test_a_careful_team_gets_the_model_of_one_careful_person_and_no_concern(pool, sentences):
    team = team_of(pool, sentences, lambda _, spans: spans)
    alone = Team(pool, sentences, LABELLED, strategy="coverage")
    alone.run_round()
    assert team.model.trained_on == alone.model.trained_on
    assert not any(each.spells for each in measured(team).people)


def test_every_annotation_of_a_task_counts_unless_one_is_chosen(pool, sentences):
    team = Team(pool, sentences, strategy="coverage")
    for task in range(60):
        team.submit(task, 1)
        team.submit(task, 2)
        team.submit(task, 3, spans=(), lead_time=30)
    team.run_round()
    assert recall(team) > 0.5
    team.annotations = [replace(it, ground_truth=it.annotator == 3) for it in team.annotations]
    team.run_round()
    assert not team.learned.models


@pytest.mark.parametrize("exclusive", [True, False])
def test_classes_are_learned_through_somebody_who_guesses(exclusive):
    team = sample_team(TaskType.CHOICES, SIZE, encoded=True, strategy="coverage")
    team.switch(exclusive=exclusive, usually_one=False)
    chance = random.Random(0)
    for task in range(LABELLED):
        guess = {"answers": (Answer((), chance.choice(team.question.labels)),)}
        team.submit(task, 1 + task % 3, **guess if task % 3 == 2 else {})
    true = {(at, team.sentences[row].specialty) for at, row in enumerate(UNSEEN)}

    def f1(annotations):
        models = learn(team.pool, annotations, team.settings).models
        answers = Predictions(models, team.pool.select(UNSEEN)).answers()
        found = {(at, each.label) for at, own in enumerate(answers) for each in own}
        return 2 * len(found & true) / (len(found) + len(true))

    assert f1(team.annotations) > f1([replace(it, annotator=1) for it in team.annotations]) + 0.03


def test_hasty_work_has_error_rates_of_its_own_even_in_a_team_of_one(pool, sentences):
    team = Team(pool, sentences, 80, strategy="coverage")
    team.run_round()
    before = recall(team)
    for task in range(80, 186):
        team.submit(task, lead_time=1.0, spans=())
    team.run_round()
    assert recall(team) > before - 0.1
    team.switch(strategy="cost-cause")
    team.run_round()
    assert recall(team) < before - 0.2


@pytest.mark.parametrize("fewest_spans", [1, 2])
def test_a_right_team_loses_nothing_whoever_gets_the_texts_with_few_entities(
    pool, sentences, fewest_spans
):
    team = Team(pool, sentences, strategy="coverage")
    alone = Team(pool, sentences, LABELLED, strategy="coverage")
    for task in range(LABELLED):
        team.submit(task, 1 if len(sentences[task].spans) >= fewest_spans else 2)
    team.run_round()
    alone.run_round()
    assert team.model.trained_on == alone.model.trained_on


def test_a_lead_who_slips_once_in_ten_does_not_undo_a_right_team():
    team = sample_team(TaskType.CHOICES, SIZE, encoded=True, labelled=LABELLED, strategy="coverage")

    def accuracy():
        models = learn(team.pool, team.annotations, team.settings).models
        answers = Predictions(models, team.pool.select(UNSEEN)).answers()
        pairs = zip(UNSEEN, answers, strict=True)
        return np.mean([own[0].label == team.sentences[row].specialty for row, own in pairs])

    before = accuracy()
    for task in range(30):
        other = min({*team.question.labels} - {team.sentences[task].specialty})
        slip = {"answers": (Answer((), other),)} if task % 10 == 0 else {}
        team.submit(task, LEAD, source=Source.LEAD, **slip)
    assert accuracy() >= before - 0.02


def test_work_that_was_done_in_the_order_of_a_large_project_gets_a_score():
    sentences = generate(3300)
    team = Team(pool_of(sentences, TaskType.SPANS), sentences, 100, strategy="coverage")
    (score,) = measured(team).questions
    assert score.work_f1.value > 0.4
    assert not score.is_guessing


def test_one_slip_of_a_lead_does_not_move_the_whole_model(pool, sentences):
    team = team_of(pool, sentences, lambda _, spans: spans, 42)
    before = recall(team)
    team.submit(
        max(range(42), key=lambda it: len(sentences[it].spans)), LEAD, source=Source.LEAD, spans=()
    )
    team.run_round()
    assert recall(team) > before - 0.05


def test_a_spell_needs_much_evidence_and_outlasts_one_good_task():
    assert not spells(np.array([2.0] * 3 + [-2] * 10 + [2] * 3)).any()
    evidence = np.array([-2.0] * 3 + [2] * 6 + [-2] + [2] * 6 + [-2] * 4)
    assert np.flatnonzero(spells(evidence)).tolist() == [*range(3, 16)]


@pytest.mark.slow
def test_a_lead_corrects_what_the_whole_team_gets_wrong_and_f1_is_about_the_lead(pool, sentences):
    def shared_mistake(_, spans):
        return tuple(replace(it, label="problem") if it.label == "test" else it for it in spans)

    team = Team(pool, sentences, strategy="coverage", control_share=0.3)
    while len(team.annotations) < 120:
        team.run_round()
        for task in team.queue()[:40] * (len(team.annotations) < 120):
            team.submit(task, 1 + task % 2, spans=shared_mistake(0, sentences[task].spans))
    team.switch(control_share=0.4, has_lead=True, leads=(LEAD,))
    team.run_round()
    before, labelled = recall(team), {each.task_id for each in team.annotations}
    assert measured(team).f1 is None

    for _ in range(14):
        again = team.state.queues[LEAD].tasks
        assert {*again} <= labelled - {*team.state.queues[DEFAULT_STREAM].tasks}
        for task in again:
            team.submit(task, LEAD, source=Source.LEAD)
        arguments = team.annotations, team.settings, team.state, team.now, team.learned.models
        team.learned, team.state = run_round(pool, *arguments)
    assert recall(team) > before + 0.1
    figures = measured(team)
    assert figures.against_lead
    assert figures.controls == 21 < figures.team_controls
    commonest = figures.departures[0]
    assert (commonest.team, commonest.lead, commonest.count) == ("problem", "test", commonest.of)
    assert not figures.disagreements


def test_a_task_to_redo_goes_to_somebody_else_and_stays_there(pool, sentences):
    team = team_of(pool, sentences, lambda _, spans: spans, 30, redo=(5, 3, 4), control_share=0)
    assert team.state.queues[DEFAULT_STREAM].tasks[:3] == (5, 3, 4)
    for redo in ((5, 3, 4), (4, 3, 5)):
        team.switch(tab_owners=(1, 2), redo=redo)
        team.run_round()
        queues = (team.state.queues[owner].tasks for owner in (1, 2, DEFAULT_STREAM))
        assert [{3, 4, 5} & {*tasks} for tasks in queues] == [{3, 5}, {4}, set()]
    team.switch(redo=())
    team.run_round()
    assert not {3, 4, 5} & {*team.state.queued}
