"""Who may use the server: the password, and forms that another site cannot submit."""

from base64 import b64encode
from ipaddress import ip_address
from secrets import compare_digest
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Form, Header, HTTPException, Request, params, status

from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.server import own_addresses

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def password_check(settings: Settings) -> list[params.Depends]:
    """The dependencies that demand the password. There are none if no password is set."""
    expected = settings.basic_auth
    # Browsers send UTF-8, and `connect` has Label Studio do the same.
    accepted = b64encode(":".join(expected or ()).encode())

    def check(authorization: Annotated[str, Header()] = "") -> None:
        scheme, _, offered = authorization.encode().partition(b" ")
        if scheme.lower() != b"basic" or not compare_digest(offered, accepted):
            raise HTTPException(
                status.HTTP_401_UNAUTHORIZED,
                "Wrong user or password. Use this server's BASIC_AUTH_USER and BASIC_AUTH_PASS.",
                {"WWW-Authenticate": 'Basic realm="labelthrift", charset="UTF-8"'},
            )

    return [Depends(check)] if expected else []


def dashboard_check(settings: Settings) -> list[params.Depends]:
    """Guard the dashboard by the password, or without one by answering only as localhost."""
    return password_check(settings) or [Depends(_addressed_as_loopback)]


def protocol_check(settings: Settings, database: Database) -> list[params.Depends]:
    """Guard Label Studio's routes by the password, or without one by the host's name.

    Label Studio may know us by another name than localhost, if our operator gave it one.
    """

    def addressed_by_own_name(request: Request) -> None:
        name = request.url.hostname or ""
        if _is_loopback(name):
            return
        own_names = (
            urlsplit(url).hostname for url in (settings.backend_url, *own_addresses(database))
        )
        if name not in own_names:
            raise HTTPException(
                status.HTTP_403_FORBIDDEN,
                "Without a password this server answers only by the names that it was given. Set "
                "BACKEND_URL to this address, or set BASIC_AUTH_USER and BASIC_AUTH_PASS.",
            )

    return password_check(settings) or [Depends(addressed_by_own_name)]


def form_check(secret: str) -> params.Depends:
    """The dependency that refuses a form without our secret, as another site's would be."""

    def check(token: Annotated[str, Form()] = "") -> None:
        if not compare_digest(token.encode(), secret.encode()):
            raise HTTPException(
                status.HTTP_403_FORBIDDEN,
                "This form did not come from the dashboard. Reload the page and try again.",
            )

    return params.Depends(check)


def _addressed_as_loopback(request: Request) -> None:
    """Refuse other host names. A site could point its own at 127.0.0.1, and read our pages."""
    if not _is_loopback(request.url.hostname or ""):
        raise HTTPException(
            status.HTTP_403_FORBIDDEN,
            "Without a password the dashboard answers only as localhost. Open it there, or set "
            "BASIC_AUTH_USER and BASIC_AUTH_PASS.",
        )


def _is_loopback(name: str) -> bool:
    """Whether a host's name or address stands for this machine."""
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
