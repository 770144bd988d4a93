"""What the labels' page shows: each label's mistakes and examples, with their tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from labelthrift.core.errors import LabelthriftError
from labelthrift.engine.measures.records import Case, Confusion, LabelScore
from labelthrift.service.actions.status import Status, project_status
from labelthrift.service.settings import Settings
from labelthrift.service.store.label_table import label_table
from labelthrift.service.store.projects import ProjectStore
from labelthrift.web.excerpts import excerpt, readable_texts

# A label's page shows at most this many examples and confusions, to stay readable.
MOST_EXAMPLES = 30
MOST_CONFUSIONS = 10

# A task, and the pieces of its text with whether each is marked.
PreAnnotations = tuple[int, list[tuple[str, bool]]]


@dataclass(frozen=True)
class LabelView:
    status: Status
    question: str
    label: str
    scores: list[LabelScore]  # its own, once it has been measured
    missed: list[tuple[Confusion, list[PreAnnotations]]]
    wrong: list[tuple[Confusion, list[PreAnnotations]]]
    examples: list[PreAnnotations]


def commonest_confusions(status: Status) -> dict[str, tuple[Confusion, ...]]:
    return {
        score.control: score.confusions[:MOST_CONFUSIONS] for score in status.measured.questions
    }


def label_view(settings: Settings, store: ProjectStore, name: str, label: str) -> LabelView:
    status = project_status(settings, store)
    bookmark = store.get().bookmark
    questions = (
        [question for question in bookmark.schema.questions if question.name == name]
        if bookmark
        else []
    )
    if not (bookmark and questions):
        raise LabelthriftError(
            f'The project no longer has the question "{name}". Go back, and reload.'
        )
    counting = (resolved.counting for resolved in label_table(store).values() if resolved.is_usable)
    found = (
        Case(judgement.task_id, tuple(extent for mark in marks for extent in mark.about))
        for judgement in sorted(counting, key=lambda judgement: -judgement.id)
        if (marks := [mark for mark in questions[0].marks_of(judgement) if mark.label == label])
    )
    examples = list(islice(found, MOST_EXAMPLES))
    confusions = [
        confusion
        for score in status.measured.questions
        if score.control == name
        for confusion in score.confusions
        if label in (confusion.given, confusion.predicted)
    ]
    texts = readable_texts(
        store.mirror,
        [
            case.task
            for own in (examples, *(confusion.cases for confusion in confusions))
            for case in own
        ],
    )

    def shown(cases: Iterable[Case]) -> list[PreAnnotations]:
        return [
            (case.task, excerpt(texts[case.task], case.about))
            for case in cases
            if case.task in texts
        ]

    return LabelView(
        *(status, name, label),
        [
            score
            for question in status.questions
            if question.control == name
            for score in question.label_scores
            if score.label == label
        ],
        [
            (confusion, shown(confusion.cases))
            for confusion in confusions
            if confusion.given == label
        ],
        [
            (confusion, shown(confusion.cases))
            for confusion in confusions
            if confusion.given != label
        ],
        shown(examples),
    )
