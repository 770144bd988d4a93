"""Which Label Studio answers, and what kind of token we hold."""

from enum import StrEnum

import jwt

from labelthrift.labelstudio.api.client import Studio, explaining_failures, not_label_studio
from labelthrift.labelstudio.api.connection import open_http


class TokenKind(StrEnum):
    LEGACY = "legacy token"
    PERSONAL = "personal access token"
    SHORT_LIVED = "short-lived token"


def release(url: str) -> tuple[str, str]:
    """With the edition. It needs no token."""
    with explaining_failures(url), open_http(url) as http:
        match http.get(f"{url}/api/version/").json():
            case {"release": str(number)} as about:
                return number, str(about.get("edition", "Community"))
    raise not_label_studio(url)


def token_kind(token: str) -> TokenKind:
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
    except jwt.InvalidTokenError:
        return TokenKind.LEGACY
    return TokenKind.PERSONAL if claims.get("token_type") == "refresh" else TokenKind.SHORT_LIVED


def owner(studio: Studio) -> str:
    return str(studio.request("GET", "/api/current-user/whoami")["email"])
