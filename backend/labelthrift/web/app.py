"""The server: the protocol, the dashboard, and the scheduler behind them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.limits import LARGEST_REQUEST
from labelthrift.jobs.scheduler import Scheduler
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.web.dashboard import dashboard
from labelthrift.web.protocol import explain_failure, protocol_routes, refuse_invalid


def create_app(settings: Settings, database: Database) -> FastAPI:
    """Build the server, whose scheduler runs for as long as it does."""
    scheduler = Scheduler(settings, database)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        scheduler.start()
        yield
        scheduler.stop()

    app = FastAPI(title="labelthrift", lifespan=lifespan, openapi_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST)
    app.add_exception_handler(RequestValidationError, refuse_invalid)
    app.add_exception_handler(LabelthriftError, explain_failure)
    app.include_router(protocol_routes(settings, database, scheduler))
    # The usual redirect is to an absolute address, which loses a proxy's scheme and sub-path.
    app.add_route("/dashboard", lambda _: RedirectResponse("dashboard/"))
    app.mount("/dashboard", dashboard(settings, database))
    return app
