"""What an audit would buy, how an open one stands, and the statement of one that is done."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import compress
from math import ceil
from typing import Literal

from pydantic import BaseModel

from labelthrift.core.questions import Question, TaskType
from labelthrift.evaluation.audit import Audit, Auditor
from labelthrift.evaluation.audit_plan import CAUTION, cheapest_way, expected_low, sample_size
from labelthrift.evaluation.proof import risk_after
from labelthrift.evaluation.records import Corpus
from labelthrift.evaluation.statement import Part, Statement
from labelthrift.findings import say
from labelthrift.options import OFF
from labelthrift.store.tables import Project

# An audit takes this long unless the manager or the goal asks for another time.
USUAL_MINUTES = 30


class AuditStatus(BaseModel):
    """The keys are public. The figures are null until the whole sample is labelled."""

    state: Literal["open", "done", "stale"]
    tasks: int  # in the sample
    checked: int
    by: Auditor
    f1: float | None
    low: float | None
    high: float | None
    precision: float | None
    recall: float | None
    passed: bool  # it has shown the project's goal, and still holds
    frozen_at: datetime
    statement: Statement | None
    sentences: list[str]


def audit_status(audit: Audit, project: Project) -> AuditStatus:
    """Describe an audit for `status` and the dashboard, in figures and in sentences."""
    whole = audit.statement.whole if audit.statement else Part(0, 0, None, None, None)
    f1 = whole.f1
    return AuditStatus(
        state=audit.state,
        tasks=len(audit.sample),
        checked=whole.checked if audit.statement else len(audit.sample) - len(audit.waiting),
        by=audit.by,
        f1=f1 and f1.value,
        low=f1 and f1.low,
        high=f1 and f1.high,
        precision=whole.precision and whole.precision.value,
        recall=whole.recall and whole.recall.value,
        passed=not audit.stale and audit.shows(project.options.corpus_f1),
        frozen_at=round(audit.frozen_at),
        statement=audit.statement,
        sentences=[*_sentences(audit, project)],
    )


def download_notes(audit: Audit, project: Project, is_audited: bool) -> Iterator[str]:
    """Say whether a download has the labels that the audit is about, and what they leave out."""
    if is_audited:
        yield say("labels-audited", statement=" ".join(_sentences(audit, project)))
        if audit.later_work:
            yield say("labels-audited-before", count=audit.later_work)
    elif audit.statement:
        yield say("labels-unaudited", change=say(f"changed-{audit.stale or 'accuracy'}"))


def measure_name(questions: Sequence[Question]) -> str:
    """Name the figure that an audit gives: "accuracy" or "F1".

    Where each task has exactly one class, F1 is the same as accuracy, which more people know.
    """
    is_one_class = (
        len(questions) == 1 and questions[0].exclusive and questions[0].job is TaskType.CHOICES
    )
    return "accuracy" if is_one_class else "F1"


def _sentences(audit: Audit, project: Project) -> Iterator[str]:
    """Say how an audit stands: why it is stale, what it waits for, or what it has shown."""
    statement = audit.statement
    measure = measure_name(project.questions)
    if audit.stale:
        yield say("audit-stale", at=audit.frozen_at, change=say(f"changed-{audit.stale}"))
        if statement and statement.whole.f1:
            yield say("audit-had-found", measure=measure, f1=statement.whole.f1)
    elif statement is None:
        is_served = project.link and project.options.strategy != OFF
        code = f"audit-open-{audit.by}" if is_served else "audit-open-unserved"
        yield say(code, waiting=len(audit.waiting), tasks=len(audit.sample))
    elif statement.whole.f1 is None:
        yield say("audit-found-nothing", statement=statement)
    else:
        shares = ", ".join(f"{tasks:,}" for _, tasks in Counter(statement.auditors).most_common())
        yield say(f"audited-by-{audit.by}", measure=measure, statement=statement)
        yield say(
            "audited-certainty", f1=statement.whole.f1, certainty=1 - risk_after(audit.failures)
        )
        if goal := project.options.corpus_f1:
            yield say("audit-passed" if audit.shows(goal) else "audit-fell-short", goal=goal)
        set_aside = project.report.tasks - statement.whole.tasks
        unlearned = (
            [name for name, _ in project.bookmark.schema.unlearned] if project.bookmark else []
        )
        # Each of these remarks is made if its value is true.
        remarks = {
            "model-as-good-as-team": statement.is_model_as_good,
            "audit-shared": len(statement.auditors) > 1,
            "audit-repeated": audit.failures,
            "audit-took-as-right": audit.taken_as_right,
            "audit-unchecked": statement.unchecked,
            "audit-without-texts": set_aside > 0,
            "audit-without-questions": unlearned,
            "audit-of-questions": project.questions[1:],
            "audit-of-links": any(
                question.job is TaskType.RELATIONS for question in project.questions
            ),
        }
        for code in compress(remarks, remarks.values()):
            yield say(code, audit=audit, shares=shares, set_aside=set_aside, unlearned=unlearned)


def minutes_to_pass(project: Project, corpus: Corpus) -> int | None:
    """Say how long an audit must be to be likely to show the goal now. None if none would."""
    goal = project.options.corpus_f1
    way = goal and cheapest_way(
        replace(corpus, stages=corpus.stages[:1]), goal, project.failed_audits
    )
    return ceil(60 * way.audit_hours) if way else None


def audit_offer(project: Project, corpus: Corpus, minutes: float) -> str:
    """Say what an audit of these minutes is expected to show."""
    tasks = sample_size(corpus, minutes)
    stage = corpus.stages[0]
    risk = risk_after(project.failed_audits)
    offer = say(
        "audit-offer",
        hours=tasks * corpus.seconds_per_task / 3600,
        tasks=tasks,
        low=float(expected_low(corpus, stage, tasks, risk)),
    )
    goal = project.options.corpus_f1
    if goal is None:
        return offer
    needed = minutes_to_pass(project, corpus)
    # A sample that is much of the project can pass by its own corrections.
    is_large_enough = expected_low(corpus, stage, tasks, CAUTION * risk) >= goal
    if is_large_enough or (needed and minutes >= needed):
        return say("audit-likely", offer=offer, goal=goal)
    return say(
        "audit-too-short" if needed else "audit-unlikely", offer=offer, goal=goal, needed=needed
    )
