"""Labels that come late, long documents, and work that is left out. Annotators are simulated."""

from dataclasses import replace

import numpy as np
import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.core.values import Judgement
from labelthrift.demo.sentences import LABELS, Sentence
from labelthrift.options import ProjectOptions
from labelthrift.selection import ranker
from tests.support.team import Team, pool_of, spans_found

NOON_ON_1_MARCH_2026 = 1772366400


def recall(team, label, tasks=range(1000, 1300)):
    found = spans_found(team.learned, team.pool.select(np.array(tasks)))
    return np.mean(
        [
            span in spans
            for task, spans in zip(tasks, found, strict=True)
            for span in team.sentences[task].spans
            if span.label == label
        ]
    )


def test_older_annotations_are_no_proof_that_a_new_label_is_absent(pool, sentences):
    def after_adding_it(first_labels, older):
        team = Team(pool, sentences, labels=first_labels)
        for task in range(older):
            team.submit(task, spans=tuple(it for it in sentences[task].spans if it.label != "test"))
        team.run_round()
        team.switch(labels=LABELS)
        team.run_round()
        for task in range(300, 380):
            team.submit(task)
        team.run_round()
        return team

    noticed = after_adding_it(("problem", "treatment"), 300)
    unnoticed, newer_only = after_adding_it(LABELS, 300), after_adding_it(LABELS, 0)
    assert list(noticed.classes.added_at) == ["test"]
    assert recall(noticed, "test") > 2 * recall(unnoticed, "test")
    assert recall(noticed, "test") > 0.8 * recall(newer_only, "test")


def test_a_renamed_or_removed_label_is_not_a_new_one(pool, sentences):
    team = Team(pool, sentences, labelled=25)
    team.run_round()
    team.annotations = [
        replace(each, spans=tuple(replace(it, label=it.label.upper()) for it in each.spans))
        for each in team.annotations
    ]
    team.switch(labels=("PROBLEM", "TEST"))
    team.run_round()
    assert team.classes.added_at == {}
    found = spans_found(team.learned, team.pool)
    assert {span.label for spans in found for span in spans} == {"PROBLEM", "TEST"}


def test_a_few_long_documents_end_the_warm_up(sentences):
    documents = [
        Sentence(" ".join(it.text for it in sentences[first : first + 50]), sentences[first].spans)
        for first in range(0, 1000, 50)
    ]
    team = Team(pool_of(documents, TaskType.SPANS), documents, labelled=3)
    team.run_round()
    assert team.model is not None


def test_test_tasks_are_in_no_queue(pool, sentences):
    team = Team(pool, sentences, test_tasks=TaskRanges.parse("0-1489"), control_share=0.5)
    team.run_round()
    assert sorted(team.queue()) == list(range(1490, 1500))


def test_of_a_large_pool_a_part_is_scored(pool, sentences, monkeypatch):
    monkeypatch.setattr(ranker, "MOST_SCORED_TOKENS", 2000)
    team = Team(pool, sentences, labelled=100, strategy="coverage")
    assert len(set(team.work(30, per_round=10))) == 30
    assert len(team.queue()) >= 40


def test_ranges_of_tasks_may_overlap_and_be_untidy():
    held = TaskRanges.parse(" 8 - 9; 2..5,3-4 ,none").hold(np.arange(11))
    assert np.flatnonzero(held).tolist() == [2, 3, 4, 5, 8, 9]


@pytest.mark.parametrize(
    ("word", "matches"),
    [
        ("7", True),
        ("8", False),
        ("2026-03-01", True),
        ("..2026-02-28", False),
        ("2026-03-01..", True),
    ],
)
def test_work_is_named_by_person_or_by_days(word, matches):
    assert (Judgement(1, 1, 7, (), 5, NOON_ON_1_MARCH_2026) in WorkFilter.parse([word])) == matches


@pytest.mark.parametrize(
    "changes",
    [{"test_tasks": "9-2"}, {"no_timing_from": ["1/3/2026"]}, {"no_training_from": [".."]}],
)
def test_an_unclear_selection_is_refused_with_an_example(changes):
    with pytest.raises(LabelthriftError, match="such as"):
        ProjectOptions().changed(changes)
