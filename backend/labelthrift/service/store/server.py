"""What the servers on a database share: their heartbeat, their names and a secret."""

import secrets
import time

from sqlalchemy import func, select, update

from labelthrift.service.store.database import Database
from labelthrift.service.store.tables import Heartbeat, Project

HEARTBEAT_SECONDS = 3
# With an older heartbeat than this, no server is running.
SILENT_AFTER_SECONDS = 20


def beat(database: Database, problem: str | None) -> None:
    _update_heartbeat(database, at=time.time(), problem=problem)


def fall_silent(database: Database) -> None:
    _update_heartbeat(database, at=0.0)


def note_setup(database: Database) -> None:
    _update_heartbeat(database, setups=Heartbeat.setups + 1)


def note_connecting(database: Database, url: str) -> None:
    _update_heartbeat(database, connecting_as=url)


def own_addresses(database: Database) -> list[str]:
    """The addresses that `connect` has given Label Studio for this server."""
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
