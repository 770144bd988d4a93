"""Which jobs are due, and when one that failed is tried again.

Requests are counted, and a job that ends marks as done the count that it began with. So a request
that comes during a job is never lost, and any number of them cause one more job.
"""

import time
from collections.abc import Collection

from sqlalchemy import ColumnElement, Update, and_, func, or_, select, update

from labelthrift.store.database import Database, JobKind
from labelthrift.store.tables import Job, Project

# Every connected project gets a round this often, so a lost webhook costs only this delay.
TIMER_SECONDS = 30
# A project is idle once no round has found anything new for this long. The idle ones then take
# turns, so that one of them gets a round in each TIMER_SECONDS.
IDLE_AFTER_SECONDS = 300
LONGEST_TIMER = 3600
# The pause after a failure doubles from a second. Annotators wait for rounds, and for no other job.
LONGEST_PAUSE_OF_ROUND = 30
LONGEST_PAUSE = 600


def wake(database: Database, project_ids: Collection[int] | None) -> None:
    """Ask for a round of these connected projects, or of all."""
    projects = select(Project.id).where(Project.link.is_not(None))
    if project_ids is not None:
        projects = projects.where(Project.id.in_(project_ids))
    rounds = update(Job).where(Job.kind == JobKind.ROUND, Job.project_id.in_(projects))
    database.write(rounds.values(wanted=Job.wanted + 1))


def request_again(database: Database, project_id: int) -> None:
    """Ask for each kind of job that the project has had, apart from a round."""
    others = update(Job).where(Job.project_id == project_id, Job.kind != JobKind.ROUND)
    database.write(others.values(wanted=Job.wanted + 1))


def due(database: Database) -> list[Job]:
    """The jobs that are due. The one that has waited longest comes first."""
    order = Job.waiting_since.nulls_last(), Job.project_id
    return database.values(select(Job).where(_is_due()).order_by(*order))


def note_waiting(database: Database, kind: JobKind, project_ids: Collection[int]) -> None:
    """Note since when these projects' due jobs wait for a worker, unless that is known."""
    newly = Job.kind == kind, Job.project_id.in_(project_ids), Job.waiting_since.is_(None)
    database.write(update(Job).where(*newly, _is_due()).values(waiting_since=time.time()))


def begin(database: Database, project_id: int, kind: JobKind) -> Job | None:
    """Start the job if it is due. It counts as failed until it finishes, since it may crash."""
    longest = LONGEST_PAUSE_OF_ROUND if kind is JobKind.ROUND else LONGEST_PAUSE
    with database.transaction() as session:
        job = session.scalar(
            select(Job).filter_by(project_id=project_id, kind=kind).where(_is_due())
        )
        if job is not None:
            job.not_before = time.time() + min(2**job.attempts, longest)
            job.attempts = job.attempts + 1
            job.waiting_since = None
        return job


def finish(database: Database, begun: Job, rest: float = 0, timer_at: float | None = None) -> None:
    """Mark as done the requests that the job began with.

    The next job of its kind comes after `rest` seconds at the earliest, or at `timer_at`.
    """
    row = _row(begun.project_id, begun.kind).values(done=begun.wanted, timer_at=timer_at)
    database.write(row.values(attempts=0, not_before=time.time() + rest))


def carry_on(database: Database, begun: Job, rest: float = 0) -> None:
    """Make a job due again, also for other workers, because it goes well and has more to do."""
    row = _row(begun.project_id, begun.kind)
    database.write(row.values(attempts=0, not_before=time.time() + rest))


def note_stopped(database: Database, project_id: int, kind: JobKind) -> None:
    """Take back the attempt of a job that we ended ourselves, to shut down. It has not failed."""
    running = _row(project_id, kind).where(Job.attempts > 0)
    database.write(running.values(attempts=Job.attempts - 1, not_before=0.0))


def of_project(database: Database, project_id: int) -> dict[JobKind, Job]:
    """The project's job of each kind. A kind that was never asked for has a job that is done."""
    stored = {
        job.kind: job for job in database.values(select(Job).filter_by(project_id=project_id))
    }
    return dict.fromkeys(JobKind, Job(wanted=0, done=0, attempts=0, not_before=0.0)) | stored


def next_timer(database: Database, last_news_at: float | None) -> float:
    """When a project is to get a round even if nothing asks for one."""
    turns = 1
    if time.time() - (last_news_at or 0) > IDLE_AFTER_SECONDS:
        # An idle project takes turns with all the projects that have a timer.
        turns = database.value(select(func.count(Job.timer_at))) or 1
    return time.time() + min(TIMER_SECONDS * turns, LONGEST_TIMER)


def note_unchanged(database: Database) -> None:
    """Mark the queue of each project at rest as current, because Label Studio has no news."""
    at_rest = select(Job.project_id).where(Job.done >= Job.wanted, Job.timer_at > time.time())
    well = update(Project).where(Project.id.in_(at_rest), Project.error.is_(None))
    database.write(well.values(looked_at=time.time()))


def set_columns(database: Database, project_id: int, kind: JobKind, **columns: object) -> None:
    """Set these columns of a job's row, which is created if it is missing."""
    new = database.insert_if_absent(Job).values(project_id=project_id, kind=kind)
    database.write(new, _row(project_id, kind).values(columns))


def _row(project_id: int, kind: str) -> Update:
    """Begin an UPDATE of one job's row."""
    return update(Job).filter_by(project_id=project_id, kind=kind)


def _is_due() -> ColumnElement[bool]:
    """Make the condition that a job is wanted or its timer has rung, and its pause is over."""
    now = time.time()
    return and_(or_(Job.wanted > Job.done, Job.timer_at <= now), Job.not_before <= now)
