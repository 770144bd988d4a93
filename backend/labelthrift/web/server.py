"""Listen on an address, and refuse to face a network without a password."""

import logging
import signal
import socket
import sys
from ipaddress import ip_address

import uvicorn

from labelthrift.core.errors import LabelthriftError
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.web.app import create_app

log = logging.getLogger(__name__)
REQUEST_GRACE_SECONDS = 2


def run_server(settings: Settings, host: str, port: int) -> None:
    """Serve on this address until a signal ends it."""
    with _listen(host, port, has_password=settings.basic_auth is not None) as listener:
        database = Database.migrated(settings, pooled=True)
        config = uvicorn.Config(
            create_app(settings, database),
            log_level="warning",
            timeout_graceful_shutdown=REQUEST_GRACE_SECONDS,
        )
        log.info("Listening on %s port %d, with the database %s", host, port, database.name)
        log.info("The dashboard is at /dashboard/ on that address.")
        if settings.redis_url:
            log.info("Rounds go to Redis. Run `labelthrift worker` to carry them out.")
        # uvicorn raises the signal again once it has stopped, which would count as a crash.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int, has_password: bool) -> socket.socket:
    """Open the socket, unless other machines could reach it without a password."""
    try:
        candidates = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(candidates)  # IPv4 first, where a name has both
        if not has_password and not ip_address(address[0]).is_loopback:
            raise LabelthriftError(
                f"Other machines could reach {host}, so it needs a password. Set BASIC_AUTH_USER "
                "and BASIC_AUTH_PASS, or leave --host out."
            )
        listener = socket.create_server(address, family=family)
        # asyncio does not do this for such a socket, and answers would then wait for 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener
    except (OSError, UnicodeError) as error:
        raise LabelthriftError(
            f"Cannot listen on {host} port {port} ({error}). Choose another --host or --port."
        ) from None
