"""Text files that Label Studio itself serves: uploads and local storage."""

from urllib.parse import unquote

from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.task_data import SetAside, checked_text

# The request carries our token, so a task must not be able to name any other route.
FILE_ROUTES = ("/data/upload/", "/data/local-files/?", "/storage-data/uploaded/?")
MOST_BYTES = 4 * LONGEST_TEXT + 3


def own_path(studio: Studio, address: str) -> str | None:
    """None unless the address is one of this Label Studio's files."""
    path = address.strip().removeprefix(studio.url).removeprefix(studio.public_url)
    path = f"/data/{path}" if path.startswith("upload/") else path
    is_plain = path.isprintable() and ".." not in unquote(path.partition("?")[0]).split("/")
    return path if is_plain and path.startswith(FILE_ROUTES) else None


def read_text(studio: Studio, address: str) -> str | SetAside:
    """Decoded as the editor does it, so that offsets agree."""
    if not address.strip():
        return SetAside.NO_TEXT
    if (path := own_path(studio, address)) is None:
        return SetAside.ELSEWHERE
    with studio.stream(path) as response:
        if not response.is_success:  # for an upload that is gone, Label Studio answers 500
            return SetAside.NO_FILE
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > MOST_BYTES:
                return SetAside.TOO_LONG
    return checked_text(content.decode("utf-8-sig", "replace"))
