"""A project's status for a terminal. Plain text, so that links are never wrapped or cut."""

from labelthrift.service.actions.status import Status


def status_text(status: Status) -> str:
    finished = f" at {status.last_round_at:%Y-%m-%d %H:%M:%S} UTC" if status.last_round_at else ""
    tags = f"tags from {status.tagger}" if status.tagger else "no part-of-speech tags"
    per_second = " per second" if status.per_second else ""
    facts = {
        "Job": str(status.job),
        "Strategy": f"{status.strategy}{per_second}, with the {status.time_model} time model",
        "Encoder": f"{status.encoder}, {status.encoded:,} tasks encoded"
        if status.encoder
        else "none in use",
        "Queues": f"{status.queues}, {status.queued:,} tasks queued",
        "Round": f"{status.round:,}{finished}{'' if status.up_to_date else '; another is due'}",
        "Tasks": f"{status.tasks:,}",
        "Annotations": f"{status.annotations_seen:,}",
        "Controls": f"{status.controls:,} labelled, share {status.control_share:g}",
        "Pre-annotation": "on" if status.pre_annotate else "off",
        "Language": f"{status.language} ({tags})" if status.round else status.language,
    }
    if status.pa:
        facts["PA"] = ", ".join(f"{label} {pa:.3g}" for label, pa in status.pa.items())
    facts["F1"] = status.f1_reason
    facts["Saving"] = status.saving_reason
    facts["Stopping"] = status.stop_reason
    for annotator in status.annotators:
        facts[f"Annotator {annotator.id}"] = (
            f"{annotator.annotations:,} submitted, queue at {annotator.queue_url}"
        )
    return "\n".join(
        [
            f"Project {status.project}: {status.state}. {status.reason}",
            *(f"  {name:<16}{value}" for name, value in facts.items()),
            *(f"Note: {note}" for note in status.notes),
        ]
    )
