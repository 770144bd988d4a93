"""Who may use the server: the password, and forms that another site cannot submit."""

from ipaddress import ip_address
from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, Form, HTTPException, Request, params, status
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from labelthrift.service.settings import Settings

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def password_check(settings: Settings) -> list[params.Depends]:
    expected = settings.basic_auth

    def check(given: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> None:
        offered = f"{given.username}:{given.password}".encode()
        if not compare_digest(offered, ":".join(expected or ()).encode()):
            raise HTTPException(
                status.HTTP_401_UNAUTHORIZED,
                "Wrong user or password. Use this server's BASIC_AUTH_USER and BASIC_AUTH_PASS.",
                {"WWW-Authenticate": "Basic"},
            )

    return [Depends(check)] if expected else []


def dashboard_check(settings: Settings) -> list[params.Depends]:
    return password_check(settings) or [Depends(_addressed_as_loopback)]


def form_check(secret: str) -> params.Depends:
    def check(token: Annotated[str, Form()] = "") -> None:
        if not compare_digest(token.encode(), secret.encode()):
            raise HTTPException(
                status.HTTP_403_FORBIDDEN,
                "This form did not come from the dashboard. Reload the page and try again.",
            )

    return params.Depends(check)


def _addressed_as_loopback(request: Request) -> None:
    """Refuse other host names. A site could point its own at 127.0.0.1, and read our pages."""
    name = request.url.hostname or ""
    try:
        local = ip_address(name).is_loopback
    except ValueError:
        local = name == "localhost"
    if not local:
        raise HTTPException(
            status.HTTP_403_FORBIDDEN,
            "Without a password the dashboard answers only as localhost. Open it there, or set "
            "BASIC_AUTH_USER and BASIC_AUTH_PASS.",
        )
