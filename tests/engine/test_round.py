import gc
from dataclasses import replace

import pytest

from labelthrift.core.values import Task
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.features.sizes import BATCH_SIZE
from labelthrift.learners.protocol import Posterior
from labelthrift.strategies.registry import STRATEGIES
from labelthrift.training.spans import WARM_UP_TASKS
from tests.support.team import Team, learn, model_of


def first_queue(pool, sentences, labelled, **settings):
    team = Team(pool, sentences, labelled, control_share=0, **settings)
    team.run_round()
    return team.queue()


def test_order_is_random_until_there_is_enough_to_train_on(pool, sentences):
    for labelled, same in ((WARM_UP_TASKS - 1, True), (WARM_UP_TASKS, False)):
        at_random = first_queue(pool, sentences, labelled, strategy="random")
        assert (first_queue(pool, sentences, labelled) == at_random) == same
    assert at_random != sorted(at_random)


def test_a_round_gives_its_memory_back_without_the_garbage_collector(pool, sentences):
    def count_large_objects():
        return sum(type(each) in (Pool, Posterior) for each in gc.get_objects())

    team = Team(pool, sentences, labelled=2 * BATCH_SIZE)
    gc.collect()
    gc.disable()
    try:
        team.run_round()
        before = count_large_objects()
        gc.collect()
        assert count_large_objects() == before
    finally:
        gc.enable()


def test_annotations_without_any_entity_do_not_end_the_warm_up(pool, sentences):
    team = Team(pool, sentences)
    for task in range(30):
        team.submit(task, spans=())
    team.run_round()
    assert team.model is None


@pytest.mark.parametrize("editor_fetches_first", [True, False])
def test_cost_cause_moves_through_the_topics_with_a_round_after_every_annotation(
    pool, sentences, editor_fetches_first
):
    team = Team(pool, sentences, labelled=2 * BATCH_SIZE, control_share=0)
    team.run_round()
    served = [team.queue()[0]]
    while len(served) < BATCH_SIZE:
        team.submit(served[-1])
        fetched = team.queue()[0]
        team.run_round()
        served.append(fetched if editor_fetches_first else team.queue()[0])
    assert len(set(pool.topics[served])) == BATCH_SIZE


def test_cost_cause_serves_shorter_texts_than_cause_to_somebody_who_reads_slowly(pool, sentences):
    def words(strategy):
        return pool.index.lengths[first_queue(pool, sentences, 40, strategy=strategy)[:20]].mean()

    assert words("cost-cause") < words("cause") / 1.5


def test_a_shared_queue_is_priced_by_those_who_are_working_now(pool, sentences):
    def entities_served(order_of_shifts):
        team = Team(pool, sentences, control_share=0)
        team.run_round()
        for annotator in order_of_shifts:
            team.now += 24 * 3600
            for task in range(30 * annotator, 30 * annotator + 30):
                per_entity = {"lead_time": 2.0 + 12 * len(sentences[task].spans)}
                team.submit(task, annotator, **per_entity if annotator == 2 else {})
        team.run_round()
        return sum(len(sentences[task].spans) for task in team.queue()[:20])

    assert entities_served([1, 2]) < 0.75 * entities_served([2, 1])


def test_a_task_trains_once_by_its_ground_truth_or_else_its_latest_annotation(pool, sentences):
    def model_after(*extra):
        team = Team(pool, sentences, labelled=25)
        for fields in extra:
            team.submit(0, annotator=2, **fields)
        return model_of(learn(pool, team.annotations, team.settings)).trained_on

    assert model_after({"spans": ()}) != model_after()
    assert model_after({"spans": ()}, {}) == model_after()
    assert model_after({"ground_truth": True}, {"spans": ()}) == model_after()
    assert model_after({"spans": (), "skipped": True}) == model_after()


def test_labels_train_even_without_a_lead_time(pool, sentences):
    team = Team(pool, sentences)
    for task, lead_time in enumerate([None, 0, -3, 9] * 5):
        team.submit(task, lead_time=lead_time)
    team.run_round()
    assert (team.learned.labelled_tasks, team.learned.untimed) == (20, 15)
    assert team.queue()


def test_unchanged_examples_are_not_fitted_again(pool, sentences):
    team = Team(pool, sentences, labelled=25)
    crf = learn(pool, team.annotations, team.settings).models
    slower = [replace(each, lead_time=99.0) for each in team.annotations]
    assert learn(pool, slower, team.settings, crf).models[0].model is crf[0].model
    assert learn(pool, slower[1:], team.settings, crf).models[0].model is not crf[0].model


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("size", [0, 5, 23])
def test_a_small_pool_is_served_to_its_end(sentences, strategy, size):
    pool = Pool.build([Task(task, sentences[task].text) for task in range(size)], Recipe())
    team = Team(pool, sentences, strategy=strategy)
    team.run_round()
    while team.queue():
        team.submit(team.queue()[0])
        team.run_round()
    assert len(team.annotations) == size
