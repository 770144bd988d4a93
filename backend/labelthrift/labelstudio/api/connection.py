"""HTTP to Label Studio, which may be behind a proxy that asks us to slow down."""

import time
from collections.abc import Callable, Generator
from functools import cache
from http import HTTPStatus
from itertools import count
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


class Patient(httpx.Auth):
    """Sends a request again that was refused for now. That is safe, since it had no effect."""

    def __init__(self, renewed_headers: Callable[[], dict[str, str]] = dict) -> None:
        self._renewed_headers = renewed_headers

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        """Send the request, sitting out any pauses and renewing a refused access token once.

        It raises `AskedToWaitError` once a pause is too long, or the retries are used up.
        """
        # The SDK renews an access token by our clock, which may not be the server's.
        may_renew = request.headers.get("authorization", "").startswith("Bearer ")
        for attempt in count():
            response = yield request
            status = response.status_code
            if status == HTTPStatus.UNAUTHORIZED and may_renew:
                request.headers.update(self._renewed_headers())
                may_renew = False
            elif status in PAUSE_ASKED:
                asked = response.headers.get("retry-after", "")
                pause = int(asked) if asked.isdecimal() else 2**attempt / 2
                if pause > LONGEST_PAUSE or attempt >= MOST_RETRIES:
                    raise AskedToWaitError(status, min(pause, LONGEST_RETRY_AFTER))
                time.sleep(pause)
            elif status > HTTPStatus.NOT_IMPLEMENTED:
                # Raise for a proxy's error page, which the SDK would try to read as JSON.
                raise httpx.ProxyError(f"a proxy says {status}")
            else:
                return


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
