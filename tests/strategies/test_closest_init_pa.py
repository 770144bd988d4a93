"""With simulated annotators, on generated sentences."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Answer, Span
from labelthrift.demo.sentences import LABELS
from labelthrift.learners import svm
from labelthrift.learners.inference import Predictions
from labelthrift.learners.protocol import Examples
from labelthrift.training.state import RoundState
from tests.support.team import Team, pool_of, true_answers

CARDIAC = ("cardiac",)


@pytest.fixture(scope="module")
def texts(sentences):
    return pool_of(sentences, TaskType.CHOICES)


def classifying(pool, sentences, labels=CARDIAC, **settings):
    return Team(pool, sentences, labels=labels, job=TaskType.CHOICES, **settings)


def negatives_per_positive(sentences, tasks, label="cardiac"):
    positives = sum(sentences[task].specialty == label for task in tasks)
    return (len(tasks) - positives) / positives


def test_pa_comes_from_the_initial_set_and_never_drifts(texts, sentences):
    team = classifying(texts, sentences)
    initial = team.work(96, per_round=12)
    assert (team.model, team.classes.pa) == (None, {})
    initial += team.work(4)
    fixed = {"cardiac": negatives_per_positive(sentences, initial)}
    assert team.classes.pa == fixed

    chosen = team.work(60)
    assert negatives_per_positive(sentences, chosen) < fixed["cardiac"] / 2
    stored = TypeAdapter(RoundState)
    team.state = stored.validate_json(stored.dump_json(team.state))
    team.switch(strategy="random")
    team.work(40, per_round=20)
    team.state = team.state.paused()
    team.switch(strategy="closest-init-pa")
    team.work(8)
    assert team.classes.pa == fixed


def test_earlier_work_trains_at_once_and_only_random_tasks_fix_pa(texts, sentences):
    team = classifying(texts, sentences)
    for task in [task for task, each in enumerate(sentences) if each.specialty == "cardiac"][:40]:
        team.submit(task)
    for task in [task for task, each in enumerate(sentences) if each.specialty != "cardiac"][:80]:
        team.submit(task)
    team.run_round()
    assert team.model is not None
    assert not team.state.at_random
    assert team.classes.pa == {}

    team.switch(strategy="random")
    served = team.work(100, per_round=20)
    assert team.classes.pa == {"cardiac": negatives_per_positive(sentences, served)}
    assert team.learned.labelled_tasks == 220


def test_the_draw_goes_on_until_a_rare_class_turns_up(texts, sentences):
    team = classifying(texts, sentences, control_share=0)
    team.work(400, per_round=40, answers=())
    assert team.model is None
    assert team.learned.warm_up.missing == CARDIAC
    team.work(1, answers=(Answer((), "cardiac"),))
    assert team.classes.pa == {"cardiac": 400}
    assert team.model is not None


def test_a_class_that_never_turns_up_holds_the_others_back_only_for_a_while(texts, sentences):
    team = classifying(texts, sentences, labels=("cardiac", "unused"), warm_up=40)
    first = team.work(40, per_round=20)
    team.work(79, per_round=20)
    assert team.model is None
    team.work(1)
    assert team.model.classes == CARDIAC
    assert team.classes.pa == {"cardiac": negatives_per_positive(sentences, first)}


def test_a_class_added_midway_gets_its_pa_from_later_annotations_only(texts, sentences):
    team = classifying(texts, sentences, control_share=0)
    team.work(100, per_round=20)
    team.switch(labels=("cardiac", "respiratory"))
    later = team.work(100, per_round=20)
    assert team.classes.pa["respiratory"] == negatives_per_positive(sentences, later, "respiratory")
    assert team.model is not None


def test_a_renamed_class_and_another_control_get_their_pa_from_the_same_random_set(
    texts, sentences
):
    team = classifying(texts, sentences, control_share=0)
    served = team.work(100, per_round=20)

    def answer_again(label, specialty):
        for place, each in enumerate(team.annotations):
            applies = sentences[each.task_id].specialty == specialty
            team.annotations[place] = replace(
                each, answers=(Answer((), label, team.question.name),) * applies
            )
        team.run_round()
        assert team.classes.pa[label] == negatives_per_positive(sentences, served, specialty)

    team.switch(labels=("heart",))
    answer_again("heart", "cardiac")
    team.switch(name="another")
    answer_again("heart", "infection")


def test_a_higher_pa_finds_more_positives(texts, sentences):
    lesson = np.array([1 if each.specialty == "cardiac" else -1 for each in sentences[:200]])

    def found(pa):
        question, labelled = Question(TaskType.CHOICES, CARDIAC), texts.select(np.arange(200))
        examples = Examples(question, labelled, lesson[:, None], {"cardiac": pa})
        return svm.fit(examples, None).decisions(texts).sum()

    assert found(8.0) > found(2.0) > found(1.0)


def test_the_head_of_the_queue_is_nearest_to_the_hyperplane(texts, sentences):
    team = classifying(texts, sentences, control_share=0, whole_tasks=False)
    labelled = team.work(100, per_round=20)
    distances = np.abs(team.model.scores(texts)).ravel()
    nearest = [task for task in distances.argsort(kind="stable") if task not in labelled]
    assert team.queue()[:20] == nearest[:20]


@pytest.mark.parametrize(
    ("job", "labels"), [(TaskType.TYPING, LABELS), (TaskType.RELATIONS, ("concerns",))], ids=str
)
def test_given_spans_are_learned_and_per_second_prefers_shorter_tasks(sentences, job, labels):
    sentences = [each for each in sentences if len(each.spans) > 1]
    pool = pool_of(sentences, job)
    team = Team(pool, sentences, labels=labels, job=job, exclusive=job is TaskType.TYPING)
    team.work(160, per_round=10)
    predicted = Predictions(team.learned.models, pool).answers()
    right = [
        set(own) == set(true_answers(sentence, job))
        for own, sentence in zip(predicted, sentences, strict=True)
    ]
    assert np.mean(right) > 0.6

    def words(per_second):
        team.switch(per_second=per_second, strategy="closest-init-pa")
        team.run_round()
        return pool.index.lengths[team.queue()[1:30]].mean()

    assert words(per_second=True) < words(per_second=False)


def test_an_untyped_span_is_no_example_but_an_unlinked_pair_is(sentences):
    sentences = [each for each in sentences if len(each.spans) == 2][:60]
    typing = Team(
        pool_of(sentences, TaskType.TYPING), sentences, job=TaskType.TYPING, exclusive=True
    )
    typing.work(5, answers=(Answer(((0, 1),), "test"),))
    assert typing.learned.warm_up.done == 0
    assert typing.learned.repairs == {Repair.UNANSWERED: 10, Repair.NOT_GIVEN: 5}

    linking = Team(pool_of(sentences, TaskType.RELATIONS), sentences, job=TaskType.RELATIONS)
    linking.work(5, answers=())
    linking.work(1, skipped=True)
    linking.work(1, answers=(), spans=(Span(0, 1, "test"),))
    assert linking.learned.warm_up.done == 5
    assert linking.learned.repairs == {Repair.SPAN_CHANGED: 1}


@pytest.mark.parametrize("job", [TaskType.CHOICES, TaskType.TYPING, TaskType.RELATIONS])
@pytest.mark.parametrize("size", [0, 5, 30])
def test_a_small_pool_is_served_to_its_end(sentences, job, size):
    sentences = [replace(each, specialty=each.spans[0].label) for each in sentences if each.spans]
    labels = ("concerns",) if job is TaskType.RELATIONS else LABELS
    team = Team(pool_of(sentences[:size], job), sentences, labels=labels, job=job)
    assert sorted(team.work(size)) == list(range(size))
