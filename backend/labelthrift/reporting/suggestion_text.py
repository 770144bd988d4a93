"""What a manager is told about suggestions: whether they show, and what they save."""

from collections.abc import Iterator

from labelthrift.core.questions import Question, TaskType
from labelthrift.evaluation.records import Estimate, TimeSpared
from labelthrift.options import OFF
from labelthrift.reporting.figures import hours_text
from labelthrift.store.tables import Project
from labelthrift.suggestions.records import Suggest


def suggestion_sentences(project: Project, spared: TimeSpared) -> list[str]:
    return [*_state(project), *_saving(spared)]


def _state(project: Project) -> Iterator[str]:
    report = project.report
    if report.suggest is Suggest.THEIRS:
        yield "Tasks show your own model's answers."
    elif report.suggest is Suggest.NONE:
        is_papers = project.options.pre_annotate is None and report.phase not in (OFF, "starting")
        yield "None are shown, as in the papers." if is_papers else "None are shown."
    else:
        for question in project.questions:
            yield _named(project, question) + _of_question(project, question)


def _of_question(project: Project, question: Question) -> str:
    suggestions = project.report.suggestions
    record = suggestions.record_of(question.name)
    if project.bookmark and question.name in project.bookmark.schema.hidden_answers:
        return "None are shown, because people would see them only by clicking each span."
    if question.name in suggestions.active:
        is_known = record.right is not None and project.report.suggest is Suggest.AUTO
        lately = f", and about {record.right:.0%} of them were right lately" if is_known else ""
        return f"The model's answers are suggested{lately}."
    when = "there is a model" if project.options.pre_annotate else "they are right often enough"
    text = f"The model's answers will be suggested once {when}."
    if question.job is TaskType.SPANS:
        text += " What people have marked is already suggested where it comes again."
    return text


def _saving(spared: TimeSpared) -> Iterator[str]:
    if spared.share and spared.hours is not None:
        share = spared.share
        so_far = hours_text(abs(spared.hours))
        if share.low > 0:
            yield f"A task with suggestions takes {_range(share)} less time, {so_far} so far."
        elif share.high < 0:
            loss = Estimate(-share.value, -share.high, -share.low)
            yield f"A task with suggestions takes {_range(loss)} more time, {so_far} so far."
        else:
            yield (
                f"Their effect on a task's time is between {share.high:.0%} less and "
                f"{-share.low:.0%} more."
            )
    elif spared.suggested:
        yield "There is too little work with and without them to say how much time they save."


def _range(share: Estimate) -> str:
    return f"{share.value:.0%} ({share.low:.0%} to {share.high:.0%})"


def _named(project: Project, question: Question) -> str:
    return f'"{question.name}": ' if project.questions[1:] else ""
