"""The model may suspect, and only people convict. All annotators here are simulated."""

import random
from dataclasses import replace

import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Answer, Offered
from labelthrift.demo.sentences import generate
from labelthrift.evaluation.records import Measurement
from labelthrift.evaluation.watch import with_team
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.labels.decisions import Decisions
from labelthrift.labels.resolve import resolve
from labelthrift.training.state import CheckReason
from tests.support.team import Team, pool_of, sample_team

SIZE = 400


@pytest.fixture(scope="module")
def sentences():
    return generate(SIZE)


@pytest.fixture
def team(sentences):
    team = Team(pool_of(sentences, TaskType.SPANS), sentences, strategy="coverage")
    team.run_round()
    return team


def watched(team):
    log = WorkLog(team.pool, team.annotations, team.settings, team.state)
    return with_team(Measurement(), log, team.state.spot_checked)


def checked_by(team, colleagues, spans_of=None):
    """Have the first of these who can take each spot check, until no more are asked for."""
    while (figures := watched(team)).spot_checks:
        team.switch(spot_checks=figures.spot_checks)
        team.run_round()
        served = [task for task, reason in team.state.checks.items() if reason is CheckReason.SPOT]
        assert served == [*figures.spot_checks]
        assert not any(map(team.state.suggestions.shown_in, served))
        for task in served:
            authors = {work.annotator for work in team.annotations if work.task_id == task}
            who = next(who for who in colleagues if who not in authors)
            team.submit(task, who, **{"spans": spans_of(task, who)} if spans_of else {})
    return figures


def concerns(figures):
    return {(person.id, spell.concern) for person in figures.people for spell in person.spells}


def test_somebody_who_misses_much_is_named_only_once_a_colleague_has_shown_it(team):
    chance = random.Random(0)
    for task in range(300):
        spans = [span for span in team.sentences[task].spans if task % 2 or chance.random() > 0.7]
        team.submit(task, 2 - task % 2, spans=tuple(spans))
    before = watched(team)
    assert not concerns(before)
    assert [person.quality for person in before.people] == [None, None]
    assert max(suspect.chance for suspect in before.recheck) <= 0.5

    figures = checked_by(team, [1, 2])
    assert concerns(figures) == {(2, "misses")}
    careful, careless = figures.people
    assert careless.quality.high < careful.quality.high == 1
    assert careless.typical_error.given is None
    seconds = [work.lead_time for work in team.annotations]
    assert 0 < sum(seconds[300:]) <= sum(seconds) / 20
    right = {
        task
        for task, row in resolve(team.annotations[:300]).items()
        if row.counting.spans == team.sentences[task].spans
    }
    likeliest = figures.recheck[:25]
    assert sum(suspect.task not in right and suspect.annotator == 2 for suspect in likeliest) >= 20


def test_a_flawless_team_is_not_blamed_for_a_weak_model():
    team = sample_team(TaskType.CHOICES, SIZE, strategy="coverage")
    team.run_round()
    for task in range(200):
        team.submit(task, 1 + task % 2)
    figures = checked_by(team, [1, 2])
    assert not concerns(figures)
    assert [(person.quality.value, person.errs) for person in figures.people] == [(1, False)] * 2
    assert all(suspect.chance <= 0.5 for suspect in figures.recheck)


def test_nothing_is_said_of_one_person_alone_and_nothing_is_checked(team):
    for task in range(200):
        team.submit(task, **{"lead_time": 0.8, "spans": ()} if task > 150 else {})
    figures = watched(team)
    assert (figures.people[0].quality, figures.spot_checks, figures.unread) == (None, (), ())
    assert not concerns(figures)


def test_a_spot_check_waits_only_while_a_colleague_is_at_work(team):
    team.submit(0, 1)
    team.switch(spot_checks=(0,))
    team.run_round()
    assert not team.state.checks
    team.submit(1, 2)
    team.run_round()
    assert team.state.checks == {0: CheckReason.SPOT}


@pytest.mark.parametrize("is_right", [True, False])
def test_quick_work_is_unread_only_if_it_is_also_wrong(team, is_right):
    for task in range(120):
        team.submit(task, 1)
    for task in range(120, 240):
        team.submit(task, 2, lead_time=0.9, **{} if is_right else {"spans": ()})
    team.submit(240, 1)
    assert not watched(team).unread
    figures = checked_by(team, [1, 2])
    assert concerns(figures) == (set() if is_right else {(2, "unread")})

    table = resolve(Decisions(unread={*figures.unread}).applied_to(team.annotations))
    left_out = [row.counting for row in table.values() if not row.is_usable]
    assert all(work.spans != team.sentences[work.task_id].spans for work in left_out)
    assert len(left_out) > 60 if not is_right else not left_out


