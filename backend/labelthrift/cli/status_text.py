"""A project's status for a terminal. Plain text, so that links are never wrapped or cut."""

from collections.abc import Iterator
from datetime import UTC, datetime

from labelthrift.findings import audited_text, f1_text, hours_text
from labelthrift.options import as_text
from labelthrift.reporting.audits import AuditStatus
from labelthrift.reporting.status import Status


def status_text(status: Status, verbose: bool) -> str:
    summary = status.summary
    answers = summary.by_question(status.job)
    facts = _details(status) if verbose else {}
    for annotator in status.annotators:
        if verbose or "tab=" in annotator.queue_url:
            quality = "" if annotator.quality is None else f", quality {annotator.quality:.2f}"
            standing = ", the lead" if annotator.lead else quality
            facts[f"{annotator.name} ({annotator.id})"] = (
                f"{annotator.annotations:,} submitted{standing}, queue at {annotator.queue_url}"
            )
    lines = [
        *(f"Warning: {warning}" for warning in status.warnings),
        f"Project {status.project}: {status.state}. {status.reason}",
        *(f"\n{asked} {answer.headline}.\n  {answer.text}" for asked, answer in answers.items()),
        *([f"\n{summary.spared_reason}"] if summary.hours_spared else []),
        *(_audit_lines(status.audit) if status.audit else ()),
        *([""] if facts else []),
        *(f"  {name:<15} {value}" for name, value in facts.items()),
        *(f"Note: {note}" for note in status.found("note", "data")),
        *([] if verbose else ["\n--verbose gives the details."]),
    ]
    return "\n".join(lines)


def _audit_lines(audit: AuditStatus) -> Iterator[str]:
    yield f"\nThe audit is {audit.state}. {' '.join(audit.sentences)}"
    statement = audit.statement
    if statement and audit.state == "done":
        parts = {"all": statement.whole, "people's": statement.people, "model's": statement.model}
        for name, part in [*parts.items(), *statement.labels.items()]:
            figures = {"F1": part.f1, "precision": part.precision, "recall": part.recall}
            if listed := [
                f"{what} {audited_text(value)}" for what, value in figures.items() if value
            ]:
                yield f"  {name:<15} {', '.join(listed)}"


def _details(status: Status) -> dict[str, str]:
    finished = f" at {status.last_round_at:%Y-%m-%d %H:%M:%S} UTC" if status.last_round_at else ""
    tags = f"tags from {status.tagger}" if status.tagger else "no part-of-speech tags"
    per_second = " per second" if status.per_second else ""
    facts = {
        "Job": status.job or "none",
        "Strategy": f"{status.strategy}{per_second}, with the {status.time_model} time model",
        "Encoder": f"{status.encoder}, {status.encoded:,} tasks encoded"
        if status.encoder
        else "none in use",
        "Queues": f"{status.queues}, {status.queued:,} tasks queued",
        "Round": f"{status.round:,}{finished}{'' if status.up_to_date else '; another is due'}",
        "Tasks": f"{status.tasks:,}",
        "Annotations": f"{status.annotations:,}"
        + (
            f", of which {status.annotations_seen:,} are learned from"
            if status.annotations_seen != status.annotations
            else ""
        ),
        "Controls": f"{status.controls:,} labelled, share {status.control_share:g}",
        "Pre-annotation": f"{as_text(status.pre_annotate)}. {status.suggestions_reason}",
        "Language": f"{status.language} ({tags})" if status.round else status.language,
    }
    if status.pa:
        facts["PA"] = ", ".join(f"{label} {pa:.3g}" for label, pa in status.pa.items())
    if at := status.measured.measured_at:
        figures = status.measured
        when = datetime.fromtimestamp(at, UTC)
        facts["Measured"] = (
            f"at {when:%Y-%m-%d %H:%M:%S} UTC, on {figures.annotations:,} annotations that took "
            f"{hours_text(figures.hours)}"
        )
    if status.job is None:
        facts["Forecast"] = status.summary.rest_reason
    else:
        first = f'"{status.questions[0].control}": ' if status.questions[1:] else ""
        facts["F1"] = first + status.f1_reason
        facts["Saving"] = first + status.saving_reason
        facts["Predictions"] = first + status.stop_reason
        if status.forecast:
            facts["Forecast"] = first + status.forecast_reason
        facts["Accuracy"] = status.promise_reason
    for number, question in enumerate(status.questions[1:], 2):
        f1 = f1_text(question.f1) if question.f1 else "not known yet"
        facts[f"Question {number}"] = (
            f'"{question.control}", {question.job}: F1 is {f1}. {question.stop_reason}'
        )
    return facts
