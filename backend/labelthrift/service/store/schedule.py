"""Which projects need a round, and whether a server is there to start one."""

import secrets
import time
from collections.abc import Collection

from sqlalchemy import ColumnElement, and_, bindparam, exists, func, or_, select, update

from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import Chore, Heartbeat, Project

# Every connected project is looked at this often, so a lost webhook costs only this delay.
TIMER_SECONDS = 30
# A project is idle once no round has found anything new for this long. The idle ones then take
# turns to get a whole round, one in each TIMER_SECONDS, and otherwise only a glance.
IDLE_AFTER_SECONDS, LONGEST_TIMER = 300, 3600
LONGEST_RETRY_PAUSE = 30
HEARTBEAT_SECONDS = 3
SILENT_AFTER_SECONDS = 20


def next_try(attempts: int, first_pause: float, longest_pause: float) -> float:
    """When to try again if this attempt fails. The pause doubles with each failure."""
    return time.time() + min(first_pause * 2.0 ** min(attempts, 30), longest_pause)


def wake(database: Database, project_ids: Collection[int] | None) -> None:
    """Ask for a round of these connected projects, or of all."""
    statement = update(Project).where(Project.link.is_not(None)).values(wanted=Project.wanted + 1)
    if project_ids is not None:
        statement = statement.where(Project.id.in_(project_ids))
    with database.transaction() as session:
        session.execute(statement)


def next_timer(database: Database, project_id: int) -> float:
    """When the project is to get a round even if nothing asks for one."""
    with database.transaction() as session:
        report = session.scalar(select(Project.report).filter_by(id=project_id))
        timed = select(func.count()).where(Project.link.is_not(None), Project.wake_at.is_not(None))
        projects = session.scalar(timed) or 1
    is_idle = report and time.time() - (report.finished_at or 0) > IDLE_AFTER_SECONDS
    return time.time() + (
        min(TIMER_SECONDS * projects, LONGEST_TIMER) if is_idle else TIMER_SECONDS
    )


def note_unchanged(database: Database) -> None:
    """Of every project that waits for nothing."""
    is_well = Project.done >= Project.wanted, Project.error.is_(None), Project.wake_at > time.time()
    with database.transaction() as session:
        session.execute(update(Project).where(*is_well).values(looked_at=time.time()))


def is_anything_due(database: Database) -> bool:
    """One cheap question, since it is asked several times a second."""
    with database.engine.connect() as connection:
        return bool(connection.scalar(_ANYTHING_DUE, {"now": time.time()}))


def due_projects(database: Database) -> list[int]:
    """The one that has waited longest comes first."""
    with database.transaction() as session:
        return list(session.scalars(select(Project.id).where(_is_due()).order_by(Project.wake_at)))


def begin_round(database: Database, project_id: int) -> Project | None:
    """None if no round is due. The round counts as failed until it says otherwise: it may crash."""
    with database.transaction() as session:
        project = session.scalar(select(Project).where(Project.id == project_id, _is_due()))
        if project is not None:
            project.waiting_since = None
            project.retry_at = next_try(project.attempts, 1, LONGEST_RETRY_PAUSE)
            project.attempts += 1
        return project


def note_waiting(database: Database, project_ids: Collection[int]) -> None:
    newly = and_(Project.id.in_(project_ids), Project.waiting_since.is_(None), _is_due())
    with database.transaction() as session:
        session.execute(update(Project).where(newly).values(waiting_since=time.time()))


def beat(database: Database, problem: str | None) -> None:
    _update_heartbeat(database, at=time.time(), problem=problem)


def fall_silent(database: Database) -> None:
    _update_heartbeat(database, at=0.0)


def note_setup(database: Database) -> None:
    _update_heartbeat(database, setups=Heartbeat.setups + 1)


def note_connecting(database: Database, url: str) -> None:
    _update_heartbeat(database, connecting_as=url)


def own_addresses(database: Database) -> list[str]:
    """Those that Label Studio was given for this server, unless somebody changed them there."""
    with database.transaction() as session:
        links = session.scalars(select(Project.link).where(Project.link.is_not(None)))
        urls = [link.backend_url for link in links if link and not link.moved]
        return [*urls, *filter(None, session.scalars(select(Heartbeat.connecting_as)))]


def scrub(database: Database, only_if_owed: bool = False) -> bool:
    """Returns whether the files are free of deleted rows. If not, the server tries again."""
    with database.transaction() as session:
        if only_if_owed and not session.scalar(select(Heartbeat.needs_scrub)):
            return True
    _update_heartbeat(database, needs_scrub=True)
    if is_done := database.scrub():
        _update_heartbeat(database, needs_scrub=False)
    return is_done


def count_setups(database: Database) -> int:
    with database.transaction() as session:
        return session.scalar(select(Heartbeat.setups)) or 0


def form_secret(database: Database) -> str:
    """The same for every server on this database."""
    _update_heartbeat(
        database, form_secret=func.coalesce(Heartbeat.form_secret, secrets.token_urlsafe())
    )
    with database.transaction() as session:
        return str(session.scalar(select(Heartbeat.form_secret)))


def live_heartbeat(database: Database) -> Heartbeat | None:
    with database.transaction() as session:
        recent = Heartbeat.at > time.time() - SILENT_AFTER_SECONDS
        return session.scalar(select(Heartbeat).where(recent))


def _update_heartbeat(database: Database, **columns: object) -> None:
    with database.transaction() as session:
        session.execute(database.insert_if_absent(Heartbeat), {"id": 1, "at": 0.0, "setups": 0})
        session.execute(update(Heartbeat).values(**columns))


def _is_due(now: float | ColumnElement[float] | None = None) -> ColumnElement[bool]:
    now = time.time() if now is None else now
    is_asked = and_(
        or_(Project.link.is_not(None), Project.adopt),
        or_(Project.wanted > Project.done, Project.wake_at <= now),
    )
    return and_(or_(is_asked, Project.sweep_at <= now), Project.retry_at <= now)


_NOW: ColumnElement[float] = bindparam("now")
_ANYTHING_DUE = select(
    or_(
        exists().where(_is_due(_NOW)),
        exists().where(Chore.wanted > Chore.done, Chore.not_before <= _NOW),
    )
)
