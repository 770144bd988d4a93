"""An audit: all labels are frozen, and a plain random sample of the tasks is labelled blank."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from math import inf
from operator import attrgetter
from typing import Literal

import numpy as np

from labelthrift.core.hashing import fingerprint, salted
from labelthrift.core.questions import Question, in_text_order, marks_of
from labelthrift.core.values import Answer, Judgement, Standing, Task
from labelthrift.evaluation.proof import risk_after
from labelthrift.evaluation.statement import Compared, Statement, label_titles, statement_of
from labelthrift.labels.resolve import Resolved, resolve

# Who labels the sample. A lead is right by definition, so their own tasks need no check. In a team,
# anybody but a task's author labels it. Somebody who works alone checks all but their own work.
Auditor = Literal["lead", "team", "alone"]
# The team are those who have worked within this time of the latest annotation.
TEAM_SECONDS = 7 * 24 * 3600
# An audit lapses once the team's annotations since its end are this share of those that it froze.
MOST_LATER_WORK = 0.2


@dataclass(frozen=True)
class Drawn:
    """A task of the sample, as it was frozen."""

    marks: tuple[Answer, ...]
    authors: tuple[int, ...] = ()  # who gave or corrected them; nobody for the model's


@dataclass(frozen=True)
class Audit:
    """It is stored, so a new field needs a default."""

    frozen_at: float
    by: Auditor
    auditors: tuple[int, ...]
    failures: int  # the audits in a row that had ended without passing before this one
    sample: dict[int, Drawn]
    by_people: int  # the tasks that could be drawn, by who had labelled them
    by_model: int
    taken_as_right: int  # the other tasks, which an auditor had labelled
    right_labels: dict[str, int]  # how often each label is in those
    last_annotation: int  # later ones are not among the frozen labels, apart from the sample's
    counting: dict[int, int]  # the annotation that counted, for each task that had several
    digests: dict[str, str] = field(default_factory=dict)  # of all that must not change
    waiting: tuple[int, ...] = ()  # those of the sample that are still to be labelled
    corrections: dict[int, int] = field(default_factory=dict)  # annotations that replace labels
    later_work: int = 0  # annotations since the freeze, outside the sample
    ended_after: int | None = None  # the highest annotation id when the sample was done
    statement: Statement | None = None
    stale: str = ""  # what has changed, if anything has

    @property
    def state(self) -> Literal["open", "done", "stale"]:
        if self.stale:
            return "stale"
        return "done" if self.statement else "open"

    def shows(self, goal: float | None) -> bool:
        """Whether its statement has shown this F1, even if the labels have changed since."""
        f1 = self.statement and self.statement.whole.f1
        return bool(goal and f1 and f1.low >= goal)

    def failures_so_far(self, goal: float | None) -> int:
        """Count the failed audits before the next. One that never ended has tested nothing."""
        if self.ended_after is None:
            return self.failures
        return 0 if self.shows(goal) else self.failures + 1

    def is_delivered(self, work: Judgement) -> bool:
        """Whether this work is among the audited labels: a correction, or else a frozen one."""
        if work.task_id in self.corrections:
            return work.id == self.corrections[work.task_id]
        has_counted = self.counting.get(work.task_id, work.id) == work.id
        return has_counted and work.id <= self.last_annotation and not work.skipped


@dataclass(frozen=True)
class Snapshot:
    """A project as an audit sees it."""

    judgements: Sequence[Judgement]
    contents: Mapping[int, object]  # for each task with a text, all that the model reads of it
    questions: Sequence[Question]
    setup: object  # whatever else decides whose labels count, and what the model says

    def digests(self, audit: Audit) -> dict[str, str]:
        """Fingerprint all that the audit has frozen, by the name of what may change."""
        # An annotation that the manager approves counts too, so that choosing other labels ends the
        # audit. Sampled tasks are exempt until the statement, since their checks are still coming.
        under_audit = () if audit.statement else audit.sample
        labels = {
            (work.task_id, *sorted(work.said))
            for work in self.judgements
            if audit.is_delivered(work)
            or (work.standing is Standing.APPROVED and work.task_id not in under_audit)
        }
        return {
            "setup": fingerprint(self.questions, self.setup),
            "tasks": fingerprint(sorted(self.contents)),
            "texts": fingerprint(sorted(self.contents.items())),
            "labels": fingerprint(sorted(labels)),
        }

    def change_since(self, audit: Audit) -> str:
        """Name what keeps the audit from standing for the project's labels, if anything does."""
        for name, digest in self.digests(audit).items():
            if digest != audit.digests[name]:
                return name
        ids = np.array([work.id for work in self.judgements if not (work.skipped or work.by_lead)])
        since_end = (ids > (audit.ended_after or inf)).sum()
        return "work" if since_end > MOST_LATER_WORK * (ids <= audit.last_annotation).sum() else ""


def auditors_of(judgements: Sequence[Judgement], has_lead: bool) -> tuple[Auditor, set[int]]:
    """Say who would audit the project, and give the ids of those who are on the team."""
    submitted = [work for work in judgements if not work.skipped]
    latest = max((work.submitted_at for work in submitted), default=0)
    team = {work.annotator for work in submitted if work.submitted_at > latest - TEAM_SECONDS}
    if has_lead:
        return "lead", team
    return "team" if len(team) > 1 else "alone", team


def is_taken_as_right(counting: Judgement, by: Auditor, team: Container[int]) -> bool:
    """Whether a task needs no check, because its labels are those of whoever would check them."""
    is_by_auditor = counting.owner in team if by == "alone" else counting.by_lead
    return by != "team" and is_by_auditor and counting.standing >= Standing.USUAL


