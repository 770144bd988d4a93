"""Annotators here are simulated, on generated sentences."""

from dataclasses import replace

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Span
from labelthrift.demo.sentences import Sentence
from labelthrift.evaluation.measure import measure
from labelthrift.evaluation.records import LabelScore, Measurement
from labelthrift.evaluation.saving import Evidence, judge, saving
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.reporting.figures import saving_reason
from labelthrift.reporting.measures_csv import as_csv
from labelthrift.training.state import Control
from tests.support.team import Team, pool_of

CONTROLS = range(60)


def worked(pool, sentences, earlier=(), chosen=(), controls=CONTROLS, **settings):
    team = Team(pool, sentences, **settings)
    for task in earlier:
        team.submit(task)
    team.state = replace(team.state, controls=dict.fromkeys(controls, Control(team.now, True)))
    for task in controls:
        team.submit(task, lead_time=10)
    for task in chosen:
        team.submit(task, lead_time=10)
    return team


def history(team):
    return WorkLog(team.pool, team.annotations, team.settings, team.state)


def measured(team, switches=()):
    return measure(team.pool, team.annotations, team.settings, team.state, switches)


def test_what_can_only_be_memorised_scores_badly():
    words = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (60, 9))
    sentences = [
        Sentence("".join(word), (Span(0, 9, "test"),) * (place % 2))
        for place, word in enumerate(words)
    ]
    team = worked(pool_of(sentences, TaskType.SPANS), sentences)
    training_set, controls = history(team).questions[0], history(team).controls
    right, predicted, marked = training_set.match_counts(training_set.fit(controls), controls).sum(
        axis=(0, 1)
    )
    assert right == predicted == marked == 30
    assert measured(team).f1.high < 0.8


def test_the_curve_rises_and_marks_where_the_strategy_changed(pool, sentences):
    team = worked(pool, sentences, chosen=range(60, 160))
    figures = measured(team, [(0, "random"), (team.annotations[79].submitted_at, "coverage")])
    assert figures.curve[0].f1.high < figures.f1.low
    assert figures.hours == pytest.approx(160 * 10 / 3600) == figures.curve[-1].hours
    assert [each.hours * 360 for each in figures.switches] == pytest.approx([0, 80])
    assert sum(each.marked for each in figures.labels) == sum(
        len(sentences[task].spans) for task in CONTROLS
    )


@pytest.mark.slow
def test_work_that_teaches_as_much_in_a_quarter_of_the_time_is_a_saving(pool, sentences):
    team = worked(pool, sentences, controls=range(150))
    for task in range(150, 650):
        team.submit(task, annotator=2, lead_time=2.5)
    found = saving(history(team))
    assert found.verdict == "saved"
    assert found.low < 0.75 < found.high


def test_work_that_teaches_nothing_is_a_loss_and_like_work_is_neither(pool, sentences):
    # One in ten such verdicts may be wrong by chance.
    alike = [worked(pool, sentences, chosen=range(first, first + 100)) for first in (60, 160, 260)]
    assert [saving(history(team)).verdict for team in alike].count("unclear") >= 2
    team = worked(pool, sentences)
    for task in range(60, 160):
        team.submit(task, spans=(), lead_time=10)
    figures = Measurement(saving=saving(history(team)))
    assert saving_reason(figures, 0.1).startswith("Random order was faster.")


@pytest.mark.filterwarnings("error")
def test_work_without_any_lead_time_takes_its_predicted_time(pool, sentences):
    team = worked(pool, sentences)
    untimed = [replace(each, lead_time=None) for each in team.annotations]
    assert (WorkLog(pool, untimed, team.settings, team.state).seconds > 0).all()


def test_earlier_work_belongs_to_both_sides(pool, sentences):
    found = history(worked(pool, sentences, earlier=range(200, 230), chosen=range(60, 70)))
    assert found.prior.tolist() == list(range(200, 230))
    assert found.chosen.tolist() == list(range(60, 70))


def test_the_luck_of_the_training_sample_widens_the_interval():
    def match_counts(f1):
        return np.tile([round(1000 * f1), 1000, 1000], (100, 1))

    seconds = 2.0 ** np.arange(-3, 2)
    chosen = np.stack([match_counts(0.7 + 0.05 * np.log2(each)) for each in seconds], axis=1)
    sure, unsure = (
        judge(Evidence(0, 1, match_counts(0.65), seconds, chosen, it)) for it in (0, 0.05)
    )
    assert sure.low == pytest.approx(0.5, abs=0.01) == sure.high
    assert (sure.verdict, unsure.verdict) == ("saved", "unclear")
    assert judge(Evidence(0, 1, match_counts(0.1), seconds, chosen, 0)).verdict == "too-early"


def test_an_svm_job_is_measured_too(sentences):
    labels = tuple(sorted({each.specialty for each in sentences}))
    pool, job = (
        pool_of(sentences[:300], TaskType.CHOICES),
        {"job": TaskType.CHOICES, "exclusive": True},
    )
    figures = measured(worked(pool, sentences, chosen=range(60, 200), labels=labels, **job))
    assert sum(each.marked for each in figures.labels) == len(CONTROLS)
    assert figures.f1.low > 1.5 / len(labels)


def test_agreement_is_told_apart_for_chosen_tasks_and_controls(pool, sentences):
    team = worked(pool, sentences, chosen=range(60, 80))
    for task in range(45, 80):
        spans = sentences[task].spans
        team.submit(task, annotator=2, spans=spans if task in CONTROLS else spans[1:], lead_time=30)
    figures = measured(team)
    assert (figures.agreement_on_controls.tasks, figures.agreement_on_chosen.tasks) == (15, 20)
    assert figures.agreement_on_controls.f1.value == 1
    assert figures.agreement_on_chosen.f1.high < figures.agreement_on_controls.f1.low
    assert [round(each.hours * 3600) for each in figures.people] == [80 * 10, 35 * 30]
    assert figures.people[1].predicted_seconds == pytest.approx(30, rel=0.2)


def test_a_label_stays_text_in_a_spreadsheet():
    text = as_csv(Measurement(labels=(LabelScore('=cmd("a,b")', 0, None),)))
    assert 'label_f1,"\'=cmd(""a,b"")",,0,,,' in text


@pytest.mark.parametrize("seconds", [0, -5, np.inf])
def test_an_impossible_lead_time_counts_as_a_missing_one(pool, sentences, seconds):
    def hours(lead_time):
        team = worked(pool, sentences, controls=range(15))
        for task in range(15, 19):
            team.submit(task, lead_time=lead_time)
        return measured(team).hours

    assert hours(seconds) == hours(None) == pytest.approx(19 * 10 / 3600, rel=0.05)
