"""Whether the server and its jobs keep a project in order, and what holds them up."""

import time
from collections.abc import Iterator, Mapping

from labelthrift.core.machine import full_disk
from labelthrift.findings import Finding, finding, say
from labelthrift.options import OFF
from labelthrift.store.database import JobKind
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
# What was repaired is mentioned for this long.
REPAIR_NOTE_SECONDS = 24 * 3600


def queue_age(project: Project) -> float | None:
    """Seconds since a round last refreshed the queue, or found that it needed nothing."""
    checked_at = project.looked_at or project.report.finished_at
    return max(time.time() - checked_at, 0) if checked_at else None


def why_stalled(store: ProjectStore, project: Project, rounds: Job, is_running: bool) -> str | None:
    """Say why the queue is not being kept in order. None if it is."""
    if problem := full_disk(store.database.folder):  # Nothing else could be written down then.
        return problem
    heartbeat = live_heartbeat(store.database)
    if heartbeat is None:
        return say("no-server")
    if _waited(rounds) > PATIENCE_SECONDS:
        return heartbeat.problem or say("round-waiting", seconds=_waited(rounds))
    if project.error:
        return project.error
    running_tries = 1 if is_running else 0
    if rounds.attempts > running_tries:
        return say("round-killed")
    age = queue_age(project) or 0
    if is_running and project.report.queued and age > STALE_AFTER_SECONDS:
        return say("round-stuck", seconds=age, activity=project.activity or "")
    return None


def health_findings(
    store: ProjectStore, project: Project, jobs: Mapping[JobKind, Job], encoded: int
) -> Iterator[Finding]:
    """List what was repaired lately, and the jobs that are slow to start or keep failing."""
    heartbeat = live_heartbeat(store.database)
    is_delayed = MENTION_AFTER_SECONDS < _waited(jobs[JobKind.ROUND]) <= PATIENCE_SECONDS
    if heartbeat and heartbeat.problem and is_delayed:
        yield finding("remark", text=heartbeat.problem)
    lately = time.time() - REPAIR_NOTE_SECONDS
    if project.restored_at and project.restored_at > lately:
        yield finding("settings-restored", at=project.restored_at)
    for repair in store.history.repairs_since(lately):
        yield finding("remark", text=repair)
    for kind in (JobKind.MEASURE, JobKind.REFIT, JobKind.FINISH, JobKind.SPLIT, JobKind.LLM):
        if held_up := _held_up(store, jobs[kind], USUAL_TRIES):
            yield held_up
    is_wanted = project.asked_encoder and project.options.strategy != OFF
    if is_wanted and jobs[JobKind.ENCODE].is_pending:
        yield _encoding(store, project, jobs[JobKind.ENCODE], encoded)


def _encoding(store: ProjectStore, project: Project, job: Job, encoded: int) -> Finding:
    """Say how far the encode job has come, or what stops it."""
    encoding = project.current_encoding
    in_use = project.report.encoder
    if encoding and encoding.problem:
        return finding("encoder-stopped" if in_use else "encoder-missing", problem=encoding.problem)
    if held_up := _held_up(store, job, ENCODE_TRIES):
        return held_up
    meanwhile = say("encoder-in-use" if in_use else "encoder-not-in-use")
    if not (encoding and encoding.encoder):
        return finding("encoder-fetching", meanwhile=meanwhile)
    wanted = max(encoding.wanted, encoded)
    return finding("encoder-reading", encoded=encoded, wanted=wanted, meanwhile=meanwhile)


def _held_up(store: ProjectStore, job: Job, usual_tries: int) -> Finding | None:
    """Warn of a job that keeps failing or that no worker takes. None if it is neither."""
    is_failing = job.is_pending and job.attempts > usual_tries
    if not is_failing and _waited(job) <= UNTAKEN_SECONDS:
        return None
    code = "job-failing" if is_failing else "job-untaken"
    failures = (
        failure
        for failure in store.history.latest_failures(len(JobKind))
        if failure.job == job.kind
    )
    cause = next((failure.message for failure in failures), say("job-killed"))
    return finding(code, kind=job.kind, outcome=say(f"without-{job.kind}"), cause=cause)


def _waited(job: Job) -> float:
    """Give the seconds for which a due job has waited for a worker, or else 0."""
    return time.time() - job.waiting_since if job.waiting_since else 0.0
