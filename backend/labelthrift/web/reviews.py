"""What the team's page asks the manager to decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelthrift.core.questions import Question, marks_of
from labelthrift.core.values import Answer
from labelthrift.evaluation.records import Case
from labelthrift.evaluation.team import disputed_marks
from labelthrift.labels.resolve import Resolved
from labelthrift.reporting.disagreements import disagreements_of
from labelthrift.reporting.status import Status, project_status
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore
from labelthrift.web.excerpts import Excerpt, excerpt, excerpts_of, readable_texts
from labelthrift.web.forms import field_texts
from labelthrift.web.suspects import SuspectList, suspect_list

LONGEST_QUOTE = 80


class Mark(NamedTuple):
    label: str
    quotes: list[str]  # of the spans that it is about
    is_disputed: bool


@dataclass(frozen=True)
class Side:
    """One annotation of a task that people disagree on."""

    annotation: int
    name: str
    marks: list[Mark]
    counts: bool  # it stands for the task


@dataclass(frozen=True)
class DisputedTask:
    task: int
    pieces: Excerpt
    sides: list[Side]


@dataclass(frozen=True)
class TeamView:
    status: Status
    fields: dict[str, str]  # each option as its field shows it
    disputed: list[DisputedTask]
    settled: list[DisputedTask]  # here, on the dashboard
    suspects: SuspectList
    examples: dict[Case, Excerpt]  # of typical errors and of departures from a lead


def team_view(settings: Settings, store: ProjectStore, person: int = 0) -> TeamView:
    """Gather what the team's page shows: disputes, suspect labels and typical errors.

    With a `person`, only their suspect labels are listed.
    """
    status = project_status(settings, store)
    project = store.get()
    disputes = disagreements_of(store, status.measured)
    errors = [member.typical_error for member in status.measured.people if member.typical_error]
    cases = [case for error in errors for case in error.cases]
    cases += [case for departure in status.measured.departures for case in departure.cases]
    tasks = [resolved.counting.task_id for resolved in (*disputes.open, *disputes.settled)]
    texts = readable_texts(store.mirror, tasks)
    names = {annotator.id: annotator.name for annotator in status.annotators}

    def side_by_side(rows: list[Resolved]) -> list[DisputedTask]:
        return [
            _disputed(row, texts[row.counting.task_id], project.questions, names) for row in rows
        ]

    return TeamView(
        status,
        field_texts(project),
        side_by_side(disputes.open),
        side_by_side(disputes.settled),
        suspect_list(store, status.measured, person),
        excerpts_of(store.mirror, cases),
    )


def _disputed(
    resolved: Resolved, text: str, questions: Sequence[Question], names: Mapping[int, str]
) -> DisputedTask:
    """Lay a task's annotations side by side, and mark the answers that they differ on."""
    rivals = [work for work in resolved.submitted if work.trains]
    given = [marks_of(questions, work) for work in rivals]
    disputed = disputed_marks(given)

    def shown(mark: Answer) -> Mark:
        quotes = [text[start : min(end, start + LONGEST_QUOTE)] for start, end in mark.about]
        label = f"{mark.question}: {mark.label}" if questions[1:] else mark.label
        return Mark(label, quotes, mark in disputed)

    sides = [
        Side(
            work.id,
            names.get(work.owner, "A deleted user"),
            [*map(shown, sorted(marks))],
            work is resolved.counting,
        )
        for work, marks in zip(rivals, given, strict=True)
    ]
    places = [extent for mark in disputed for extent in mark.about]
    return DisputedTask(resolved.counting.task_id, excerpt(text, places), sides)
