import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Answer
from labelthrift.live.notes import stop_reason
from labelthrift.training.stop_rule import THRESHOLD, Checkpoint, Stopping, kappa
from tests.support.team import Team, pool_of

BATCH = 20


def watched(*models, labelled=frozenset(), stopping=None, spans=False):
    """Each model is the number of tasks that it saw, and which of 1,000 items it calls positive."""
    stopping = stopping or Stopping()
    for seen, positives in models:
        predictions = {item: (int(item in positives),) for item in range(1000)}
        latest = Checkpoint(predictions, ("a",), spans, seen, seen)
        stopping = stopping.after(latest, labelled, BATCH, BATCH)
    return stopping


def steady(positives, batches=4):
    return [(100 + BATCH * batch, positives) for batch in range(batches)]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=40))
def test_pooled_kappa_is_cohens(pairs):
    before, after = np.array(pairs).T
    assume(len({*before, *after}) > 1)
    one_hot = np.eye(4, dtype=int)
    assert kappa(one_hot[before], one_hot[after]) == pytest.approx(cohen_kappa_score(before, after))


def test_three_steady_batches_give_the_advice_and_two_do_not():
    assert not watched(*steady(range(200), batches=3)).advised
    assert watched(*steady(range(200))).advised


@pytest.mark.parametrize("spans", [False, True])
@pytest.mark.parametrize("positives", [(), range(1000), range(3)], ids=["none", "all", "three"])
def test_models_that_say_the_same_of_everything_give_no_advice(positives, spans):
    stopping = watched(*steady(positives, batches=10), spans=spans)
    assert (stopping.advised, stopping.stability) == (False, None)
    assert "have settled" not in stop_reason(stopping)


def test_models_that_only_repeat_their_examples_give_no_advice():
    assert not watched(*steady(range(50)), labelled=set(range(100))).advised


def test_rounds_one_annotation_apart_give_no_advice_while_the_model_drifts():
    drifting = [(100 + step, range(200 + step)) for step in range(200)]
    stopping = Stopping()
    for model in drifting:
        stopping = watched(model, stopping=stopping)
        assert not stopping.advised
    assert 0.9 < stopping.stability < 0.99
    # The very same models would pass for settled if each step counted as a batch.
    assert watched(*[(BATCH * seen, positives) for seen, positives in drifting[:4]]).advised


def test_the_advice_is_withdrawn_as_soon_as_predictions_move():
    advised = watched(*steady(range(200)))
    assert watched((161, range(200)), stopping=advised).advised
    assert not watched((161, range(260)), stopping=advised).advised
    moved = watched((180, range(260)), (200, range(260)), (220, range(260)), stopping=advised)
    assert not moved.advised
    assert watched((240, range(260)), stopping=moved).advised


def test_spans_are_compared_only_where_either_model_sees_an_entity():
    models = [(100, range(20)), (120, range(25)), (140, range(20)), (160, range(25))]
    assert watched(*models, spans=True).stability == pytest.approx(20 / 25)


def test_other_labels_or_another_pool_start_the_comparison_again():
    advised = watched(*steady(range(200)))
    known = advised.checkpoint.predictions
    renamed = Checkpoint(known, ("b",), False, 161, 161)
    new_pool = Checkpoint({item + 900: known[item] for item in known}, ("a",), False, 161, 161)
    for latest in (renamed, new_pool):
        assert advised.after(latest, set(), BATCH, BATCH).history == ()


def test_a_real_svm_settles_goes_on_ordering_and_moves_again(sentences):
    sentences = [each for each in sentences if each.spans]
    pool = pool_of(sentences, TaskType.TYPING)
    labels = ("device", "problem", "test", "treatment")
    team = Team(pool, sentences, labels=labels, job=TaskType.TYPING, exclusive=True)
    while not team.stopping.advised:
        assert len(team.annotations) < len(sentences) / 2
        team.work(BATCH, per_round=BATCH)
    assert team.queue()
    assert 'For "device" they are absent' in stop_reason(team.stopping)

    # The guidelines change: everything is a problem now.
    for task in [each.task_id for each in team.annotations][::2]:
        spans = sentences[task].spans
        team.submit(task, answers=tuple(Answer(((s.start, s.end),), "problem") for s in spans))
    team.run_round()
    assert not team.stopping.advised


def test_one_task_with_a_batch_of_instances_is_not_a_batch(sentences):
    sentences = [each for each in sentences if len(each.spans) >= 4]
    team = Team(
        pool_of(sentences, TaskType.RELATIONS), sentences, 0, ("concerns",), job=TaskType.RELATIONS
    )
    while not team.classes.pa:
        team.work(1)
    team.work(BATCH - 1, per_round=1)
    assert team.stopping.history == ()
    team.work(1)
    assert len(team.stopping.history) == 1


def test_tasks_that_were_submitted_without_an_answer_make_no_batch(sentences):
    sentences = [each for each in sentences if each.spans]
    team = Team(pool_of(sentences, TaskType.TYPING), sentences, job=TaskType.TYPING, exclusive=True)
    while not team.classes.pa:
        team.work(1)
    team.work(5 * BATCH, per_round=BATCH, answers=())
    assert team.stopping.history == ()


def test_a_rare_class_that_still_moves_is_named_in_the_advice():
    stopping = Stopping()
    for batch in range(4):
        predictions = {item: (item % 2, int(item // 2 == batch)) for item in range(2000)}
        latest = Checkpoint(predictions, ("common", "rare"), False, BATCH * batch, BATCH * batch)
        stopping = stopping.after(latest, set(), BATCH, BATCH)
    assert (stopping.advised, stopping.unsettled) == (True, ("rare",))


def test_a_crf_is_watched_too(pool, sentences):
    team = Team(pool, sentences)
    team.work(4 * BATCH, per_round=BATCH)
    assert 0 < team.stopping.stability < THRESHOLD
