"""What an audit draws, whom it waits for, what it states, and when it goes stale."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.scores import MARKED, PREDICTED
from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Answer, Judgement, Offered, Standing, Task
from labelthrift.evaluation.audit import Snapshot, is_beyond_checking, open_audit, updated
from labelthrift.evaluation.proof import risk_after
from labelthrift.evaluation.records import Estimate
from labelthrift.evaluation.statement import Compared, Part, Statement, share_right, statement_of
from labelthrift.labels.decisions import Decisions
from labelthrift.labels.resolve import resolve

QUESTION = Question(TaskType.CHOICES, ("yes", "no"), exclusive=True)
YES, NO = (Answer((), "yes"),), (Answer((), "no"),)
LEAD = 9


class Corpus:
    """The right answer is always yes. People have labelled the first tasks, in turns."""

    def __init__(self, tasks=200, labelled=50, people=(1, 2), lead=True):
        self.hashes = dict.fromkeys(range(tasks), 0)
        self.leads = WorkFilter.parse([str(LEAD)] if lead else [])
        self.questions = (QUESTION,)
        self.work = []
        for task in range(labelled):
            self.submit(task, people[task % len(people)])

    def submit(self, task, person, answers=YES, **fields):
        number = len(self.work) + 1
        self.work.append(Judgement(number, task, person, (), 5, number, answers=answers, **fields))

    @property
    def now(self):
        return Snapshot(
            Decisions(self.leads).applied_to(self.work),
            self.hashes,
            self.questions,
            self.leads,
        )

    def open(self, size, wrong=(), failures=0):
        """The model says no of the `wrong` tasks."""
        self.audit = open_audit(
            self.now,
            self.leads.people,
            size,
            failures,
            1.0,
            lambda tasks: {task: NO if task in wrong else YES for task in tasks},
        )
        return self.audit

    def follow(self):
        self.audit = updated(self.audit, self.now, lambda tasks: [Task(task, "") for task in tasks])
        return self.audit

    def work_audit(self, person=LEAD):
        for task in self.audit.waiting:
            self.submit(task, person)
        return self.follow().statement


def test_the_statement_is_about_the_labels_with_the_leads_corrections():
    corpus = Corpus()
    corpus.submit(0, LEAD)
    wrong = range(100, 140)
    sample = corpus.open(60, wrong).sample.keys()
    statement = corpus.work_audit()
    assert 0 not in sample
    assert (statement.whole.tasks, corpus.audit.taken_as_right, statement.auditors) == (
        200,
        1,
        {LEAD: 60},
    )
    rate = len(sample & {*wrong}) / 60
    assert statement.whole.f1.value == pytest.approx(1 - rate * 139 / 200)
    assert statement.whole.f1.low < 1 - len({*wrong} - sample) / 200 < statement.whole.f1.high
    assert (statement.people.tasks, statement.people.f1.value) == (49, 1)
    assert statement.model.f1.value < 0.9
    assert statement.labels.keys() == {"yes"}


def test_an_audit_of_every_task_leaves_no_doubt():
    corpus = Corpus(tasks=60)
    corpus.open(100, wrong=[55])
    assert corpus.work_audit().whole.f1 == Estimate(1, 1, 1)


def test_without_a_lead_nobody_audits_their_own_task_and_nothing_counts_as_corrected():
    corpus = Corpus(tasks=60, lead=False)
    assert corpus.open(60, wrong=range(54, 60)).by == "team"
    assert corpus.work_audit(person=1) is None
    assert set(corpus.audit.waiting) == set(range(0, 50, 2))
    assert corpus.work_audit(person=2).whole.f1.value == pytest.approx(0.9)


@pytest.mark.parametrize(("people", "waits"), [((1, 2, 3), True), ((1, 2), False)])
def test_work_that_was_redone_does_not_audit_its_redo(people, waits):
    corpus = Corpus(tasks=50, people=people, lead=False)
    corpus.work[0] = replace(corpus.work[0], standing=Standing.TO_REDO)
    corpus.submit(0, 2)
    corpus.open(50)
    assert (0 in corpus.follow().waiting) == waits


@pytest.mark.parametrize(
    "fields", [{"offered": Offered(accepted=YES)}, {"editor": 1, "uncorrected": ((), NO)}]
)
def test_work_that_did_not_start_blank_is_no_check(fields):
    corpus = Corpus(tasks=50, people=(1,), lead=False)
    for task in range(50):
        corpus.submit(task, 2, **fields)
    corpus.submit(0, 3, **fields)
    corpus.work[:50] = [replace(work, offered=Offered(accepted=YES)) for work in corpus.work[:50]]
    corpus.open(50)
    assert set(corpus.follow().waiting) == set(range(1, 50))


def test_a_colleague_who_has_left_is_not_waited_for():
    corpus = Corpus(lead=False)
    corpus.submit(60, 1)
    corpus.work[-1] = replace(corpus.work[-1], submitted_at=10**7)
    assert corpus.open(200).by == "alone"
    statement = corpus.work_audit(person=1)
    assert (statement.people.checked, statement.unchecked, statement.whole.tasks) == (25, 0, 200)


def test_what_happens_to_other_tasks_later_changes_no_count():
    corpus = Corpus()
    sample = corpus.open(20).sample
    corpus.work = [
        work if work.task_id in sample else replace(work, editor=LEAD) for work in corpus.work
    ]
    assert (corpus.work_audit().whole.tasks, corpus.audit.taken_as_right) == (200, 0)


@pytest.mark.parametrize(("is_during", "state"), [(True, "done"), (False, "stale")])
def test_overruling_the_leads_check_ends_an_audit_only_after_its_statement(is_during, state):
    corpus = Corpus(tasks=50)
    corpus.work[0] = replace(corpus.work[0], answers=NO)
    corpus.open(50)
    if not is_during:
        corpus.work_audit()
    corpus.work[0] = replace(corpus.work[0], standing=Standing.APPROVED)
    corpus.work_audit()
    delivered = resolve(filter(corpus.audit.is_delivered, corpus.now.judgements))
    assert (corpus.audit.state, delivered[0].counting.answers) == (state, YES)


def test_a_colleagues_check_replaces_the_models_labels_and_no_authors():
    corpus = Corpus(tasks=60, lead=False)
    for task in corpus.open(60).waiting:
        corpus.submit(task, 3, NO)
    delivered = resolve(filter(corpus.follow().is_delivered, corpus.now.judgements))
    assert [row.counting.answers for row in delivered.values()] == [YES] * 50 + [NO] * 10


def test_a_large_task_that_is_skipped_weighs_by_its_size():
    def low(answers):
        checked = [Compared({*YES}, {*YES}, True, LEAD)] * 99
        skipped = Compared(
            {Answer(((at, at + 1),), "yes") for at in range(answers)}, {}, True, None
        )
        return statement_of(
            [*checked, skipped], [QUESTION], (100, 0, 0), {}, True, 0.05
        ).whole.f1.low

    assert (low(1), low(101)) == pytest.approx((0.99, 99 / 200))


def test_a_mended_task_is_beyond_checking_only_where_nobody_else_is_left():
    corpus = Corpus(lead=False)
    corpus.work[0] = replace(corpus.work[0], standing=Standing.TO_REDO)
    corpus.submit(0, 2, offered=Offered(accepted=YES))
    corpus.submit(2, 2)
    table = resolve(corpus.work)
    assert [task for task, row in table.items() if is_beyond_checking(row, {1, 2})] == [0]
    assert not is_beyond_checking(table[0], {1, 2, 3})


def test_a_leads_work_from_before_they_were_named_is_drawn_like_the_teams():
    corpus = Corpus(tasks=50, people=(LEAD,), lead=False)
    assert len(open_audit(corpus.now, [LEAD], 50, 0, 1.0, lambda _: {}).sample) == 50


def test_skips_count_in_full_where_every_task_was_drawn():
    corpus = Corpus(tasks=60)
    for task in corpus.open(60).waiting[:5]:
        corpus.submit(task, LEAD, (), skipped=True)
    corpus.follow()
    assert corpus.work_audit().whole.f1.low == pytest.approx(55 / 60)


def test_the_model_is_said_to_match_the_team_only_where_the_sample_shows_it():
    def is_said(people):
        model = Part(900, 90, Estimate(0.85, 0.78, 0.9), None, None)
        return Statement(model, replace(model, f1=people), model, {}, 0, {}).is_model_as_good

    assert [is_said(Estimate(0.67, 0.14, 0.98)), is_said(Estimate(0.7, 0.62, 0.77))] == [
        False,
        True,
    ]


def test_one_person_alone_audits_the_models_part():
    corpus = Corpus(people=(1,), lead=False)
    assert min(corpus.open(100).sample) >= 50
    statement = corpus.work_audit(person=1)
    assert (corpus.audit.by, corpus.audit.taken_as_right, statement.people.f1) == (
        "alone",
        50,
        None,
    )


def test_a_skipped_task_may_be_wrong():
    def low(skips):
        corpus = Corpus(tasks=5000)
        for task in corpus.open(100).waiting[:skips]:
            corpus.submit(task, LEAD, (), skipped=True)
        corpus.follow()
        statement = corpus.work_audit()
        assert (statement.unchecked, statement.whole.f1.value) == (skips, 1)
        return statement.whole.f1.low

    assert low(10) < 0.9 < 0.96 < low(0)


def change_a_label(corpus):
    place = next(
        at for at, work in enumerate(corpus.work) if work.task_id not in corpus.audit.sample
    )
    corpus.work[place] = replace(corpus.work[place], answers=NO)


def label_a_fifth_more(corpus):
    for task in sorted(corpus.hashes.keys() - corpus.audit.sample.keys())[-11:]:
        corpus.submit(task, 1)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (change_a_label, "labels"),
        (lambda corpus: corpus.work.pop(min({*range(50)} - corpus.audit.sample.keys())), "labels"),
        (lambda corpus: corpus.work.pop(), "labels"),
        (label_a_fifth_more, "work"),
        (lambda corpus: corpus.hashes.update({999: 0}), "tasks"),
        (lambda corpus: corpus.hashes.pop(199), "tasks"),
        (lambda corpus: corpus.hashes.update({199: 1}), "texts"),
        (lambda corpus: setattr(corpus, "leads", WorkFilter.parse(["1"])), "setup"),
        (lambda corpus: setattr(corpus, "questions", (replace(QUESTION, labels=("a",)),)), "setup"),
    ],
)
def test_a_change_makes_an_audit_stale_and_it_says_why(change, why):
    corpus = Corpus()
    corpus.open(20)
    statement = corpus.work_audit()
    assert corpus.follow().state == "done"
    change(corpus)
    assert (corpus.follow().state, corpus.audit.stale, corpus.audit.statement) == (
        "stale",
        why,
        statement,
    )


def test_work_during_an_audit_leaves_its_labels_as_they_were_frozen():
    corpus = Corpus()
    corpus.submit(3, 1, NO)
    before = resolve(corpus.now.judgements)
    sample = corpus.open(20).sample
    for task in corpus.hashes.keys() - sample.keys():
        corpus.submit(task, 3, NO)
    corpus.work_audit()
    assert corpus.audit.state == "done"
    after = resolve(filter(corpus.audit.is_delivered, corpus.now.judgements))
    assert after.keys() == before.keys() | sample.keys()
    assert all(
        after[task].counting == before[task].counting for task in before.keys() - sample.keys()
    )
    assert all(after[task].counting.by_lead for task in sample)


def test_editing_a_check_after_the_statement_cannot_improve_it():
    corpus = Corpus()
    corpus.submit(corpus.open(20).waiting[0], LEAD, NO)
    corpus.follow()
    statement = corpus.work_audit()
    corpus.work[50] = replace(corpus.work[50], answers=YES)
    assert (corpus.follow().stale, corpus.audit.statement) == ("labels", statement)


def test_a_lead_who_works_on_does_not_end_an_audit():
    corpus = Corpus()
    sample = corpus.open(20).sample
    corpus.work_audit()
    for task in {*range(50)} - sample.keys():
        corpus.submit(task, LEAD)
    assert corpus.follow().state == "done"


def test_only_an_audit_that_ended_without_passing_makes_the_next_stricter():
    corpus = Corpus()
    assert corpus.open(100, failures=2).failures_so_far(0.9) == 2
    corpus.work_audit()
    assert [corpus.audit.failures_so_far(goal) for goal in (0.9, 0.999, None)] == [0, 3, 3]


def test_for_one_class_a_task_the_range_is_the_exact_binomial_one():
    counts = np.array([(1, 1, 1)] * 93 + [(0, 1, 1)] * 7)
    found = share_right(counts, np.zeros(3), (PREDICTED, MARKED), 10**12, 0, risk_after(0))
    assert (found.low, found.high) == pytest.approx(binomtest(93, 100).proportion_ci(0.9))


@pytest.mark.parametrize("answers", [2, 40], ids=["sentences", "documents"])
def test_auditing_until_it_passes_seldom_passes_labels_that_fall_short(answers):
    """A task's answers go wrong together, at a rate of its own."""
    chance = np.random.default_rng(0)
    sizes = chance.poisson(answers, 20_000)
    right = sizes - chance.binomial(sizes, chance.beta(0.5, 7, len(sizes)))
    counts = np.column_stack([right, sizes, sizes])
    truth = right.sum() / sizes.sum()

    def passes(failures):
        sample = counts[chance.integers(len(counts), size=60)]
        return (
            share_right(
                sample, np.zeros(3), (PREDICTED, MARKED), 10**9, 0, risk_after(failures)
            ).low
            > truth
        )

    assert sum(any(map(passes, range(8))) for _ in range(300)) <= 30
