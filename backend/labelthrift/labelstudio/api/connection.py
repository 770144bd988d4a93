"""HTTP to Label Studio, which may be behind a proxy that asks us to slow down."""

import os
import time
from collections.abc import Generator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from ssl import SSLContext

import httpx

from labelthrift.core.errors import LabelthriftError

TIMEOUT = httpx.Timeout(300, connect=5)
# A request that is refused for now is sent again this often.
MOST_RETRIES = 5
# A round sits out a pause of up to this many seconds. For a longer one it ends, and is retried.
LONGEST_PAUSE = 30
# A proxy that asks for a longer pause than this is tried again after this one.
LONGEST_RETRY_AFTER = 3600


class AskedToWaitError(LabelthriftError):
    def __init__(self, status: int, seconds: float) -> None:
        super().__init__(
            f"Label Studio, or a proxy in front of it, answers {status} and has us wait "
            f"{seconds:.0f} s. If this goes on, check that it is running, and raise any rate "
            "limit for labelthrift's address."
        )
        self.seconds = seconds


class GatewayError(httpx.HTTPError):
    """A proxy could not get an answer to this request."""


class Patient(httpx.Auth):
    """Sends a request again that was refused for now. That is safe, since it had no effect."""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        response = yield request
        for attempt in range(MOST_RETRIES + 1):
            if (pause := _pause_asked(response, usual=2.0**attempt / 2)) is None:
                break
            if pause > LONGEST_PAUSE or attempt == MOST_RETRIES:
                raise AskedToWaitError(response.status_code, pause)
            time.sleep(pause)
            response = yield request
        if self.renewed(request, response):
            yield from Patient().auth_flow(request)
        elif response.status_code > HTTPStatus.NOT_IMPLEMENTED:
            # Raise for a proxy's error page, which the SDK would try to read as JSON.
            raise GatewayError(f"a proxy says {response.status_code}")

    def renewed(self, request: httpx.Request, response: httpx.Response) -> bool:
        """Whether the request has been given a new token, and is worth sending again."""
        return False


def open_http(url: str) -> httpx.Client:
    # On a reused connection, `label-studio start` answers 40 ms later (Nagle's algorithm). Only
    # TLS makes a new one cost more than that.
    limits = httpx.Limits(max_keepalive_connections=int(url.startswith("https:")))
    try:
        trusted = _authorities(os.environ.get("SSL_CERT_FILE"))
        return httpx.Client(timeout=TIMEOUT, limits=limits, auth=Patient(), verify=trusted)
    except OSError as error:
        raise LabelthriftError(
            f"The certificates cannot be loaded ({error}). Set SSL_CERT_FILE to a PEM file, or "
            "unset it."
        ) from None


@cache
def _authorities(_cert_file: str | None) -> SSLContext:
    """Loading them takes 30 ms, so it is done once for each file that httpx is told to read."""
    return httpx.create_ssl_context()


def _pause_asked(response: httpx.Response, usual: float) -> float | None:
    asked = response.headers.get("retry-after", "").strip()
    # Unless it is told otherwise, nginx answers 503 past a rate limit.
    if response.status_code not in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        return None
    with suppress(ValueError, KeyError):
        if asked.isdecimal():
            return min(int(asked), LONGEST_RETRY_AFTER)
        # A date is by the clock of whoever sent it.
        wait = parsedate_to_datetime(asked) - parsedate_to_datetime(response.headers["date"])
        return min(max(wait.total_seconds(), 0), LONGEST_RETRY_AFTER)
    return usual
