"""Label Studio's ML backend protocol."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, status
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from pydantic import BaseModel, BeforeValidator, Field

from labelthrift.formats.events import project_of
from labelthrift.formats.ordering import PREDICT_VERSION
from labelthrift.jobs.predicting import PredictTask, predict
from labelthrift.jobs.runners import make_runner
from labelthrift.jobs.scheduler import Scheduler
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.schedule import note_setup

# A larger event, such as an import, is not parsed. It wakes every project.
LARGEST_PARSED_EVENT = 1_000_000

# Label Studio writes "id.timestamp".
ProjectId = Annotated[
    int, BeforeValidator(lambda value: str(value).partition(".")[0]), Field(gt=0, lt=2**31)
]


class SetupRequest(BaseModel):
    """Its hostname and token are ignored: the backend calls only LABEL_STUDIO_URL."""

    project: ProjectId


class PredictRequest(BaseModel):
    tasks: list[PredictTask]
    project: ProjectId | None = None


def create_app(settings: Settings, database: Database) -> FastAPI:
    scheduler = Scheduler(database, make_runner(settings))
    expected = settings.basic_auth

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        scheduler.start()
        yield
        scheduler.stop()

    def check_password(given: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> None:
        offered = f"{given.username}:{given.password}".encode()
        if not compare_digest(offered, ":".join(expected or ()).encode()):
            raise HTTPException(
                status.HTTP_401_UNAUTHORIZED,
                "Wrong user or password. Use this server's BASIC_AUTH_USER and BASIC_AUTH_PASS.",
                {"WWW-Authenticate": "Basic"},
            )

    app = FastAPI(title="labelthrift", lifespan=lifespan, openapi_url=None)
    protected = [Depends(check_password)] if expected else []

    @app.get("/")
    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP", "model_class": "labelthrift"}

    @app.post("/setup", dependencies=protected)
    def setup(request: SetupRequest) -> dict[str, str]:
        # Label Studio also calls this whenever its models are listed, so it must not start a round.
        store = ProjectStore(database, request.project)
        note_setup(database)
        store.ensure()
        store.offer_for_adoption()
        return {"model_version": PREDICT_VERSION}

    @app.post("/predict", dependencies=protected)
    def predict_spans(request: PredictRequest) -> dict[str, object]:
        return {"results": predict(database, request.tasks, request.project)}

    @app.post("/webhook")
    async def webhook(request: Request) -> dict[str, str]:
        body = bytearray()
        async for chunk in request.stream():
            if len(body) <= LARGEST_PARSED_EVENT:
                body += chunk
        try:
            scheduler.wake(project_of(json.loads(body)))
        except (ValueError, RecursionError):
            scheduler.wake(None)
        return {"status": "ok"}

    return app
