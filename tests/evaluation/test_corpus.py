"""The estimate of all labels, the way to a goal, and mends. All labels are generated."""

from dataclasses import replace

import pytest

from labelthrift.core.questions import TaskType
from labelthrift.evaluation.audit_plan import cheapest_way
from labelthrift.evaluation.measure import measure
from labelthrift.evaluation.records import Corpus, Stage
from labelthrift.labels.resolve import resolve
from labelthrift.options import ProjectOptions
from labelthrift.reporting.audits import audit_offer
from labelthrift.store.tables import Project
from labelthrift.suggestions.records import Suggest
from tests.learners.evidence.test_head_start import hinted
from tests.support.team import sample_team, spans_found


def true_f1(team):
    labels = dict(enumerate(spans_found(team.learned, team.pool)))
    labels |= {task: row.counting.spans for task, row in resolve(team.annotations).items()}
    pairs = [({*labels[task]}, {*sentence.spans}) for task, sentence in enumerate(team.sentences)]
    return (
        2 * sum(len(given & true) for given, true in pairs) / sum(len(a) + len(b) for a, b in pairs)
    )


def holds(corpus, team):
    """To the two digits that the pages show."""
    return round(corpus.low, 2) <= round(true_f1(team), 2) <= round(corpus.high, 2)


def measured(team):
    return measure(team.pool, team.annotations, team.settings, team.state)


def test_the_estimate_holds_the_truth_and_counts_the_hours_of_every_task():
    """The range is meant to hold nine times in ten, so one of four draws may miss."""
    held = []
    for seed in range(4):
        team = sample_team(TaskType.SPANS, 600, strategy="coverage", seed=seed)
        team.work(12, per_round=12)
        assert measured(team).corpus is None
        team.work(48, per_round=16)
        corpus = measured(team).corpus
        held.append(holds(corpus, team))
    assert sum(held) >= 3
    assert corpus.high < corpus.low + 0.3
    by_hand = sum(2 + len(sentence.text.split()) for sentence in team.sentences) / 3600
    assert corpus.hours_by_hand == pytest.approx(by_hand, rel=0.1)
    assert corpus.stages[-1].hours == pytest.approx(by_hand - corpus.hours_spent, rel=0.1)


def test_work_without_any_answer_gives_no_estimate():
    """Another model can teach ours although people mark nothing, so there is a model."""
    team = sample_team(TaskType.SPANS, 200)
    for task in range(60):
        team.submit(task, 1, spans=())
    hinted(team, range(200))
    assert measured(team).corpus is None


@pytest.fixture(scope="module")
def careless():
    """One of three misses every other entity, and colleagues have labelled some of those tasks."""
    team = sample_team(TaskType.SPANS, 400, strategy="coverage")
    for task in range(300):
        spans = team.sentences[task].spans
        team.submit(task, 1 + task % 3, spans=spans[task % 2 :: 2] if task % 3 == 0 else spans)
    for task in range(0, 90, 3):
        team.submit(task, 2 + task % 2)
    team.state = replace(team.state, joined_after=0)
    team.run_round()
    return team, measured(team)


def test_peoples_errors_count_against_the_corpus(careless):
    team, figures = careless
    assert holds(figures.corpus, team)
    assert figures.corpus.at_best < 0.98


def test_a_mend_has_the_tasks_labels_and_what_they_lack_and_goes_to_somebody_else(careless):
    team, figures = careless
    assert len(figures.mends) > 10
    assert sum(mend.task % 3 == 0 for mend in figures.mends) > 0.9 * len(figures.mends)
    team.switch(mends={mend.task: mend.additions for mend in figures.mends}, tab_owners=(1, 2))
    team.run_round()
    prefilled = team.state.prefilled
    assert prefilled.keys() <= {*team.state.queues[2].tasks, *team.state.queues[0].tasks}
    whole = [
        {*shown} == {span.as_answer for span in team.sentences[task].spans}
        for task, shown in prefilled.items()
    ]
    assert sum(whole) > len(whole) / 2 > 5


def test_a_flawless_teams_labels_are_not_mended():
    team = sample_team(TaskType.SPANS, 200, strategy="coverage")
    for task in [*range(120), *range(20)]:
        team.submit(task, 1 + (task + len(team.annotations) // 120) % 2)
    assert measured(team).mends == ()


@pytest.mark.parametrize("leads", [(9,), ()], ids=["a lead", "the team"])
def test_an_audits_tasks_come_first_and_blank_in_one_queue(leads):
    team = sample_team(
        TaskType.SPANS,
        100,
        labelled=40,
        strategy="coverage",
        suggest=Suggest.ALWAYS,
        control_share=0,
    )
    team.run_round()
    sample = 3, *team.queue()[:3]
    team.switch(audit=sample, leads=leads, has_lead=bool(leads))
    team.run_round()
    assert team.state.queues[leads[0] if leads else 0].tasks[:4] == sample
    assert [team.state.queued.count(task) for task in sample] == [1] * 4
    assert not any(map(team.state.shown_in, sample))


def test_more_work_is_advised_only_while_it_spares_more_of_the_audit():
    def way(f1s, goal=0.95, failures=0):
        stages = tuple(Stage(hours, f1, f1, 5000) for hours, f1 in enumerate(f1s))
        return cheapest_way(
            Corpus(f1s[0], 0, 1, 20, 1, stages, 1, True, 2, 14.4, 0), goal, failures
        )

    assert way([0.94, 0.955, 0.975, 0.978]).hours == 2
    assert way([0.975, 0.978]).hours == 0
    assert way([0.9, 0.94]) is None
    assert way([0.975], failures=2).audit_hours > way([0.975]).audit_hours


def test_an_audit_that_corrects_most_of_a_small_project_is_likely_to_pass():
    corpus = Corpus(0.84, 0, 1, 1, 0.2, (Stage(0, 0.84, 0.84, 250),), 1, True, 2, 14.4, 0)
    project = Project(options=ProjectOptions(corpus_f1=0.85))
    assert "It is likely to show" in audit_offer(project, corpus, minutes=45)
    assert "too little to count on" in audit_offer(project, corpus, minutes=3)
