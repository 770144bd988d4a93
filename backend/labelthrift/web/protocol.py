"""The routes for programs: Label Studio's ML backend protocol, and metrics."""

import json
from typing import Annotated, cast

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from labelthrift.core.limits import DEEPEST_NESTING, is_too_deep
from labelthrift.jobs.scheduler import Scheduler
from labelthrift.labelstudio.events import project_of
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.live.extra_params import follow_extra_params
from labelthrift.settings import Settings
from labelthrift.shipping.predict import PredictTask, predict
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.server import note_setup
from labelthrift.web.access import protocol_check
from labelthrift.web.metrics import Metrics

# A larger event, such as an import, is not parsed. Label Studio is asked what has changed.
LARGEST_PARSED_EVENT = 1_000_000
HEALTH = {"status": "UP", "model_class": "labelthrift"}

# Label Studio writes "id.timestamp".
ProjectId = Annotated[
    int, BeforeValidator(lambda value: str(value).partition(".")[0]), Field(gt=0, lt=2**31)
]


class SetupRequest(BaseModel):
    """The request's hostname and token are ignored: we call only LABEL_STUDIO_URL."""

    project: ProjectId
    extra_params: object = None


class PredictRequest(BaseModel):
    tasks: list[PredictTask]
    project: ProjectId | None = None

    @model_validator(mode="before")
    @classmethod
    def _within_nesting_limit(cls, body: object) -> object:
        if is_too_deep(body):
            raise ValueError(f"it is nested over {DEEPEST_NESTING} levels deep")
        return body


def refuse_invalid(_: Request, error: Exception) -> Response:
    """Answer 422 without quoting the input, as FastAPI would. It may be huge or not encodable."""
    problem = cast(RequestValidationError, error).errors()[0]
    where = ".".join(map(str, problem["loc"]))
    detail = f"{where}: {problem['msg']}. Send what Label Studio sends to an ML backend."
    return Response(json.dumps({"detail": detail}), 422, media_type="application/json")


def explain_failure(_: Request, error: Exception) -> Response:
    """Answer 503 with the message of an error of ours."""
    return JSONResponse({"detail": str(error)}, 503)


def protocol_routes(settings: Settings, database: Database, scheduler: Scheduler) -> APIRouter:
    """Build the routes that Label Studio and monitoring call.

    The webhook needs no password, since it can only ask for a look at Label Studio.
    """
    routes = APIRouter()
    protected = protocol_check(settings, database)

    @routes.get("/")
    async def front_page(request: Request) -> Response:
        """Send a browser on to the dashboard, and answer a program as /health does."""
        is_browser = "text/html" in request.headers.get("accept", "")
        return RedirectResponse("dashboard/") if is_browser else JSONResponse(HEALTH)

    @routes.get("/health")
    async def health() -> dict[str, str]:
        return HEALTH

    @routes.get("/metrics", dependencies=protected)
    def metrics() -> Response:
        text = generate_latest(Metrics(settings, database))
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @routes.post("/setup", dependencies=protected)
    def setup(request: SetupRequest) -> dict[str, str]:
        """Take note of a project that has this backend, and of its extra params."""
        # Label Studio also calls this whenever its models are listed, so it must not start a round.
        store = ProjectStore(database, request.project)
        note_setup(database)
        store.ensure()
        follow_extra_params(store, request.extra_params)
        store.offer_for_adoption()
        return {"model_version": PREDICT_VERSION}

    @routes.post("/predict", dependencies=protected)
    def predictions(request: PredictRequest) -> dict[str, object]:
        return {"results": predict(database, request.tasks, request.project)}

    @routes.post("/webhook")
    async def webhook(request: Request) -> dict[str, str]:
        """Ask for a round of the event's project, or for a look at all if it cannot be read."""
        body = bytearray()
        # A large event is read to its end but not kept, so it then fails to parse.
        async for chunk in request.stream():
            if len(body) <= LARGEST_PARSED_EVENT:
                body += chunk
        try:
            scheduler.wake(project_of(json.loads(body)))
        except (ValueError, RecursionError):
            scheduler.wake(project_id=None)
        return {"status": "ok"}

    return routes
