"""HTTP to Label Studio, which may be behind a proxy that asks us to slow down."""

import time
from collections.abc import Callable, Generator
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
# Unless it is told otherwise, nginx answers 503 past a rate limit.
PAUSE_ASKED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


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

    def __init__(self, renewed_headers: Callable[[], dict[str, str]] = dict) -> None:
        self._renewed_headers = renewed_headers

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        """Send the request, sitting out any pauses and renewing a refused access token once."""
        response = yield from _waiting_out_pauses(request)
        # The SDK renews an access token by our clock, which may not be the server's.
        is_access_token = request.headers.get("authorization", "").startswith("Bearer ")
        if is_access_token and response.status_code == HTTPStatus.UNAUTHORIZED:
            request.headers.update(self._renewed_headers())
            response = yield from _waiting_out_pauses(request)
        if response.status_code > HTTPStatus.NOT_IMPLEMENTED:
            # Raise for a proxy's error page, which the SDK would try to read as JSON.
            raise GatewayError(f"a proxy says {response.status_code}")


def _waiting_out_pauses(
    request: httpx.Request,
) -> Generator[httpx.Request, httpx.Response, httpx.Response]:
    """Send the request again after each pause that is asked for, and return the answer.

    It raises `AskedToWaitError` once a pause is too long, or the retries are used up.
    """
    for attempt in range(MOST_RETRIES + 1):
        response = yield request
        if response.status_code not in PAUSE_ASKED:
            return response
        pause = min(_pause_asked(response, usual=2**attempt / 2), LONGEST_RETRY_AFTER)
        if pause > LONGEST_PAUSE or attempt == MOST_RETRIES:
            break
        time.sleep(pause)
    raise AskedToWaitError(response.status_code, pause)


@cache
def authorities(_cert_file: str | None) -> SSLContext:
    """Load the trusted certificates, once for each file, because that takes 30 ms.

    The argument is only the cache's key: httpx reads SSL_CERT_FILE itself.
    """
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise LabelthriftError(
            f"The certificates cannot be loaded ({error}). Set SSL_CERT_FILE to a PEM file, or "
            "unset it."
        ) from None


def _pause_asked(response: httpx.Response, usual: float) -> float:
    """The seconds that the Retry-After header asks for, or `usual` if it does not say."""
    asked = response.headers.get("retry-after", "").strip()
    with suppress(ValueError, KeyError):
        if asked.isdecimal():
            return int(asked)
        # A date is by the clock of whoever sent it.
        wait = parsedate_to_datetime(asked) - parsedate_to_datetime(response.headers["date"])
        return max(wait.total_seconds(), 0)
    return usual
