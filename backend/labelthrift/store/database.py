"""Open the database, bring it up to date, and lock one project at a time."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import (
    Connection,
    ExceptionContext,
    Executable,
    Insert,
    NullPool,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DatabaseError, DBAPIError, InternalError, OperationalError
from sqlalchemy.orm import sessionmaker

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.machine import full_disk
from labelthrift.settings import Settings
from labelthrift.store.tables import Base

FORMAT = "0017"  # that of the latest migration
VERSION_TABLE = "labelthrift_version"
SQLITE_BUSY_SECONDS = 60
CHECKPOINT_MILLISECONDS = 3000
OLDEST_SQLITE = 3, 35
DAMAGE_SIGNS = "malformed", "not a database", "invalid page", "no such table"
# A PostgreSQL advisory lock has two keys: this plus the kind's place, and a project id.
LOCK_NAMESPACE = 0x4C544852
MIGRATION_LOCK = 0
LOCK_POLL_SECONDS = 0.05
# Open more connections when all are busy, and check each before use in case of a restart.
POOL = {"pool_size": 2, "max_overflow": -1, "pool_pre_ping": True, "pool_recycle": 60}


class JobKind(StrEnum):
    """A kind of job. A project runs at most one of each at a time. Add new ones at the end."""

    ROUND = "round"
    MEASURE = "measure"
    REFIT = "refit"
    ENCODE = "encode"  # the exception: any number of workers share it
    FINISH = "finish"
    SPLIT = "split"
    LLM = "llm"


class Database:
    def __init__(self, settings: Settings, pooled: bool = False) -> None:
        """Make the engine.

        Only a process that never forks may be `pooled`, or its children share connections.
        """
        default = f"sqlite:///{settings.model_dir.resolve() / 'labelthrift.sqlite3'}"
        given = settings.database_url.get_secret_value() if settings.database_url else default
        try:
            url = make_url(given)
            if url.drivername in ("postgres", "postgresql"):
                url = url.set(drivername="postgresql+psycopg")
            if url.get_backend_name() not in ("sqlite", "postgresql") or not url.database:
                raise ArgumentError
            self._file = Path(url.database) if url.get_backend_name() == "sqlite" else None
            # Prepared statements are off, because a pooler may send each to another connection.
            self.engine = create_engine(
                url,
                **POOL if pooled else {"poolclass": NullPool},
                hide_parameters=True,
                connect_args={"timeout": SQLITE_BUSY_SECONDS}
                if self._file
                else {"prepare_threshold": None},
            )
        except (ArgumentError, ValueError):
            raise LabelthriftError(
                "DATABASE_URL is not understood. Write it as postgresql://USER:PASSWORD@HOST/NAME "
                "or sqlite:///PATH, or leave it unset."
            ) from None
        except ImportError:
            raise LabelthriftError(
                "The PostgreSQL driver is missing. Install labelthrift with the extra `postgres`."
            ) from None
        # The query may hold a password too, under any of several names.
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self.folder = settings.model_dir
        event.listen(self.engine, "handle_error", self._explain)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin

    @classmethod
    def migrated(cls, settings: Settings, pooled: bool = False) -> "Database":
        """Open the database, creating it or bringing its tables up to date if need be."""
        database = cls(settings, pooled)
        if database._file and sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise LabelthriftError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and labelthrift needs 3.35. Use "
                "a Python from uv or conda-forge, or set DATABASE_URL to a PostgreSQL."
            )
        try:
            if database._file:
                database._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with database.lock(MIGRATION_LOCK, wait=None), database.engine.begin() as connection:
                if database._file:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                database._migrate(connection)
        except (OSError, DBAPIError) as error:
            raise database._failure(getattr(error, "orig", error)) from None
        return database

    def _migrate(self, connection: Connection) -> None:
        """Run the migrations that the database lacks. One from a newer release is refused."""
        latest = text(f"SELECT version_num FROM {VERSION_TABLE}")
        if inspect(connection).has_table(VERSION_TABLE) and connection.scalar(latest) == FORMAT:
            return
        from alembic import command, config, util  # which is slow, and seldom needed

        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", f"{__package__}:migrations")
        try:
            command.upgrade(alembic, "head")
        except util.CommandError:
            raise LabelthriftError(
                f"The database {self.name} is from a newer labelthrift. Upgrade this one."
            ) from None

    def values(self, query: Executable) -> list[Any]:
        """The first column of each row that the query finds, or else each mapped object."""
        with self.transaction() as session:
            return list(session.scalars(query))

    def value(self, query: Executable) -> Any:
        """The first of `values`, or None."""
        with self.transaction() as session:
            return session.scalar(query)

    def rows(self, query: Executable) -> list[Any]:
        """The rows of a query for plain columns. It bypasses the ORM, which is slow for many."""
        with self.engine.connect() as connection:
            return list(connection.execute(query).all())

    def write(self, *statements: Executable) -> None:
        """Run these statements in one transaction."""
        with self.transaction() as session:
            for statement in statements:
                session.execute(statement)

    @contextmanager
    def lock(
        self, project_id: int, wait: float | None, kind: JobKind = JobKind.ROUND
    ) -> Iterator[bool]:
        """Hold the lock of a project's jobs of one kind, and yield whether it was had in time.

        `wait` is in seconds, and None waits for ever. The lock ends with its process, so it never
        sticks.
        """
        if self._file is None:
            yield from self._advisory_lock(project_id, wait, kind)
            return
        lock = FileLock(f"{self._file}.{project_id}.{kind}.lock")
        try:
            held = lock.acquire(-1 if wait is None else wait, poll_interval=LOCK_POLL_SECONDS)
        except Timeout:
            yield False
        else:
            with held:
                yield True

    def scrub(self) -> bool:
        """Rewrite the files, which keep deleted rows. Returns whether that could be done."""
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            if self._file is None:
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(Base.metadata.tables)}")
                return True
            connection.exec_driver_sql("VACUUM")
            # The checkpoint holds up every writer while it waits for a reader, so it waits briefly.
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {CHECKPOINT_MILLISECONDS}")
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * SQLITE_BUSY_SECONDS}")
            return not is_busy

    def insert_if_absent(self, table: type[Base]) -> Insert:
        """Make an INSERT that does nothing where the row exists already."""
        dialect = sqlite if self._file else postgresql
        return dialect.insert(table).on_conflict_do_nothing()  # type: ignore[no-any-return]

    def is_locked(self, project_id: int, kind: JobKind = JobKind.ROUND) -> bool:
        """Whether somebody holds this lock, which is found out by taking it for a moment."""
        with self.lock(project_id, wait=0, kind=kind) as acquired:
            return not acquired

    def check_integrity(self) -> None:
        """Raise if a SQLite file is damaged. PostgreSQL has no such check built in."""
        if self._file and (verdict := self.value(text("PRAGMA quick_check(1)"))) != "ok":
            raise self._failure(f"it is malformed: {verdict}")

    def _advisory_lock(self, project_id: int, wait: float | None, kind: JobKind) -> Iterator[bool]:
        """Take a lock in PostgreSQL.

        The lock belongs to a transaction, and so holds through a pooler such as PgBouncer.
        """
        started = time.monotonic()
        namespace = LOCK_NAMESPACE + list(JobKind).index(kind)
        attempt = select(func.pg_try_advisory_xact_lock(namespace, project_id))
        with self.engine.connect().execution_options(
            isolation_level="READ COMMITTED"
        ) as connection:
            while not (acquired := bool(connection.scalar(attempt))):
                connection.rollback()
                if wait is not None and time.monotonic() - started >= wait:
                    break
                time.sleep(LOCK_POLL_SECONDS)
            if acquired:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield acquired

    def _explain(self, context: ExceptionContext) -> None:
        """Raises in place of an error that is the database's own, and no mistake in a statement."""
        is_theirs = type(context.sqlalchemy_exception) in (
            OperationalError,
            DatabaseError,
            InternalError,
        )
        if is_theirs and not context.is_pre_ping:
            raise self._failure(context.original_exception) from None

    def _failure(self, cause: object) -> LabelthriftError:
        """Make the error that tells the operator why the database failed, and what to do."""
        detail = " ".join(str(cause).split())
        advice = "Check MODEL_DIR and DATABASE_URL."
        if any(sign in detail for sign in DAMAGE_SIGNS):
            advice = (
                "It is damaged. Stop labelthrift and put a backup in its place, or else move it "
                "away and connect the projects again. Annotations are safe in Label Studio."
            )
        return LabelthriftError(
            f"The database {self.name} cannot be opened or used ({detail}). "
            f"{full_disk(self.folder) or advice}"
        )
