"""Which Label Studio answers, and what kind of token we hold."""

import jwt

from labelthrift.labelstudio.api.client import Studio, not_label_studio, open_http

# This kind of token is refused after minutes.
SHORT_LIVED = "short-lived token"


def release(url: str) -> tuple[str, str]:
    """Ask Label Studio for its release number and its edition, which needs no token."""
    with open_http(url) as http:
        match http.get(f"{url}/api/version/").json():
            case {"release": str(number)} as about:
                return number, str(about.get("edition", "Community"))
    raise not_label_studio(url)


def token_kind(token: str) -> str:
    """Name the kind of token from its form alone. Only a legacy token is no JWT."""
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
    except jwt.InvalidTokenError:
        return "legacy token"
    return "personal access token" if claims.get("token_type") == "refresh" else SHORT_LIVED


def owner(studio: Studio) -> str:
    """The email address of the token's owner."""
    return str(studio.request("GET", "/api/current-user/whoami")["email"])
