"""Our entry among a project's ML backends, and the webhook that goes with it."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx
from label_studio_sdk.core.api_error import ApiError

from labelthrift.core.errors import LabelthriftError
from labelthrift.labelstudio.api.client import Studio, quote, unless_gone
from labelthrift.labelstudio.ordering import PREDICT_VERSION

log = logging.getLogger(__name__)

PREDICTION_TIMEOUT = httpx.Timeout(10)
# How Label Studio refuses an address that it cannot or may not use.
REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN)
TITLE = "labelthrift"
DESCRIPTION = "Orders the labelling queue. Deleting this model disconnects labelthrift."
LOCAL_ADDRESS_ADVICE = (
    "For a private or local address, start Label Studio with ML_BLOCK_LOCAL_IP=false and "
    "SSRF_PROTECTION_ENABLED=false."
)
DOT_ADVICE = "Its host must be localhost or have a dot. Connect again with such a --backend-url."
CONTAINER_ADVICE = (
    "If Label Studio runs in a container, localhost is that container: use the backend's name "
    "on their network, or host.docker.internal."
)


@dataclass(frozen=True)
class Backend:
    id: int
    url: str
    title: str
    added_by_connect: bool
    model_version: str
    reached: bool  # when Label Studio last tried
    refused: bool  # its /setup answered with an error

    @property
    def answers_as_ours(self) -> bool:
        return self.model_version == PREDICT_VERSION

    @property
    def is_ours(self) -> bool:
        """Whether it is labelthrift's. Its id cannot tell, as a restore gives ids out again."""
        return self.added_by_connect or self.answers_as_ours


def list_backends(studio: Studio, project_id: int) -> list[Backend]:
    """List a project's ML backends.

    This is slow, because Label Studio calls /health and /setup on each before it answers.
    """
    return list(map(_backend, studio.sdk.ml.list(project=project_id)))


def find_backend(studio: Studio, project_id: int, backend_id: int) -> Backend | None:
    """Find our backend, which usually has this id. None if it has been deleted.

    This also sets `studio.clock_ahead`. Label Studio calls the backend's /health and /setup first,
    and dates the outcome, which tells us its time.
    """
    # For a missing backend Label Studio sends a redirect, so only the list tells for sure.
    with suppress(ApiError):
        entry = studio.sdk.ml.get(backend_id)
        studio.clock_ahead = entry.updated_at.timestamp() - time.time()
        if entry.project == project_id and _backend(entry).is_ours:
            return _backend(entry)
    return next((backend for backend in list_backends(studio, project_id) if backend.is_ours), None)


def blocks_backend(studio: Studio, backend: Backend) -> bool:
    """Whether Label Studio forbids the backend's address. The timeout is invalid on purpose."""
    return _is_blocked(studio, "PATCH", f"/api/ml/{backend.id}", url=backend.url, timeout="never")


def blocks_webhook(studio: Studio, project_id: int, url: str) -> bool:
    """Whether Label Studio forbids a webhook there. The action is invalid on purpose."""
    fields = {"project": project_id, "url": f"{url}/webhook", "actions": ["none"]}
    return _is_blocked(studio, "POST", "/api/webhooks/", **fields)


def ask_for_predictions(studio: Studio, project_id: int, task_ids: list[int]) -> None:
    """Have the project's own model predict these tasks. A failure is only logged.

    This is the action "Retrieve predictions", which Label Studio puts to the first backend.
    """
    path = f"/api/dm/actions/?id=retrieve_tasks_predictions&project={project_id}"
    try:
        selected = {"selectedItems": {"all": False, "included": task_ids}}
        studio.request("POST", path, selected, PREDICTION_TIMEOUT)
    except ApiError as error:  # their model's trouble must not stop the queue
        log.warning("The project's own model gave no predictions: %s", quote(error))
    except httpx.HTTPError:
        log.warning("The project's own model is slow. A later round will take its predictions.")


