"""The members of the token's organisation."""

from dataclasses import dataclass

from labelthrift.labelstudio.api.client import Studio


@dataclass(frozen=True)
class Member:
    id: int
    name: str
    email: str
    active: bool  # False once they have been removed from the organisation


def members(studio: Studio) -> dict[int, Member]:
    return {
        user.id: Member(
            user.id,
            f"{user.first_name or ''} {user.last_name or ''}".strip() or user.email or "",
            user.email or "",
            active=user.active_organization is not None,
        )
        for user in studio.sdk.users.list()
    }
