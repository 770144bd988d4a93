"""One project's row, its round state and its history."""

import time
from typing import Any

from sqlalchemy import delete, select, update

from labelthrift.core.errors import LabelthriftError
from labelthrift.service.options import ProjectOptions
from labelthrift.service.store.database import Database
from labelthrift.service.store.history import History
from labelthrift.service.store.records import Source
from labelthrift.service.store.tables import Base, Change, PastRound, Progress, Project


class ProjectStore:
    """Writes name their columns, so that a round never undoes what a command changed meanwhile."""

    def __init__(self, database: Database, project_id: int) -> None:
        self.database = database
        self.id = project_id
        self.history = History(database, project_id)

    def find(self) -> Project | None:
        with self.database.transaction() as session:
            return session.get(Project, self.id)

    def get(self) -> Project:
        project = self.find()
        if project is not None and project.created_at is None and project.error:
            raise LabelthriftError(f"Project {self.id} could not be connected. {project.error}")
        if project is None or project.created_at is None:
            raise self.not_connected()
        return project

    def not_connected(self) -> LabelthriftError:
        return LabelthriftError(
            f"Project {self.id} is not connected in the database {self.database.name}. Run "
            f"`labelthrift connect --project {self.id} --backend-url URL`, or give this command "
            "the same MODEL_DIR and DATABASE_URL as the server."
        )

    def ensure(self) -> None:
        with self.database.transaction() as session:
            for table, key in ((Project, "id"), (Progress, "project_id")):
                session.execute(self.database.insert_if_absent(table), {key: self.id})

    def erase(self) -> None:
        with self.database.transaction() as session:
            for table in Base.metadata.tables.values():
                if "project_id" in table.c:
                    session.execute(delete(table).where(table.c.project_id == self.id))
            session.execute(delete(Project).where(Project.id == self.id))

    def update(self, **columns: Any) -> None:
        with self.database.transaction() as session:
            session.execute(update(Project).where(Project.id == self.id).values(**columns))

    def update_and_wake(self, **columns: Any) -> None:
        """For a change that somebody is waiting for: any pause after failures is cut short."""
        self.update(wanted=Project.wanted + 1, retry_at=0.0, **columns)

    def set_options(self, options: ProjectOptions, source: Source, **columns: Any) -> None:
        """Starts a round, and adds to the history unless they are the latest there."""
        latest = select(Change.options).filter_by(project_id=self.id).order_by(Change.id.desc())
        with self.database.transaction() as session:
            if session.scalar(latest.limit(1)) != options:
                now = time.time()
                session.add(Change(project_id=self.id, at=now, source=source, options=options))
        self.update_and_wake(options=options, **columns)

    def note_asked_strategy(self, name: str) -> bool:
        """Whether it is news. Of two callers at once, only one is told so."""
        news = update(Project).where(Project.asked_strategy.is_distinct_from(name))
        news = news.where(Project.id == self.id).values(asked_strategy=name)
        with self.database.transaction() as session:
            return session.scalar(news.returning(Project.id)) is not None

    def offer_for_adoption(self) -> None:
        """Have a job look whether the backend was added in Label Studio. No-op if connected."""
        offer = update(Project).values(adopt=True, wanted=Project.wanted + 1, retry_at=0.0)
        with self.database.transaction() as session:
            session.execute(offer.where(Project.id == self.id, Project.link.is_(None)))

    def progress(self) -> Progress:
        with self.database.transaction() as session:
            return session.get_one(Progress, self.id)

    def update_progress(self, **columns: Any) -> None:
        with self.database.transaction() as session:
            session.execute(
                update(Progress).where(Progress.project_id == self.id).values(**columns)
            )

    def record_round(self, past: PastRound, **columns: Any) -> None:
        with self.database.transaction() as session:
            session.execute(update(Project).where(Project.id == self.id).values(**columns))
            session.add(past)


def known_projects(database: Database) -> list[Project]:
    """Those that are connected, or once were."""
    with database.transaction() as session:
        known = select(Project).where(Project.created_at.is_not(None))
        return list(session.scalars(known.order_by(Project.id)))
