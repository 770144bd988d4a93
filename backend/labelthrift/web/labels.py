"""What the labels' page shows: each label's mistakes and examples, with their tasks."""

from dataclasses import dataclass
from itertools import islice

from labelthrift.core.errors import LabelthriftError
from labelthrift.evaluation.records import Case, Confusion
from labelthrift.reporting.status import Status, project_status
from labelthrift.settings import Settings
from labelthrift.store.label_table import label_table
from labelthrift.store.projects import ProjectStore
from labelthrift.web.excerpts import Excerpt, excerpts_of

# A label's page shows at most this many examples, to stay readable.
MOST_EXAMPLES = 30


@dataclass(frozen=True)
class LabelView:
    status: Status
    question: str
    label: str
    confusions: list[Confusion]  # in which the model missed the label, or gave it wrongly
    examples: list[Case]
    excerpts: dict[Case, Excerpt]


def label_view(settings: Settings, store: ProjectStore, name: str, label: str) -> LabelView:
    """Gather one label's newest examples and its confusions. `name` is its question's."""
    status = project_status(settings, store)
    questions = {question.name: question for question in store.get().questions}
    if name not in questions:
        raise LabelthriftError(
            f'The project no longer has the question "{name}". Go back, and reload.'
        )
    counting = (resolved.counting for resolved in label_table(store).values() if resolved.is_usable)
    newest_first = (
        Case(judgement.task_id, tuple(extent for mark in marks for extent in mark.about))
        for judgement in sorted(counting, key=lambda judgement: -judgement.id)
        if (marks := [mark for mark in questions[name].marks_of(judgement) if mark.label == label])
    )
    examples = list(islice(newest_first, MOST_EXAMPLES))
    confusions = [
        confusion
        for score in status.measured.questions
        if score.control == name
        for confusion in score.confusions
        if label in (confusion.given, confusion.predicted)
    ]
    cases = [*examples, *(case for confusion in confusions for case in confusion.cases)]
    return LabelView(status, name, label, confusions, examples, excerpts_of(store.mirror, cases))