def is_beyond_checking(row: Resolved, team: Set[int]) -> bool:
    """Whether the whole team has labelled a task, and no colleague's work can serve as a check."""
    authors = row.counting.annotator, row.counting.owner
    colleagues = [work for work in row.submitted if work.annotator not in authors]
    has_seen = {work.annotator for work in row.submitted}
    return team <= has_seen and not any(map(_can_be_check, colleagues))


def open_audit(
    project: Snapshot,
    leads: Collection[int],
    size: int,
    failures: int,
    now: float,
    model_answers: Callable[[list[int]], Mapping[int, Iterable[Answer]]],
) -> Audit:
    """Freeze the labels and draw a sample of this size. `model_answers` labels any tasks."""
    by, team = auditors_of(project.judgements, has_lead=bool(leads))
    table = resolve(project.judgements)
    labelled = {task: row.counting for task, row in table.items() if task in project.contents}
    right = {task: work for task, work in labelled.items() if is_taken_as_right(work, by, team)}
    unchecked = np.array([*project.contents.keys() - right.keys()], dtype=np.int64)
    drawn = unchecked[salted(unchecked, f"audit {now}").argsort()[:size]].tolist()
    of_model = model_answers([task for task in drawn if task not in labelled])
    audit = Audit(
        frozen_at=now,
        by=by,
        auditors=tuple(leads or team),
        failures=failures,
        sample={
            task: Drawn(tuple(work.marks), (work.annotator, work.owner))
            if (work := labelled.get(task))
            else Drawn(tuple(of_model[task]))
            for task in drawn
        },
        by_people=len(labelled) - len(right),
        by_model=len(project.contents) - len(labelled),
        taken_as_right=len(right),
        right_labels=Counter(
            title
            for work in right.values()
            for title in label_titles(marks_of(project.questions, work), project.questions)
        ),
        last_annotation=max((work.id for work in project.judgements), default=0),
        counting={task: row.counting.id for task, row in table.items() if row.submitted[1:]},
        waiting=tuple(drawn),
    )
    return replace(audit, digests=project.digests(audit))


def updated(
    audit: Audit, project: Snapshot, read_tasks: Callable[[Collection[int]], list[Task]]
) -> Audit:
    """Bring an audit up to date with the project: what waits, what it shows, or why it is stale."""
    if stale := audit.stale or project.change_since(audit):
        return replace(audit, stale=stale)
    work_on = defaultdict(list)
    later_work = 0
    for work in project.judgements:
        if work.task_id in audit.sample:
            work_on[work.task_id].append(work)
        elif work.id > audit.last_annotation and not work.skipped:
            later_work += 1
    audit = replace(audit, later_work=later_work)
    # A statement is made once, or editing the checks could bring it to pass.
    if audit.statement:
        return audit
    checks = {task: _check_of(audit, task, work_on[task]) for task in audit.sample}
    waiting = tuple(
        task
        for task, check in checks.items()
        if not check and _can_wait(audit, task, work_on[task])
    )
    if waiting:
        return replace(audit, waiting=waiting)

    is_corrected = audit.by != "team"
    sample = [
        _compared(audit, task, checks[task.id], project.questions)
        for task in sorted(read_tasks(checks), key=attrgetter("id"))
    ]
    statement = statement_of(
        sample,
        project.questions,
        sizes=(audit.by_people, audit.by_model, audit.taken_as_right),
        right_labels=audit.right_labels,
        is_corrected=is_corrected,
        risk=risk_after(audit.failures),
    )
    audit = replace(
        audit,
        waiting=(),
        statement=statement,
        # A colleague's labels are no better than an author's, so they replace only the model's.
        corrections={
            task: check.id
            for task, check in checks.items()
            if check and (is_corrected or not audit.sample[task].authors)
        },
        ended_after=max(work.id for work in project.judgements),
    )
    return replace(audit, digests=project.digests(audit))


def _can_be_check(work: Judgement) -> bool:
    """Whether one person made an annotation from blank, and the manager does not doubt it."""
    return work.standing >= Standing.USUAL and not (work.skipped or work.assisted or work.editor)


def _check_of(audit: Audit, task: int, work_on_task: Sequence[Judgement]) -> Judgement | None:
    """Find the latest annotation that an auditor made of the task while it was blank."""
    checks = [
        work
        for work in work_on_task
        if _may_audit(audit, task, work.annotator) and _can_be_check(work)
    ]
    return max(checks, key=attrgetter("id"), default=None)


def _can_wait(audit: Audit, task: int, work_on_task: Sequence[Judgement]) -> bool:
    """Whether an auditor is left who has not seen the task, and none has skipped it in the audit.

    Label Studio serves nobody a task twice, so any other task stays unchecked.
    """
    auditors = {person for person in audit.auditors if _may_audit(audit, task, person)}
    is_skipped = any(
        work.skipped and work.annotator in auditors and work.id > audit.last_annotation
        for work in work_on_task
    )
    return bool(auditors - {work.annotator for work in work_on_task}) and not is_skipped


def _may_audit(audit: Audit, task: int, person: int) -> bool:
    """Whether this person may check the task. Authors may not, and newcomers only in a team."""
    is_allowed = audit.by == "team" or person in audit.auditors
    return is_allowed and person not in audit.sample[task].authors


def _compared(
    audit: Audit, task: Task, check: Judgement | None, questions: Sequence[Question]
) -> Compared:
    """Put a task's frozen labels beside its check, without outer spaces or links' directions."""
    names = {question.name for question in questions}
    drawn = audit.sample[task.id]
    given, true = (
        {in_text_order(mark.trimmed(task.text)) for mark in marks if mark.question in names}
        for marks in (drawn.marks, check.marks if check else ())
    )
    return Compared(given, true, bool(drawn.authors), check.annotator if check else None)
