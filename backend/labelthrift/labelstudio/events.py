"""Which project a webhook is about. Nothing else in its body is used."""


def project_of(event: object) -> int | None:
    """The id of the project that a webhook's body names, or None if it names no valid one."""
    match event:
        case {"project": {"id": int(project_id)}} if 0 < project_id < 2**31:
            return project_id
    return None
