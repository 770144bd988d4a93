"""Which slow jobs are due. Requests are counted, so one that comes during a job is kept."""

import time

from sqlalchemy import ColumnElement, and_, select, update

from labelthrift.service.store.database import Database, JobKind
from labelthrift.service.store.schedule import next_try
from labelthrift.service.store.tables import Chore, Project

FIRST_RETRY_PAUSE, LONGEST_RETRY_PAUSE = 5, 600


def request(database: Database, project_id: int, lane: JobKind, at_once: bool = False) -> None:
    with database.transaction() as session:
        key = {"project_id": project_id, "lane": lane.value}
        session.execute(database.insert_if_absent(Chore), key)
        session.execute(update(Chore).where(_of(project_id, lane)).values(wanted=Chore.wanted + 1))
        if at_once:
            session.execute(
                update(Chore).where(_of(project_id, lane)).values(attempts=0, not_before=0)
            )


def request_again(database: Database, project_id: int) -> None:
    """Every kind that the project has had."""
    with database.transaction() as session:
        session.execute(
            update(Chore).filter_by(project_id=project_id).values(wanted=Chore.wanted + 1)
        )


def due(database: Database, lane: JobKind) -> list[int]:
    """The project that has waited longest comes first."""
    query = select(Chore.project_id).where(Chore.lane == lane.value, _is_due())
    with database.transaction() as session:
        return list(session.scalars(query.order_by(Chore.not_before)))


def begin(database: Database, project_id: int, lane: JobKind) -> Chore | None:
    """None if none is due. It counts as failed until it says otherwise, since it may crash."""
    with database.transaction() as session:
        chore = session.scalar(select(Chore).where(_of(project_id, lane), _is_due()))
        if chore is not None:
            chore.not_before = next_try(chore.attempts, FIRST_RETRY_PAUSE, LONGEST_RETRY_PAUSE)
            chore.attempts += 1
        return chore


def carry_on(database: Database, begun: Chore, rest: float) -> None:
    """The job is going well and has more to do, so it is due again, also for other workers."""
    _succeed(database, begun, rest)


def finish(database: Database, begun: Chore, rest: float) -> None:
    _succeed(database, begun, rest, done=begun.wanted)


def find(database: Database, project_id: int, lane: JobKind) -> Chore | None:
    with database.transaction() as session:
        return session.get(Chore, (project_id, lane.value))


def _succeed(database: Database, begun: Chore, rest: float, **more: int) -> None:
    columns = {"attempts": 0, "not_before": time.time() + rest, **more}
    with database.transaction() as session:
        session.execute(update(Chore).where(_of(begun.project_id, begun.lane)).values(**columns))


def _of(project_id: int, lane: str) -> ColumnElement[bool]:
    return and_(Chore.project_id == project_id, Chore.lane == str(lane))


def _is_due() -> ColumnElement[bool]:
    return and_(
        Chore.wanted > Chore.done,
        Chore.not_before <= time.time(),
        Chore.project_id.in_(select(Project.id).where(Project.created_at.is_not(None))),
    )
