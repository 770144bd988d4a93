"""What the team's page asks the manager to decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelthrift.core.questions import Question
from labelthrift.core.values import Answer, Judgement, precedence
from labelthrift.engine.measures.records import Case
from labelthrift.engine.measures.team import disputed_marks
from labelthrift.service.actions.disagreements import disagreements_of
from labelthrift.service.actions.status import Status, project_status
from labelthrift.service.settings import Settings
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.web.excerpts import excerpt, readable_texts
from labelthrift.web.forms import field_texts
from labelthrift.web.suspects import SuspectFilter, SuspectList, suspect_list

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
    pieces: list[tuple[str, bool]]
    sides: list[Side]


@dataclass(frozen=True)
class TeamView:
    status: Status
    fields: dict[str, str]  # each option as its field shows it
    disputed: list[DisputedTask]
    settled: list[DisputedTask]  # here, on the dashboard
    overruled: list[int]  # those of them that have another ground truth in Label Studio
    suspects: SuspectList
    examples: dict[Case, list[tuple[str, bool]]]  # of typical errors and of departures from a lead


def team_view(settings: Settings, store: ProjectStore, shown: SuspectFilter) -> TeamView:
    status, bookmark = project_status(settings, store), store.get().bookmark
    mirror, disputes = Mirror(store.database, store.id), disagreements_of(store, status.measured)
    unsettled, settled = disputes.open, disputes.settled
    errors = [each.typical_error for each in status.measured.people if each.typical_error]
    cases = [case for each in errors for case in each.cases]
    cases += [case for each in status.measured.departures for case in each.cases]
    texts = readable_texts(mirror, [*unsettled, *settled, *(each.task for each in cases)])
    names = {each.id: each.name for each in status.annotators}

    def side_by_side(tasks: list[int]) -> list[DisputedTask]:
        if bookmark is None:
            return []
        found = [each for each in mirror.annotations(bookmark.schema, tasks) if not each.skipped]
        own = {task: [each for each in found if each.task_id == task] for task in tasks}
        return [
            _disputed(own[task], texts[task], bookmark.schema.questions, names)
            for task in tasks
            if len(own[task]) > 1
        ]

    examples = {it: excerpt(texts[it.task], it.about) for it in cases if it.task in texts}
    suspects = suspect_list(store, status.measured, shown)
    return TeamView(
        status,
        field_texts(store.get()),
        side_by_side(unsettled),
        side_by_side(settled),
        disputes.overruled,
        suspects,
        examples,
    )


def _disputed(
    annotations: list[Judgement],
    text: str,
    questions: Sequence[Question],
    names: Mapping[int, str],
) -> DisputedTask:
    given = [{mark for it in questions for mark in it.marks_of(each)} for each in annotations]
    disputed, counting = disputed_marks(given), max(annotations, key=precedence)

    def shown(mark: Answer) -> Mark:
        quotes = [text[start : min(end, start + LONGEST_QUOTE)] for start, end in mark.about]
        label = f"{mark.question}: {mark.label}" if questions[1:] else mark.label
        return Mark(label, quotes, mark in disputed)

    sides = [
        Side(
            it.id,
            names.get(it.annotator, "A deleted user"),
            [*map(shown, sorted(own))],
            it is counting,
        )
        for it, own in zip(annotations, given, strict=True)
    ]
    places = [extent for mark in disputed for extent in mark.about]
    return DisputedTask(counting.task_id, excerpt(text, places), sides)
