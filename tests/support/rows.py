"""Put a project's rows into a state that would take long to reach."""

from sqlalchemy import update

from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.tables import Project


def set_columns(store, **columns):
    with store.database.transaction() as session:
        session.execute(update(Project).filter_by(id=store.id).values(**columns))


def job_of(store, kind=JobKind.ROUND):
    return jobs.of_project(store.database, store.id)[kind]


def set_job(store, kind=JobKind.ROUND, **columns):
    jobs.set_columns(store.database, store.id, kind, **columns)
