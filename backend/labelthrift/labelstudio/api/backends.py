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
        """An id alone proves nothing: after a restore, Label Studio gives it out again."""
        return self.added_by_connect or self.answers_as_ours


def list_backends(studio: Studio, project_id: int) -> list[Backend]:
    """Slow: Label Studio calls /health and /setup on each backend before it answers."""
    return list(map(_backend, studio.sdk.ml.list(project=project_id)))


def find_backend(studio: Studio, project_id: int, backend_id: int) -> Backend | None:
    """Ours, which usually has this id. None if it has been deleted.

    Label Studio calls its /health and /setup first, and dates the outcome, which tells us its time.
    """
    # For a missing backend Label Studio sends a redirect, so only the list tells for sure.
    with suppress(ApiError):
        found = studio.sdk.ml.get(backend_id)
        studio.clock_ahead = found.updated_at.timestamp() - time.time()
        if found.project == project_id and _backend(found).is_ours:
            return _backend(found)
    return next((backend for backend in list_backends(studio, project_id) if backend.is_ours), None)


def blocks_backend(studio: Studio, backend: Backend) -> bool:
    return _is_blocked(studio, "PATCH", f"/api/ml/{backend.id}", url=backend.url, timeout="never")


def blocks_webhook(studio: Studio, project_id: int, url: str) -> bool:
    fields = {"project": project_id, "url": f"{url}/webhook", "actions": ["none"]}
    return _is_blocked(studio, "POST", "/api/webhooks/", **fields)


def ask_for_predictions(studio: Studio, project_id: int, task_ids: list[int]) -> None:
    """The action "Retrieve predictions". Label Studio puts it to the project's first backend."""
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
    """Label Studio adds one with a backend, but may leave it out, and people can switch it off."""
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
    return [
        hook
        for hook in studio.sdk.webhooks.list(project=str(project_id))
        if hook.project == project_id and hook.url == f"{url}/webhook"
    ]


def _works(hook: Any) -> bool:
    return bool(hook.is_active and hook.send_for_all_actions)


def _backend(found: Any) -> Backend:
    return Backend(
        found.id,
        found.url.rstrip("/"),
        found.title or "",
        added_by_connect=found.description == DESCRIPTION,
        model_version=found.model_version or "",
        reached=found.state != "DI",
        refused=found.state == "ER",
    )


def _is_blocked(studio: Studio, method: str, path: str, **fields: object) -> bool:
    """Label Studio does not show its settings. So it is sent an address with an invalid field.

    Nothing is saved either way: a blocked address gets 403, and any other 400 for that field.
    """
    try:
        studio.request(method, path, fields)
    except ApiError as error:
        return error.status_code == HTTPStatus.FORBIDDEN
    return False
