"""A connection to Label Studio whose failures come out as advice."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from http import HTTPStatus
from json import JSONDecodeError
from typing import Any

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from labelthrift.core.errors import LabelthriftError
from labelthrift.labelstudio.api.connection import TIMEOUT, Patient, authorities
from labelthrift.settings import Settings

LONGEST_QUOTE = 400
NEW_TOKEN_ADVICE = (
    "Create a personal access token under Account & Settings, copy all of it while it is shown, "
    "set LABEL_STUDIO_API_KEY to it, and restart labelthrift's server and workers."
)


class Studio:
    def __init__(self, settings: Settings, http: httpx.Client) -> None:
        self.settings = settings
        self.url = settings.studio_url
        self.clock_ahead = 0.0  # of ours, in seconds; `backends.find_backend` measures it
        self._http = http
        self.sdk = _sdk(self.url, settings.studio_token, http)
        http.auth = Patient(partial(self.sdk.get_auth_headers, refresh=True))

    @property
    def now(self) -> float:
        """The time by Label Studio's clock, which is the one that dates annotations.

        A `Date` header would not tell it, since that may be a proxy's.
        """
        return time.time() + self.clock_ahead

    def request(
        self, method: str, path: str, body: object = None, timeout: httpx.Timeout = TIMEOUT
    ) -> Any:
        """Call one of the few routes that the SDK lacks, and return the JSON of its answer."""
        response = self._http.request(
            method, self.url + path, json=body, headers=self.sdk.get_auth_headers(), timeout=timeout
        )
        if not response.is_success:
            # Label Studio explains itself in JSON. Plain text is then known to be from elsewhere.
            is_json = response.headers.get("content-type", "").startswith("application/json")
            raise ApiError(
                status_code=response.status_code, body=response.json() if is_json else response.text
            )
        return response.json()

    def stream(self, path: str) -> AbstractContextManager[httpx.Response]:
        return self._http.stream("GET", self.url + path, headers=self.sdk.get_auth_headers())


@contextmanager
def open_studio(settings: Settings) -> Iterator[Studio]:
    with open_http(settings.studio_url) as http:
        yield Studio(settings, http)


@contextmanager
def open_http(url: str) -> Iterator[httpx.Client]:
    """A client for the Label Studio at this address, whose failures come out as advice."""
    # This remembers the latest request that failed, so that an error can name it. It has one from
    # the start, since the SDK refuses an expired token before it has sent any.
    latest = deque([httpx.Request("GET", url)], maxlen=1)

    def remember(response: httpx.Response) -> None:
        if not response.is_success:
            latest.append(response.request)

    # On a reused connection, `label-studio start` answers 40 ms later (Nagle's algorithm). Only
    # TLS makes a new one cost more than that.
    limits = httpx.Limits(max_keepalive_connections=int(url.startswith("https:")))
    # Causes are dropped ("from None") because the SDK's errors print headers and cookies.
    try:
        with httpx.Client(
            timeout=TIMEOUT,
            limits=limits,
            auth=Patient(),
            verify=authorities(os.environ.get("SSL_CERT_FILE")),
            event_hooks={"response": [remember]},
        ) as http:
            yield http
    except httpx.ReadTimeout:
        raise LabelthriftError(
            f"Label Studio at {url} takes the connection, and does not answer in time. Look at its "
            "load and its database, and restart it if it hangs."
        ) from None
    except httpx.HTTPError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise LabelthriftError(
                f"The certificate of {url} is not trusted ({error}). If it is from your own "
                "authority, set SSL_CERT_FILE to that authority's PEM file for every labelthrift "
                "process."
            ) from None
        raise LabelthriftError(
            f"Label Studio does not answer at {url} ({str(error) or type(error).__name__}). "
            "Check that it is running, and that LABEL_STUDIO_URL is its address as seen from here."
        ) from None
    except JSONDecodeError:
        raise not_label_studio(url) from None
    except ApiError as error:
        raise _explained(error, url, f"{latest[0].method} {latest[0].url.path}") from None


@contextmanager
def unless_gone() -> Iterator[None]:
    """Ignore Label Studio's 404, since somebody may already have deleted the thing."""
    try:
        yield
    except ApiError as error:
        if not is_not_found(error):
            raise


def is_not_found(error: ApiError) -> bool:
    """Whether this is Label Studio's own 404, which names its version, and not a proxy's."""
    body = error.body
    return (
        error.status_code == HTTPStatus.NOT_FOUND and isinstance(body, dict) and "version" in body
    )


def quote(error: ApiError) -> str:
    """What Label Studio says of an error, as one short line."""
    body = error.body
    if isinstance(body, dict):
        body = body.get("validation_errors") or body.get("detail") or body
    # Unwrap a single message from the lists and objects around it.
    while isinstance(body, dict | list) and len(body) == 1:
        (body,) = body.values() if isinstance(body, dict) else body
    return " ".join(str(body).split())[:LONGEST_QUOTE]


def _sdk(url: str, token: str, http: httpx.Client) -> LabelStudio:
    # No retries: the SDK would repeat a POST and leave duplicates. The round is retried instead.
    return LabelStudio(  # type: ignore[no-untyped-call]
        base_url=url, api_key=token, httpx_client=http, max_retries=0
    )


def _explained(error: ApiError, url: str, request: str) -> LabelthriftError:
    """Turn an error of the API into its likely cause, and what to do about it."""
    status = error.status_code or 0
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return LabelthriftError(
            f"Label Studio refused the token ({quote(error)}). {NEW_TOKEN_ADVICE}"
        )
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return LabelthriftError(
            f"A proxy in front of Label Studio refused {request} as too large. Raise its limit on "
            "requests, which in nginx is client_max_body_size."
        )
    foreign_page = status < HTTPStatus.INTERNAL_SERVER_ERROR and isinstance(error.body, str)
    if foreign_page or (status == HTTPStatus.NOT_FOUND and not is_not_found(error)):
        return not_label_studio(url)
    return LabelthriftError(
        f"Label Studio answered {request} with {status}: {quote(error)}. If this goes on, look "
        "for the cause in Label Studio's log."
    )


def not_label_studio(url: str) -> LabelthriftError:
    """Make the error for an address at which something else answers."""
    return LabelthriftError(
        f"What answers at {url} is not Label Studio's API. Set LABEL_STUDIO_URL to the address of "
        "Label Studio's front page, with the right scheme and without /projects or /api."
    )


def preload_sdk() -> None:
    """Import the SDK's parts now. It would do so on first use, in most of a second."""
    with httpx.Client() as http:
        sdk = _sdk("http://unused.invalid", "unused", http)
        # Reading each attribute is what imports it. No request is sent.
        _ = sdk.projects, sdk.tasks, sdk.predictions, sdk.views, sdk.ml, sdk.webhooks, sdk.users
