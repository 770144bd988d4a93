"""What an audit would buy, how an open one stands, and the statement of one that is done."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from datetime import datetime
from math import ceil
from typing import Literal

from pydantic import BaseModel

from labelthrift.core.questions import Question, TaskType
from labelthrift.evaluation.audit import Audit, Auditor
from labelthrift.evaluation.audit_plan import cheapest_way, expected_low, sample_size
from labelthrift.evaluation.proof import risk_after
from labelthrift.evaluation.records import Corpus
from labelthrift.evaluation.statement import Statement
from labelthrift.findings import say
from labelthrift.store.tables import Project

# An audit takes this long unless the manager or the goal asks for another time.
USUAL_MINUTES = 30


class AuditStatus(BaseModel):
    """The keys are public. The figures are null until the whole sample is labelled."""

    state: Literal["open", "done", "stale"]
    tasks: int  # in the sample
    checked: int
    by: Auditor
    f1: float | None = None
    low: float | None = None
    high: float | None = None
    precision: float | None = None
    recall: float | None = None
    passed: bool  # it has shown the project's goal, and still holds
    frozen_at: datetime
    statement: Statement | None
    sentences: list[str]


def audit_status(audit: Audit, project: Project) -> AuditStatus:
    statement = audit.statement
    figures = {}
    if statement and statement.whole.f1:
        whole = statement.whole
        figures = {
            **dict(zip(("f1", "low", "high"), astuple(statement.whole.f1), strict=True)),
            "precision": whole.precision and whole.precision.value,
            "recall": whole.recall and whole.recall.value,
        }
    return AuditStatus(
        state=audit.state,
        tasks=len(audit.sample),
        checked=statement.whole.checked if statement else len(audit.sample) - len(audit.waiting),
        by=audit.by,
        **figures,
        passed=project.passed_audit is not None,
        frozen_at=round(audit.frozen_at),
        statement=statement,
        sentences=[*_sentences(audit, project)],
    )


def measure_name(questions: Sequence[Question]) -> str:
    """Where each task has exactly one class, F1 is the same as accuracy, which more people know."""
    is_one_class = (
        len(questions) == 1 and questions[0].exclusive and questions[0].job is TaskType.CHOICES
    )
    return "accuracy" if is_one_class else "F1"


def _sentences(audit: Audit, project: Project) -> Iterator[str]:
    statement = audit.statement
    measure = measure_name(project.questions)
    if audit.stale:
        yield say("audit-stale", at=audit.frozen_at, change=say(f"changed-{audit.stale}"))
        if statement and statement.whole.f1:
            yield say("audit-had-found", measure=measure, f1=statement.whole.f1)
    elif statement is None:
        yield say(f"audit-open-{audit.by}", waiting=len(audit.waiting), tasks=len(audit.sample))
    elif statement.whole.f1 is None:
        yield say("audit-found-nothing", statement=statement)
    else:
        yield say(
            f"audited-by-{audit.by}",
            measure=measure,
            statement=statement,
            people=len(statement.auditors),
        )
        yield say(
            "audited-certainty",
            f1=statement.whole.f1,
            certainty=1 - risk_after(audit.failures),
            measure=measure,
        )
        if goal := project.options.corpus_f1:
            yield say("audit-passed" if audit.shows(goal) else "audit-fell-short", goal=goal)
        if audit.failures:
            yield say("audit-repeated", failures=audit.failures)
        if statement.taken_as_right:
            yield say("audit-took-as-right", statement=statement)
        if statement.skipped:
            yield say("audit-skipped", statement=statement)
        model = statement.model.f1
        people = statement.people.f1
        if model and people and model.low >= people.value:
            yield say("model-as-good-as-team", model=model, people=people)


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
    offer = say(
        "audit-offer",
        hours=tasks * corpus.seconds_per_task / 3600,
        tasks=tasks,
        low=float(expected_low(corpus, stage, tasks, risk_after(project.failed_audits))),
    )
    goal = project.options.corpus_f1
    if goal is None:
        return offer
    needed = minutes_to_pass(project, corpus)
    code = "audit-too-short" if needed and minutes < needed else "audit-likely"
    return say(code if needed else "audit-unlikely", offer=offer, goal=goal, needed=needed)