def test_somebody_who_swaps_classes_is_found_and_the_colleague_who_checks_them_is_not():
    team = sample_team(TaskType.CHOICES, SIZE, encoded=True, strategy="coverage")
    team.run_round()
    first, second, *_ = team.question.labels
    swapped = {first: second, second: first}
    for task in range(320):
        label = team.sentences[task].specialty
        answers = (Answer((), swapped.get(label, label) if task % 4 == 0 else label),)
        team.submit(task, 1 + task % 4, answers=answers)
    figures = checked_by(team, [2, 3, 4])
    assert concerns(figures) == {(1, "mislabels")}
    misreader = figures.people[0]
    wrong = [work for work in team.annotations[:320:4] if work.answers[0].label in swapped]
    assert misreader.quality.low <= 1 - len(wrong) / 80 <= misreader.quality.high < 0.9
    assert (
        len({work.task_id for work in wrong} & {row.task for row in figures.recheck})
        > len(wrong) / 2
    )


def test_of_two_people_who_read_the_guidelines_differently_neither_is_blamed(team):
    swapped = {"test": "problem", "problem": "test"}

    def spans_of(task, who):
        names = swapped if who == 2 else {}
        spans = team.sentences[task].spans
        return tuple(replace(span, label=names.get(span.label, span.label)) for span in spans)

    for task in range(380):
        team.submit(task, 1 + task % 2, spans=spans_of(task, 1 + task % 2))
    figures = checked_by(team, [1, 2], spans_of)
    assert not concerns(figures)
    assert [(person.quality.high, person.errs) for person in figures.people] == [(1, False)] * 2


def test_a_colleagues_slips_are_not_laid_on_somebody_who_accepts_right_suggestions(team):
    chance = random.Random(1)
    labels = team.question.labels

    def spans_of(task, who):
        return tuple(
            replace(span, label=labels[labels.index(span.label) - 1])
            if who == 2 and chance.random() < 0.3
            else span
            for span in team.sentences[task].spans
        )

    for task in range(0, 380, 2):
        accepted = Offered(tuple(span.as_answer for span in team.sentences[task].spans))
        team.submit(task, 1, lead_time=1.2, offered=accepted)
        team.submit(task + 1, 2, spans=spans_of(task + 1, 2))
    figures = checked_by(team, [1, 2], spans_of)
    quick = figures.people[0]
    assert (quick.spells, quick.errs, quick.quality.high, figures.unread) == ((), False, 1, ())


def test_a_skipped_spot_check_gives_its_place_to_another(team):
    for task in range(200):
        team.submit(task, 1 + task % 2)
    skipped = watched(team).spot_checks
    for task in skipped:
        team.submit(task, 2 - task % 2, skipped=True, spans=())
    others = watched(team).spot_checks
    assert skipped
    assert others
    assert set(others).isdisjoint(skipped)


def test_a_new_label_that_a_lead_adds_by_update_is_no_miss_of_the_author(team):
    labels = team.question.labels
    team.switch(labels=tuple(label for label in labels if label != "test"))
    team.run_round()
    for task in range(120):
        spans = tuple(span for span in team.sentences[task].spans if span.label != "test")
        team.submit(task, 1 + task % 2, spans=spans)
    team.now += 100
    team.switch(labels=labels)
    team.run_round()
    team.now += 100
    for task in range(120, 300):
        team.submit(task, 1 + task % 2)
    team.annotations = Decisions(leads=WorkFilter.parse(["9"])).applied_to(
        replace(work, editor=9, uncorrected=(work.spans, ()), spans=spans, updated_at=team.now)
        if (spans := team.sentences[work.task_id].spans) != work.spans
        else work
        for work in team.annotations
    )
    figures = watched(team)
    assert figures.people[0].compared > 10
    assert not concerns(figures)
    assert not any(person.errs for person in figures.people)


def test_a_row_for_a_new_label_does_not_hide_a_mistake(team):
    old = tuple(label for label in team.question.labels if label != "test")
    labels = team.question.labels
    with_both = next(
        task
        for task, sentence in enumerate(team.sentences)
        if {"test", "problem"} <= {span.label for span in sentence.spans}
    )
    team.switch(labels=old)
    team.run_round()
    spans = [
        replace(span, label="treatment")
        for span in team.sentences[with_both].spans
        if span.label == "problem"
    ]
    team.submit(with_both, spans=tuple(spans))
    team.switch(labels=labels)
    team.run_round()
    for task in range(with_both + 1, with_both + 250):
        team.submit(task, 1 + task % 2, spans=team.sentences[task].spans)
    rows = [row.new_label for row in watched(team).recheck if row.task == with_both]
    assert rows == [True, False]