def register_backend(
    studio: Studio, project_id: int, url: str, auth: tuple[str, str] | None, existing: int | None
) -> int:
    """Add our backend to the project, or update the `existing` one, and return its id."""
    fields: dict[str, Any] = {"project": project_id, "url": url, "auth_method": "NONE"}
    if auth:
        # Label Studio sends each character as one byte, so it is given the bytes of the UTF-8.
        user, password = (part.encode().decode("latin-1") for part in auth)
        fields.update(auth_method="BASIC_AUTH", basic_auth_user=user, basic_auth_pass=password)
    try:
        if existing is not None:
            return int(studio.sdk.ml.update(existing, **fields).id)
        return int(studio.sdk.ml.create(title=TITLE, description=DESCRIPTION, **fields).id)
    except ApiError as error:
        if error.status_code not in REFUSALS:
            raise
        raise LabelthriftError(
            f"Label Studio could not use the backend at {url}. Check that `labelthrift serve` is "
            "running with the same BASIC_AUTH_USER and BASIC_AUTH_PASS as this command, and that "
            f"--backend-url is its address as seen from Label Studio. {CONTAINER_ADVICE} "
            f"{LOCAL_ADDRESS_ADVICE}\n"
            f"Label Studio says: {quote(error)}"
        ) from None


def delete_backend(studio: Studio, project_id: int, backend_id: int) -> None:
    if ours := find_backend(studio, project_id, backend_id):
        studio.sdk.ml.delete(ours.id)


def has_webhook(studio: Studio, project_id: int, url: str) -> bool:
    return any(map(_works, _webhooks(studio, project_id, url)))


def ensure_webhook(studio: Studio, project_id: int, url: str) -> None:
    """Give the project a working webhook to us, in place of any that does not work.

    Label Studio adds one with a backend, but may leave it out, and people can switch it off.
    """
    hooks = _webhooks(studio, project_id, url)
    if any(map(_works, hooks)):
        return
    try:
        studio.sdk.webhooks.create(
            project=project_id, url=f"{url}/webhook", send_for_all_actions=True, send_payload=True
        )
    except ApiError as error:
        if error.status_code not in REFUSALS:
            raise
        advice = DOT_ADVICE if "valid URL" in quote(error) else LOCAL_ADDRESS_ADVICE
        raise LabelthriftError(
            f"Label Studio refused a webhook to {url} ({quote(error)}). {advice}"
        ) from None
    for hook in hooks:
        studio.sdk.webhooks.delete(hook.id)


def delete_webhooks(studio: Studio, project_id: int, url: str) -> None:
    for hook in _webhooks(studio, project_id, url):
        with unless_gone():
            studio.sdk.webhooks.delete(hook.id)


def _webhooks(studio: Studio, project_id: int, url: str) -> list[Any]:
    """The project's webhooks that point at the backend with this address."""
    return [
        hook
        for hook in studio.sdk.webhooks.list(project=str(project_id))
        if hook.project == project_id and hook.url == f"{url}/webhook"
    ]


def _works(hook: Any) -> bool:
    return bool(hook.is_active and hook.send_for_all_actions)


def _backend(entry: Any) -> Backend:
    """Parse one of the SDK's ML backends."""
    return Backend(
        entry.id,
        entry.url.rstrip("/"),
        entry.title or "",
        added_by_connect=entry.description == DESCRIPTION,
        model_version=entry.model_version or "",
        # Label Studio's states are DI for disconnected, and ER for an error.
        reached=entry.state != "DI",
        refused=entry.state == "ER",
    )


def _is_blocked(studio: Studio, method: str, path: str, **fields: object) -> bool:
    """Whether Label Studio blocks the address among these fields, of which one is invalid.

    It does not show its settings, so it has to be tried. Nothing is saved either way: a blocked
    address gets 403, and any other gets 400 for the invalid field.
    """
    try:
        studio.request(method, path, fields)
    except ApiError as error:
        return error.status_code == HTTPStatus.FORBIDDEN
    return False
