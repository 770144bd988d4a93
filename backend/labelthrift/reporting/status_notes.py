"""What `status` says beside the last round's report: trouble, warnings and notes."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from labelthrift.core.machine import full_disk
from labelthrift.evaluation.records import Measurement, Suspect
from labelthrift.labelstudio.data_notes import guessing_warning
from labelthrift.options import OFF
from labelthrift.reporting.promise_text import handover_warnings
from labelthrift.store.jobs import TIMER_SECONDS
from labelthrift.store.projects import ProjectStore
from labelthrift.store.server import live_heartbeat
from labelthrift.store.tables import Job, Project

# A round may wait this long before it is an error, since a worker may be starting or busy.
PATIENCE_SECONDS = 30
# Where no worker is known to be alive, a wait is mentioned sooner.
MENTION_AFTER_SECONDS = 3
# By now a queue may have run out.
STALE_AFTER_SECONDS = 4 * TIMER_SECONDS
# A slow job may wait this long behind those of other projects.
UNTAKEN_SECONDS = 600
# Several workers may begin the encode job during one download, and that is no failure.
ENCODE_TRIES = 5
# A job that is running counts as a try, so one restart of the server makes two.
USUAL_TRIES = 2
RESTORED_NOTE_SECONDS = 24 * 3600
NO_SERVER = (
    "No labelthrift server is running, so the queue is not refreshed. Start `labelthrift serve` "
    "with the same MODEL_DIR and DATABASE_URL as this command."
)


def queue_age(project: Project) -> float | None:
    """Seconds since a round last refreshed the queue, or found that it needed nothing."""
    checked_at = project.looked_at or project.report.finished_at
    return max(time.time() - checked_at, 0) if checked_at else None


def warnings_of(project: Project, measured: Measurement) -> list[str]:
    guessing = {score.control for score in measured.questions if score.is_guessing}
    failing = (question for question in project.questions if question.name in guessing)
    guesses = (guessing_warning(question.name, question.job) for question in failing)
    return [*project.report.warnings, *guesses, *handover_warnings(project)]


def trouble(
    store: ProjectStore, project: Project, rounds: Job, running: bool
) -> tuple[str | None, list[str]]:
    """Why the queue is not being kept in order, and what may soon keep it from that."""
    if problem := full_disk(store.database.folder):  # then nothing else could be written down
        return problem, []
    heartbeat = live_heartbeat(store.database)
    if heartbeat is None:
        return NO_SERVER, []
    waited = time.time() - rounds.waiting_since if rounds.waiting_since else 0.0
    delay = heartbeat.problem or (
        f"A round has been waiting for {waited:.0f} s. Other projects may be keeping the workers "
        "busy. If not, check that a worker is alive, with the server's MODEL_DIR and DATABASE_URL."
    )
    if waited > PATIENCE_SECONDS:
        return delay, []
    notes = [delay] if heartbeat.problem and waited > MENTION_AFTER_SECONDS else []
    if project.error is None and rounds.attempts > running:
        return (
            "The last round was killed before it finished, and will be tried again. If this goes "
            "on, check the worker's log and memory."
        ), notes
    age = queue_age(project) or 0
    if project.error is None and running and project.report.queued and age > STALE_AFTER_SECONDS:
        return (
            f"No round has finished for {age:.0f} s, so the queue may have run out. One is "
            f"running. {project.activity or ''} If it makes no progress, restart its worker."
        ), notes
    return project.error, notes


def encoder_notes(project: Project, job: Job, encoded: int) -> list[str]:
    is_wanted = project.link and project.asked_encoder and project.options.strategy != OFF
    if not (is_wanted and job.is_pending):
        return []
    encoding = project.current_encoding
    in_use = project.report.encoder
    meanwhile = "the order goes by those" if in_use else "tasks are ordered without an encoder"
    if encoding and encoding.problem:
        outcome = "New texts are not being encoded" if in_use else meanwhile.capitalize()
        return [f"{outcome}. {encoding.problem}"]
    if stalled := job_notes(job, "texts are not being encoded", ENCODE_TRIES):
        return stalled
    if not (encoding and encoding.encoder):
        return [f"The encoder is being fetched. Meanwhile, {meanwhile}."]
    goal = f" of about {encoding.wanted:,}" if encoding.wanted > encoded else ""
    return [f"The encoder has read {encoded:,}{goal} tasks so far. Meanwhile, {meanwhile}."]


def job_notes(job: Job, outcome: str, tries: int = USUAL_TRIES) -> list[str]:
    if job.is_pending and job.attempts > tries:
        return [f"The {job.kind} job keeps failing, so {outcome}. Check its log and memory."]
    if job.waiting_since and time.time() - job.waiting_since > UNTAKEN_SECONDS:
        return [f"Nothing has taken the {job.kind} job, so {outcome}. Add a `labelthrift worker`."]
    return []


def label_notes(project: Project, suspects: Sequence[Suspect]) -> list[str]:
    notes = []
    gone = project.report.unknown_labels
    for label, at in project.report.labels_added.items():
        note = f'The label "{label}" was added on {datetime.fromtimestamp(at, UTC):%Y-%m-%d}'
        if gone:
            notes.append(
                f'{note}, and annotations have "{gone[0]}", which the config has lost. Was it '
                f'renamed? Then give the new label alias="{gone[0]}" in the config, or rename it '
                "in the annotations with Label Studio's /api/labels/bulk. Either is noticed by "
                "itself."
            )
        elif count := sum(suspect.new_label and suspect.label == label for suspect in suspects):
            notes.append(
                f"{note}. The team's page lists {count} older annotations that may lack it."
            )
        else:
            notes.append(
                f"{note}, so older annotations may lack it. The likeliest are listed once the "
                "model has learned it from new ones."
            )
    return notes
