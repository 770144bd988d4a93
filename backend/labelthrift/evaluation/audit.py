"""An audit: all labels are frozen, and a plain random sample of the tasks is labelled blank."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from operator import attrgetter
from typing import Literal

import numpy as np

from labelthrift.core.hashing import fingerprint, salted
from labelthrift.core.questions import Question, in_text_order
from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Answer, Judgement, Standing, Task
from labelthrift.evaluation.proof import risk_after
from labelthrift.evaluation.statement import Sample, Statement, statement_of
from labelthrift.evaluation.team import marks_of
from labelthrift.labels.resolve import LabelTable, resolve

# Who labels the sample. A lead is right by definition, so their own tasks need no check. In a team,
# anybody but a task's author labels it. Somebody who works alone can check only the model's part.
Auditor = Literal["lead", "team", "alone"]
# An audit lapses once the annotations since its end are this share of those that it froze.
MOST_LATER_WORK = 0.2


@dataclass(frozen=True)
class Audit:
    """It is stored, so a new field needs a default."""

    frozen_at: float
    by: Auditor
    failures: int  # the audits in a row that had ended without passing before this one
    sample: dict[int, tuple[Answer, ...]]  # the frozen labels of each task that was drawn
    by_people: int  # the tasks that could be drawn, by who had labelled them
    by_model: int
    last_annotation: int  # later ones are not among the frozen labels, apart from the sample's
    counting: dict[int, int]  # the annotation that counted, for each task that had several
    digests: dict[str, str] = field(default_factory=dict)  # of all that must not change
    waiting: tuple[int, ...] = ()  # those of the sample that are still to be labelled
    ended_after: int | None = None  # the highest annotation id when the last of them was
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
        """Count the failed audits before the next. An unfinished one has tested nothing."""
        if self.statement is None:
            return self.failures
        return 0 if self.shows(goal) else self.failures + 1

    def frozen(self, judgements: Iterable[Judgement]) -> list[Judgement]:
        """Keep the work that was frozen, without the rivals that did not count then."""
        return [
            work
            for work in judgements
            if work.id <= self.last_annotation
            and self.counting.get(work.task_id, work.id) == work.id
        ]

    def audited(self, judgements: Sequence[Judgement]) -> list[Judgement]:
        """Keep the work that the statement is about: the frozen labels, and the sample's own."""
        others = (work for work in judgements if work.task_id not in self.sample)
        return self.frozen(others) + [work for work in judgements if work.task_id in self.sample]


@dataclass(frozen=True)
class Snapshot:
    """A project as an audit sees it."""

    judgements: Sequence[Judgement]
    text_hashes: Mapping[int, int]  # of every task that can be labelled
    questions: Sequence[Question]
    leads: WorkFilter
    setup: object  # whatever else decides whose labels count, and what the model says

    def digests(self, audit: Audit) -> dict[str, str]:
        """Fingerprint all that the audit has frozen, by the name of what may change."""
        labels = [
            (work.id, sorted(work.said), work.standing is Standing.APPROVED)
            for work in sorted(self.judgements, key=attrgetter("id"))
            if work.id <= audit.last_annotation
            and not (work.skipped or work.task_id in audit.sample)
        ]
        return {
            "setup": fingerprint(self.questions, self.leads, self.setup),
            "tasks": fingerprint(sorted(self.text_hashes)),
            "texts": fingerprint(sorted(self.text_hashes.items())),
            "labels": fingerprint(labels),
        }

    def change_since(self, audit: Audit) -> str:
        """Name what keeps the audit from standing for the project's labels, if anything does."""
        for name, digest in self.digests(audit).items():
            if digest != audit.digests[name]:
                return name
        ids = np.array([work.id for work in self.judgements if not work.skipped])
        later = (ids > (audit.ended_after or inf)).sum()
        return "work" if later > MOST_LATER_WORK * (ids <= audit.last_annotation).sum() else ""


def auditor_of(judgements: Iterable[Judgement], has_lead: bool) -> Auditor:
    if has_lead:
        return "lead"
    people = {work.annotator for work in judgements if not work.skipped}
    return "team" if len(people) > 1 else "alone"


