"""The members of the token's organisation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labelthrift.labelstudio.api.client import Studio


@dataclass(frozen=True)
class Member:
    id: int
    name: str
    email: str
    active: bool  # False once they have been removed from the organisation
    # When they last did anything but read. It is no change of the team, so no fingerprint has it.
    seen_at: float = field(default=0.0, repr=False)


def members(studio: Studio) -> dict[int, Member]:
    """Read the organisation's members, by id. One without a name goes by their email."""
    return {
        user.id: Member(
            user.id,
            f"{user.first_name or ''} {user.last_name or ''}".strip() or user.email or "",
            user.email or "",
            active=user.active_organization is not None,
            seen_at=user.last_activity.timestamp() if user.last_activity else 0.0,
        )
        for user in studio.sdk.users.list()
    }


def sightings(studio: Studio, known: Mapping[int, Member]) -> dict[int, float]:
    """When each person was last seen in Label Studio.

    The owner of an access token is left out, because our own calls pass for theirs.
    """
    is_access_token = studio.sdk.get_auth_headers()["Authorization"].startswith("Bearer ")
    token_owner = studio.sdk.users.whoami().id if is_access_token else None
    return {person: member.seen_at for person, member in known.items() if person != token_owner}
