"""Queries and locks that are confined to the rows of one project."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from more_itertools import chunked
from sqlalchemy import ColumnElement, Select, case, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from labelthrift.store.database import Database
from labelthrift.store.tables import Project

# Databases limit the number of parameters in a statement.
IDS_PER_STATEMENT = 5000
Condition = ColumnElement[bool]


class ProjectRows:
    """The base of the classes that read and write one project's rows."""

    def __init__(self, database: Database, project_id: int) -> None:
        self.database = database
        self.project_id = project_id
        self._update_project = update(Project).filter_by(id=project_id)

    @contextmanager
    def locked(self) -> Iterator[tuple[Session, Project]]:
        """Begin a transaction in which nobody else can change the project's row, and load that."""
        with self.database.transaction() as session:
            # This changes nothing. SQLite locks only on a write.
            session.execute(self._update_project.values(revision=Project.revision))
            yield session, session.get_one(Project, self.project_id)

    def _revise(self, session: Session) -> None:
        """Raise the project's revision.

        Call it in the transaction that makes the change, so that a crash cannot part the two.
        """
        session.execute(self._update_project.values(revision=Project.revision + 1))

    def _advance(self, session: Session, version: InstrumentedAttribute[int]) -> int:
        """Raise one of the project's versions, and return it.

        Versions follow the clock, so that a restored database does not give one out again.
        """
        now = time.time_ns() // 1000
        later = case((version < now, now), else_=version + 1)
        return session.scalar(self._update_project.values({version: later}).returning(version)) or 0

    def _select(self, *columns: Any) -> Select[Any]:
        """A query for these columns of one table, in the project's rows."""
        return select(*columns).filter_by(project_id=self.project_id)

    def _value(self, column: Any) -> Any:
        """Read one column of the project's only row in its table. None if there is no row."""
        return self.database.value(self._select(column))

    def _values(self, column: Any, *conditions: Condition) -> list[Any]:
        """List one column of the project's rows that meet these conditions."""
        return self.database.values(self._select(column).where(*conditions))

    def _count(self, table: Any, *conditions: Condition) -> int:
        """Count the project's rows of this table that meet these conditions."""
        query = select(func.count()).where(table.project_id == self.project_id, *conditions)
        return int(self.database.value(query))

    def _in_chunks(self, query: Any, column: Any, ids: Collection[int]) -> Iterator[Any]:
        """The rows of the query that have one of these ids in this column."""
        with self.database.transaction() as session:
            for chunk in in_chunks(ids):
                yield from session.execute(query.where(column.in_(chunk)))


def in_chunks(ids: Collection[int]) -> Iterator[list[int]]:
    """Split the ids, in ascending order, into lists that fit one statement each."""
    return chunked(sorted(ids), IDS_PER_STATEMENT)