def open_audit(
    project: Snapshot,
    by: Auditor,
    size: int,
    failures: int,
    now: float,
    model_answers: Callable[[list[int]], Mapping[int, Iterable[Answer]]],
) -> Audit:
    """Freeze the labels and draw a sample of this size. `model_answers` labels any tasks."""
    table = resolve(project.judgements)
    unchecked = [
        task
        for task in project.text_hashes
        if not (task in table and _is_taken_as_right(table[task].counting, by))
    ]
    task_ids = np.array(unchecked, dtype=np.int64)
    drawn = task_ids[salted(task_ids, f"audit {now}").argsort()[:size]].tolist()
    labels = {task: table[task].counting.marks for task in drawn if task in table}
    of_model = model_answers([task for task in drawn if task not in table])
    by_people = len(table.keys() & unchecked)
    audit = Audit(
        frozen_at=now,
        by=by,
        failures=failures,
        sample={task: tuple(labels[task] if task in table else of_model[task]) for task in drawn},
        by_people=by_people,
        by_model=len(unchecked) - by_people,
        last_annotation=max((work.id for work in project.judgements), default=0),
        counting={task: row.counting.id for task, row in table.items() if row.submitted[1:]},
        waiting=tuple(drawn),
    )
    return replace(audit, digests=project.digests(audit))


def followed(
    audit: Audit, project: Snapshot, texts: Callable[[Collection[int]], list[Task]]
) -> Audit:
    """Bring an audit up to date with the project: what waits, what it shows, or why it is stale."""
    if stale := audit.stale or project.change_since(audit):
        return replace(audit, stale=stale)
    frozen = resolve(audit.frozen(project.judgements))
    checks = _checks(audit, project, frozen)
    if waiting := tuple(task for task in audit.sample if task not in checks):
        return replace(audit, waiting=waiting, statement=None, ended_after=None)

    statement = _statement(
        audit, project, frozen, {task: checks[task.id] for task in texts(checks)}
    )
    ended_after = audit.ended_after or max((work.id for work in project.judgements), default=0)
    return replace(audit, waiting=(), statement=statement, ended_after=ended_after)


def _statement(
    audit: Audit, project: Snapshot, frozen: LabelTable, checks: Mapping[Task, Judgement]
) -> Statement:
    """Compare the sample's frozen labels with the auditors'."""
    truths = {task: work for task, work in checks.items() if not work.skipped}
    names = {question.name for question in project.questions}
    others = project.text_hashes.keys() & frozen.keys() - audit.sample.keys()
    sample = Sample(
        given=[_comparable(audit.sample[task.id], task.text, names) for task in truths],
        true=[_comparable(work.marks, task.text, names) for task, work in truths.items()],
        is_by_people=np.array([task.id in frozen for task in truths], dtype=bool),
        skipped=len(checks) - len(truths),
        auditors=Counter(work.owner for work in truths.values()),
    )
    return statement_of(
        sample,
        sizes=(audit.by_people, audit.by_model),
        taken_as_right=[
            marks_of(project.questions, frozen[task].counting)
            for task in others
            if _is_taken_as_right(frozen[task].counting, audit.by)
        ],
        is_corrected=audit.by != "team",
        risk=risk_after(audit.failures),
    )


def _is_taken_as_right(counting: Judgement, by: Auditor) -> bool:
    return by == "alone" or (by == "lead" and counting.by_lead)


def _checks(audit: Audit, project: Snapshot, frozen: LabelTable) -> dict[int, Judgement]:
    """Find the auditor's annotation of each task of the sample, or else the auditor's skip.

    A colleague's earlier work will do. If that was a skip or has been redone, it is taken only
    where everybody has seen the task, since Label Studio serves it to none of them again.
    """
    team = {work.annotator for work in project.judgements if work.id <= audit.last_annotation}
    of_sample = [work for work in project.judgements if work.task_id in audit.sample]
    seen_by = defaultdict(set)
    for work in of_sample:
        seen_by[work.task_id].add(work.annotator)

    def is_a_check(work: Judgement) -> bool:
        if audit.by == "lead":
            return work in project.leads
        if work.task_id in frozen and frozen[work.task_id].counting.annotator == work.annotator:
            return False
        is_sound = not work.skipped and work.standing >= Standing.USUAL
        return is_sound or work.id > audit.last_annotation or seen_by[work.task_id] >= team

    best_last = sorted(filter(is_a_check, of_sample), key=lambda work: (not work.skipped, work.id))
    return {work.task_id: work for work in best_last}


def _comparable(marks: Iterable[Answer], text: str, questions: Container[str]) -> set[Answer]:
    """Keep the answers to these questions, without a span's outer spaces or a link's direction."""
    return {in_text_order(mark.trimmed(text)) for mark in marks if mark.question in questions}
