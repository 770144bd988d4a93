"""Whether suggestions show, and what they save."""

from collections.abc import Iterator

from labelthrift.core.questions import Question, TaskType
from labelthrift.evaluation.records import Estimate, TimeSpared
from labelthrift.findings import say
from labelthrift.store.tables import Project
from labelthrift.suggestions.records import Suggest


def suggestions_reason(project: Project, spared: TimeSpared) -> str:
    """Say which suggestions the editor shows, and what they have saved."""
    return " ".join([*_shown(project), *_saving(spared)])


def _shown(project: Project) -> Iterator[str]:
    """Say whose suggestions the editor shows, and for ours, question by question."""
    report = project.report
    if report.suggest is Suggest.THEIRS:
        yield say("suggesting-theirs")
    elif report.suggest is Suggest.NONE:
        yield say("suggesting-none")
    else:
        for question in project.questions:
            yield from _shown_for(project, question)


def _shown_for(project: Project, question: Question) -> Iterator[str]:
    """Say whether our answers to one question are suggested, or what they wait for."""
    suggestions = project.report.suggestions
    about = f'"{question.name}": ' if project.questions[1:] else ""
    if project.bookmark and question.name in project.bookmark.schema.hidden_answers:
        yield say("suggesting-hidden", about=about)
    elif question.name in suggestions.active:
        yield say("suggesting", about=about)
    else:
        is_forced = project.options.pre_annotate
        yield say("suggesting-once-trained" if is_forced else "suggesting-once-right", about=about)
        if question.job is TaskType.SPANS:
            yield say("suggesting-repeats")


def _saving(spared: TimeSpared) -> Iterator[str]:
    """Say what time suggestions have saved or cost, as far as that is clear."""
    share = spared.share
    if share is None or spared.hours is None:
        if spared.suggested:
            yield say("suggestions-too-few")
    elif share.low > 0:
        yield say("suggestions-save", share=share, hours=spared.hours)
    elif share.high < 0:
        loss = Estimate(-share.value, -share.high, -share.low)
        yield say("suggestions-cost", share=loss, hours=-spared.hours)
    else:
        yield say("suggestions-unclear", less=share.high, more=-share.low)
