"""The links that all projects share. Each returns what it found, or raises the fix."""

import re
import time

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.machine import full_disk
from labelthrift.findings import say
from labelthrift.jobs import runners
from labelthrift.labelstudio.api import identity
from labelthrift.labelstudio.api.client import NEW_TOKEN_ADVICE, open_studio
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.server import live_heartbeat

# These are the oldest and the newest release of Label Studio that the tests have passed on.
OLDEST_RELEASE = (1, 20)
NEWEST_TESTED = (1, 23)


def database(settings: Settings) -> str:
    """Check that the database opens and is whole, and that the disk has room."""
    opened = Database.migrated(settings)
    opened.check_integrity()
    if problem := full_disk(settings.model_dir):
        raise LabelthriftError(problem)
    return f"{opened.name} opens, is whole, and is up to date."


def server(settings: Settings) -> str:
    """Check that a server is alive to start rounds."""
    if live_heartbeat(Database(settings)) is None:
        raise LabelthriftError(say("no-server"))
    return "A server is starting rounds."


def redis(settings: Settings) -> str:
    """Check that Redis answers, if it is used."""
    if settings.redis_url is None:
        return "REDIS_URL is not set, so Redis is not used."
    runners.check_redis(settings)
    return "Redis answers."


def worker(settings: Settings) -> str:
    """Check that something is there to carry rounds out."""
    runner = runners.make_runner(settings, Database(settings))
    # After a flush of Redis, a worker takes a moment to show itself again.
    deadline = time.monotonic() + runners.WORKER_SHOWS_EVERY + 1
    while (problem := runner.problem()) and time.monotonic() < deadline:
        time.sleep(0.2)
    runner.stop()
    # The server may have a REDIS_URL that this command was not given.
    if settings.redis_url is None and (heartbeat := live_heartbeat(Database(settings))):
        problem = heartbeat.problem
    if problem:
        raise LabelthriftError(problem)
    return "A worker is alive." if settings.redis_url else "Rounds need no worker without Redis."


def label_studio(settings: Settings) -> str:
    """Check that Label Studio answers, and is recent enough."""
    return judge_release(*identity.release(settings.studio_url))


def judge_release(release: str, edition: str) -> str:
    """Refuse a release that is too old, and say if it is one that was never tested."""
    number = tuple(map(int, re.findall(r"\d+", release)[:2]))
    if number < OLDEST_RELEASE:
        raise LabelthriftError(
            f"Label Studio {release} is too old. Upgrade it to "
            f"{'.'.join(map(str, OLDEST_RELEASE))} or later."
        )
    finding = f"Label Studio {edition} {release} answers."
    untested = number > NEWEST_TESTED or edition != "Community"
    return f"{finding} labelthrift has not been tested with it." if untested else finding


def token(settings: Settings) -> str:
    """Check that the token is of a lasting kind, and that Label Studio accepts it."""
    kind = identity.token_kind(settings.studio_token)
    if kind == identity.SHORT_LIVED:
        raise LabelthriftError(
            "The token is a short-lived access token, which Label Studio refuses after minutes. "
            f"{NEW_TOKEN_ADVICE}"
        )
    with open_studio(settings) as studio:
        return f"Label Studio accepts the {kind} of {identity.owner(studio)}."
