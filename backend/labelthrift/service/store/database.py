"""Open the database, bring it up to date, and lock one project at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Insert, NullPool, create_engine, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import sessionmaker

from labelthrift.core.errors import LabelthriftError
from labelthrift.service.settings import Settings
from labelthrift.service.store.tables import Base

SQLITE_BUSY_SECONDS = 60
# A PostgreSQL advisory lock has two keys: this plus the lane's place, and a project id.
LOCK_NAMESPACE = 0x4C544852
MIGRATION_LOCK = 0
LOCK_POLL_SECONDS = 0.05
# Open more connections when all are busy, and check each before use in case of a restart.
POOL = {"pool_size": 2, "max_overflow": -1, "pool_pre_ping": True, "pool_recycle": 60}


class Lane(StrEnum):
    """A kind of chore. A project runs at most one of each at a time. Add new ones at the end."""

    ROUND = "round"
    MEASURE = "measure"
    REFIT = "refit"
    ENCODE = "encode"  # the exception: any number of workers share it


class Database:
    def __init__(self, settings: Settings, pooled: bool = False) -> None:
        """Only a process that never forks may be `pooled`, or its children share connections."""
        default = f"sqlite:///{settings.model_dir.resolve() / 'labelthrift.sqlite3'}"
        given = settings.database_url.get_secret_value() if settings.database_url else default
        try:
            url = make_url(given)
            if url.drivername in ("postgres", "postgresql"):
                url = url.set(drivername="postgresql+psycopg")
            if url.get_backend_name() not in ("sqlite", "postgresql") or not url.database:
                raise ArgumentError
            self._file = Path(url.database) if url.get_backend_name() == "sqlite" else None
            self.engine = create_engine(
                url,
                **POOL if pooled else {"poolclass": NullPool},
                hide_parameters=True,
                connect_args={"timeout": SQLITE_BUSY_SECONDS} if self._file else {},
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
        self.name = url.render_as_string(hide_password=True)
        self.transaction = sessionmaker(self.engine, expire_on_commit=False).begin

    @classmethod
    def migrated(cls, settings: Settings, pooled: bool = False) -> "Database":
        # Imported here because rounds, which never migrate, should not pay for it.
        from alembic import command, config, util

        database = cls(settings, pooled)
        try:
            if database._file:
                database._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with database.lock(MIGRATION_LOCK, wait=None), database.engine.begin() as connection:
                if database._file:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", f"{__package__}:migrations")
                command.upgrade(alembic, "head")
        except (OSError, DBAPIError) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise LabelthriftError(
                f"The database {database.name} cannot be opened ({cause}). Check MODEL_DIR and "
                "DATABASE_URL."
            ) from None
        except util.CommandError:
            raise LabelthriftError(
                f"The database {database.name} is from a newer labelthrift. Upgrade this one."
            ) from None
        return database

    @contextmanager
    def lock(self, project_id: int, wait: float | None, lane: Lane = Lane.ROUND) -> Iterator[bool]:
        """Yields whether the lock was had in time. It ends with its process, so it never sticks."""
        if self._file is None:
            yield from self._advisory_lock(project_id, wait, lane)
            return
        kind = "" if lane is Lane.ROUND else f".{lane}"
        lock = FileLock(f"{self._file}.{project_id}{kind}.lock")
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
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def insert_if_absent(self, table: type[Base]) -> Insert:
        dialect = sqlite if self._file else postgresql
        statement: Insert = dialect.insert(table).on_conflict_do_nothing()
        return statement

    def is_locked(self, project_id: int, lane: Lane = Lane.ROUND) -> bool:
        with self.lock(project_id, 0, lane) as acquired:
            return not acquired

    def _advisory_lock(self, project_id: int, wait: float | None, lane: Lane) -> Iterator[bool]:
        started = time.monotonic()
        namespace = LOCK_NAMESPACE + list(Lane).index(lane)
        attempt = select(func.pg_try_advisory_lock(namespace, project_id))
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            while not (acquired := bool(connection.scalar(attempt))):
                if wait is not None and time.monotonic() - started >= wait:
                    break
                time.sleep(LOCK_POLL_SECONDS)
            try:
                yield acquired
            finally:
                connection.execute(select(func.pg_advisory_unlock_all()))
