"""A project's status for a terminal. Plain text, so that links are never wrapped or cut."""

from collections.abc import Iterator

from labelthrift.findings import audited_text
from labelthrift.reporting.audits import AuditStatus
from labelthrift.reporting.status import Status


def status_text(status: Status, verbose: bool) -> str:
    summary = status.summary
    answers = summary.by_question(status.job)
    facts = _details(status) if verbose else {}
    for annotator in status.annotators:
        if verbose or "tab=" in annotator.queue_url:
            facts[f"{annotator.name} ({annotator.id})"] = (
                f"{annotator.annotations:,} submitted, queue at {annotator.queue_url}"
            )
    lines = [
        *(f"Warning: {warning}" for warning in status.warnings),
        f"Project {status.project}: {status.state}. {status.reason}",
        *(f"\n{asked} {answer.headline}.\n  {answer.text}" for asked, answer in answers.items()),
        *([f"\n{summary.spared_reason}"] if summary.hours_spared else []),
        *(_audit_lines(status.audit) if status.audit else ()),
        "",
        *(f"  {name:<15} {value}" for name, value in facts.items()),
        *(f"Note: {note}" for note in status.found("note", "data")),
    ]
    return "\n".join(lines).rstrip()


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


def _details(status: Status) -> dict[str, object]:
    return {
        "Job": status.job,
        "Strategy": status.strategy,
        "Encoder": status.encoder,
        "Language": status.language,
        "Tasks": f"{status.tasks:,}, of which {status.queued:,} are queued",
        "Annotations": f"{status.annotations:,}, with {status.controls:,} controls",
        "Suggestions": status.suggestions_reason,
        "F1": status.f1_reason,
        "Saving": status.saving_reason,
        "Predictions": status.stop_reason,
        "Forecast": status.forecast_reason,
        "Accuracy": status.promise_reason,
    }
