"""What the servers on a database share: their heartbeat, their names and a secret."""

import secrets
import time

from sqlalchemy import func, select, update

from labelthrift.store.database import Database
from labelthrift.store.tables import Heartbeat, Project

HEARTBEAT_SECONDS = 3
# With an older heartbeat than this, no server is running.
SILENT_AFTER_SECONDS = 20


def beat(database: Database, problem: str | None) -> None:
    """Note that a server is alive, with the `problem` that holds its jobs up, if any."""
    _update_heartbeat(database, at=time.time(), problem=problem)


def fall_silent(database: Database) -> None:
    """Note at once that the server has stopped, so that nobody waits for its next heartbeat."""
    _update_heartbeat(database, at=0.0)


def note_setup(database: Database) -> None:
    """Count a call of /setup, by which `connect` knows that Label Studio has reached us."""
    _update_heartbeat(database, setups=Heartbeat.setups + 1)


def note_connecting(database: Database, url: str) -> None:
    """Note the address that `connect` is about to give Label Studio for this server."""
    _update_heartbeat(database, connecting_as=url)


def own_addresses(database: Database) -> list[str]:
    """The addresses that `connect` has given Label Studio for this server."""
    links = database.values(select(Project.link))
    urls = [link.backend_url for link in links if link and not link.moved]
    return [*urls, *filter(None, database.values(select(Heartbeat.connecting_as)))]


def scrub(database: Database) -> bool:
    """Free the files of deleted rows, and say whether that worked. If not, the server retries."""
    _update_heartbeat(database, needs_scrub=True)
    is_done = database.scrub()
    _update_heartbeat(database, needs_scrub=not is_done)
    return is_done


def finish_scrub(database: Database) -> bool:
    """Scrub again if the last try failed, and say whether the files are now free."""
    return not database.value(select(Heartbeat.needs_scrub)) or scrub(database)


def count_setups(database: Database) -> int:
    return database.value(select(Heartbeat.setups)) or 0


def form_secret(database: Database) -> str:
    """The secret in the dashboard's forms, which is the same for every server on this database."""
    _update_heartbeat(
        database, form_secret=func.coalesce(Heartbeat.form_secret, secrets.token_urlsafe())
    )
    return str(database.value(select(Heartbeat.form_secret)))


def live_heartbeat(database: Database) -> Heartbeat | None:
    """Load the heartbeat, or give None if no server has shown itself lately."""
    recent = Heartbeat.at > time.time() - SILENT_AFTER_SECONDS
    return database.value(select(Heartbeat).where(recent)) or None


def _update_heartbeat(database: Database, **columns: object) -> None:
    """Set these columns of the one heartbeat row, which is created if it is missing."""
    new = database.insert_if_absent(Heartbeat).values(id=1, at=0.0, setups=0)
    database.write(new, update(Heartbeat).values(columns))
