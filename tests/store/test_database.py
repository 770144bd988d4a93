"""On SQLite and on a real PostgreSQL."""

import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from labelthrift.core.errors import LabelthriftError
from labelthrift.managing.purge import purge
from labelthrift.settings import Settings
from labelthrift.store import jobs, server
from labelthrift.store.database import FORMAT, VERSION_TABLE, Database, JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Link
from labelthrift.store.tables import Base, StoredTask
from tests.support.postgres import running_postgres


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)]
)
def database(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    if request.param == "sqlite":
        yield Database.migrated(Settings(model_dir=folder, database_url=None))
    else:
        with running_postgres() as url:
            yield Database.migrated(Settings(model_dir=folder, database_url=url))


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(database):
    with database.engine.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "labelthrift_version"}
        )
        assert compare_metadata(context, Base.metadata) == []


def test_a_lock_keeps_others_out_of_one_project_only(database):
    with database.lock(1, wait=0) as acquired:
        assert acquired
        assert database.is_locked(1)
        assert not database.is_locked(2)
    assert not database.is_locked(1)


def test_an_event_during_a_round_causes_one_more(database):
    store = ProjectStore(database, 5)
    store.ensure()
    jobs.wake(database, [5])
    assert jobs.due(database) == []  # it is not connected

    store.link(Link(1, "http://backend.invalid"), "", "")
    for events_during_the_round in (3, 0):
        begun = jobs.begin(database, 5, JobKind.ROUND)
        for _ in range(events_during_the_round):
            jobs.wake(database, [5])
        jobs.finish(database, begun)
    assert jobs.begin(database, 5, JobKind.ROUND) is None


def test_the_format_is_that_of_the_latest_migration(database):
    with database.engine.connect() as connection:
        assert connection.exec_driver_sql(f"SELECT * FROM {VERSION_TABLE}").scalar() == FORMAT


def test_a_purge_leaves_no_text_even_in_the_planners_statistics(database, tmp_path):
    with database.transaction() as session:
        session.add_all(
            StoredTask(project_id=9, id=task, text_hash=task, given=[], text=f"Zyxquorblat {task}")
            for task in range(50)
        )
    with database.engine.begin() as connection:
        connection.exec_driver_sql("ANALYZE")
    assert purge(Settings(model_dir=tmp_path), ProjectStore(database, 9)) == []
    statistics = "pg_stats" if database.engine.name == "postgresql" else "sqlite_stat1"
    with database.engine.connect() as connection:
        for table in ("tasks", statistics):
            rows = connection.exec_driver_sql(f"SELECT * FROM {table}").all()
            assert "Zyxquorblat" not in str(rows)


def test_a_purge_that_a_reader_holds_up_is_finished_later(tmp_path):
    settings = Settings(model_dir=tmp_path, database_url=None)
    database = Database.migrated(settings, pooled=True)
    with database.transaction() as session:
        session.add(StoredTask(project_id=9, id=1, text_hash=1, given=[], text="Zyxquorblat"))

    def is_on_disk():
        return any(b"Zyxquorblat" in each.read_bytes() for each in tmp_path.glob("*.sqlite3*"))

    with database.engine.connect() as reader:
        reader.exec_driver_sql("BEGIN")
        reader.exec_driver_sql("SELECT * FROM tasks").all()
        assert "still in its files" in purge(settings, ProjectStore(database, 9))[0]
    assert is_on_disk()
    assert server.finish_scrub(database)
    assert not is_on_disk()


def test_a_database_from_a_later_release_is_refused(tmp_path):
    settings = Settings(model_dir=tmp_path, database_url=None)
    Database.migrated(settings)
    with sqlite3.connect(tmp_path / "labelthrift.sqlite3") as connection:
        connection.execute("UPDATE labelthrift_version SET version_num = '9999'")
    with pytest.raises(LabelthriftError, match="newer labelthrift"):
        Database.migrated(settings)
