"""Fetch the files that tasks name: through Label Studio, or from a host that the operator lists."""

from base64 import urlsafe_b64encode
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import httpx

from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.task_data import SetAside

# The request carries our token, so a task must not be able to name any other route.
FILE_ROUTES = ("/data/upload/", "/data/local-files/?", "/storage-data/uploaded/?")
CLOUD_SCHEMES = ("s3://", "gs://", "azure-blob://")
# A page of HTML may be many times as long as the text that it shows.
MOST_BYTES = 25 * LONGEST_TEXT
TIMEOUT = httpx.Timeout(60, connect=5)


class TextFiles:
    def __init__(self, studio: Studio, project_id: int) -> None:
        self._studio = studio
        self._project_id = project_id
        self.unlisted_hosts: set[str] = set()  # those that files were on, for advice

    def read(self, address: str) -> str | SetAside:
        """Fetch the text at this address, or say why its task must be set aside.

        It is decoded as the editor does it, so that offsets agree.
        """
        if not (address := address.strip()):
            return SetAside.NO_TEXT
        if (path := self._own_path(address)) is None:
            return self._from_listed_host(address)
        with suppress(httpx.ProxyError), self._studio.stream(path) as response:
            # A storage with pre-signed URLs sends us on to its own host.
            if response.has_redirect_location and address.startswith(CLOUD_SCHEMES):
                return self._from_listed_host(response.headers["location"])
            return _content(response)
        return SetAside.NO_FILE

    def _own_path(self, address: str) -> str | None:
        """The path at which this Label Studio serves the file, or None if it does not."""
        if address.startswith(CLOUD_SCHEMES):
            encoded = urlsafe_b64encode(address.encode()).decode()
            return f"/projects/{self._project_id}/resolve/?fileuri={encoded}"
        roots = self._studio.url, self._studio.settings.studio_link
        # Under a sub-path, Label Studio puts that before the addresses of uploads.
        prefixes = (*roots, *(urlsplit(root).path for root in roots))
        path = address.removeprefix(
            next((prefix for prefix in prefixes if prefix and address.startswith(f"{prefix}/")), "")
        )
        path = f"/data/{path}" if path.startswith("upload/") else path
        is_plain = path.isprintable() and ".." not in unquote(path.partition("?")[0]).split("/")
        return path if is_plain and path.startswith(FILE_ROUTES) else None

    def _from_listed_host(self, address: str) -> str | SetAside:
        """Fetch a file from a host in STORAGE_HOSTS, without our token or any redirect."""
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL:
            return SetAside.ELSEWHERE
        host = url.netloc.decode()
        if url.scheme not in ("http", "https") or host not in self._studio.settings.listed_hosts:
            self.unlisted_hosts |= {host} - {"", urlsplit(self._studio.url).netloc}
            return SetAside.ELSEWHERE
        try:
            with httpx.stream("GET", url, timeout=TIMEOUT) as response:
                return _content(response)
        except httpx.HTTPError:
            return SetAside.NO_FILE


def _content(response: httpx.Response) -> str | SetAside:
    """Read a response as text, and stop as soon as it is too long."""
    if not response.is_success:  # for an upload that is gone, Label Studio answers 500
        return SetAside.NO_FILE
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MOST_BYTES:
            return SetAside.TOO_LONG
    return content.decode("utf-8-sig", "replace")
