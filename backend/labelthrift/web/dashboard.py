"""The manager's pages and forms."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Form, Query, Request, status
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from labelthrift.core.errors import LabelthriftError, NotConnectedError
from labelthrift.doctor.examination import examine
from labelthrift.doctor.findings import Remedy
from labelthrift.findings import say
from labelthrift.managing import connection, disconnection, review
from labelthrift.managing.auditing import call_off_audit, start_audit
from labelthrift.managing.configure import change_options
from labelthrift.managing.llm_offer import offer_for
from labelthrift.managing.split import split_project
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn
from labelthrift.store.server import form_secret
from labelthrift.web import views
from labelthrift.web.access import PAGE_HEADERS, dashboard_check, form_check
from labelthrift.web.chart import curve_svg
from labelthrift.web.downloads import download_routes
from labelthrift.web.forms import Edits, Refusal, edits_of, field_texts, page_message, saved_titles
from labelthrift.web.reviews import team_view
from labelthrift.web.templates import render

REFUSED = status.HTTP_400_BAD_REQUEST
Place = Literal["./", "annotators", "finish", "settings", "activity", "llm"]
Edited = Annotated[Edits, Depends(edits_of)]
TaskId = Annotated[int, InPath(gt=0, lt=2**63)]


def dashboard(settings: Settings, database: Database) -> FastAPI:
    """Its links are relative, so that it also works under a proxy's prefix."""
    app = FastAPI(openapi_url=None, dependencies=dashboard_check(settings))
    app.mount("/static", StaticFiles(packages=[("labelthrift.web", "static")]))
    token = form_secret(database)
    forms = APIRouter(prefix="/projects/{number}", dependencies=[form_check(token)])

    def open_store(number: Annotated[int, InPath(gt=0, lt=2**31)]) -> ProjectStore:
        return ProjectStore(database, number)

    Store = Annotated[ProjectStore, Depends(open_store)]  # noqa: N806

    def page(request: Request, name: str, code: int = 200, **values: object) -> HTMLResponse:
        root = "../" * (request.url.path.count("/") - 2) or "./"
        values |= {"root": root, "token": token, "studio_url": settings.studio_link}
        html = render(name, saved=saved_titles(request.query_params.get("saved")), **values)
        return HTMLResponse(html, code, PAGE_HEADERS)

    def overview(request: Request) -> views.Overview:
        return views.overview(settings, database, str(request.base_url).rstrip("/"))

    @app.get("/")
    def projects(request: Request) -> HTMLResponse:
        return page(request, "projects", view=overview(request))

    @app.get("/doctor")
    def doctor(request: Request, project: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Response:
        return page(request, "doctor", diagnosis=examine(settings, project))

    def project_page(
        request: Request, store: ProjectStore, place: str, code: int = 200, **values: object
    ) -> HTMLResponse:
        if place == "annotators":
            view = team_view(settings, store)
            return page(request, place, code, view=view, **values)
        if place == "llm":
            values["offer"], values["prompt"] = offer_for(settings, store)
        name = "project" if place == "./" else place
        return page(request, name, code, view=views.project_view(settings, store), **values)

    @app.get("/projects/{number}/")
    @app.get("/projects/{number}/finish")
    @app.get("/projects/{number}/settings")
    @app.get("/projects/{number}/activity")
    @app.get("/projects/{number}/llm")
    def project(request: Request, store: Store) -> HTMLResponse:
        return project_page(request, store, request.url.path.rpartition("/")[2] or "./")

    @app.get("/projects/{number}/annotators")
    def annotators(request: Request, store: Store, person: int = 0) -> HTMLResponse:
        return page(request, "annotators", view=team_view(settings, store, person))

    @app.get("/projects/{number}/labels")
    def labels(request: Request, store: Store) -> HTMLResponse:
        return page(request, "labels", status=project_status(settings, store))

    @app.get("/projects/{number}/curve.svg")
    def curve(store: Store) -> Response:
        drawn = curve_svg(store.history.measurement())
        headers = PAGE_HEADERS | {"Content-Security-Policy": "style-src 'unsafe-inline'"}
        return Response(drawn, media_type="image/svg+xml", headers=headers)

    @app.get("/projects/{number}/options")
    def after_refusal(back: Place = "settings") -> Response:
        """A refused form leaves its own address in the browser, and somebody may open that."""
        return _back(back)

    app.include_router(download_routes(settings, open_store, page))

    @forms.post("/connect")
    def connect(
        request: Request, store: Store, edits: Edited, backend_url: Annotated[str, Form()] = ""
    ) -> Response:
        try:
            connection.connect(settings, store, backend_url, edits.changes, ChangedIn.DASHBOARD)
        except LabelthriftError as error:
            refused = Refusal.of(error, store.id, edits, backend_url=backend_url)
            return page(request, "projects", REFUSED, view=overview(request), refusal=refused)
        return _back()

    @forms.post("/split")
    def split(
        request: Request, store: Store, edits: Edited, backend_url: Annotated[str, Form()] = ""
    ) -> Response:
        passages, notes = split_project(
            settings, store, backend_url, edits.changes, ChangedIn.DASHBOARD
        )
        lines = [say("split-done", documents=store.id, project=passages), *notes]
        return page(
            request, "message", heading="Split into passages", lines=lines, results=passages
        )

    @forms.post("/disconnect")
    def disconnect(
        request: Request, store: Store, purge: Annotated[bool, Form()] = False
    ) -> Response:
        notes = disconnection.disconnect(settings, store, purge)
        heading = "Our copy is deleted" if purge else "Disconnected"
        results = None if purge else store.id
        return page(request, "message", heading=heading, lines=notes, results=results)

    @forms.post("/options")
    def options(
        request: Request, store: Store, edits: Edited, back: Place = "settings"
    ) -> Response:
        try:
            edits.check_against(field_texts(store.get()))
            change_options(settings, store, edits.changes, ChangedIn.DASHBOARD)
        except LabelthriftError as error:
            refused = Refusal.of(error, store.id, edits)
            return project_page(request, store, back, REFUSED, refusal=refused)
        return _back(f"{back}?saved={','.join(edits.changes)}")

    @forms.post("/repair")
    def repair(
        store: Store, remedy: Annotated[Remedy, Form()], backend_url: Annotated[str, Form()] = ""
    ) -> Response:
        if remedy == "connect" and (link := store.get().link):
            connection.connect(
                settings, store, backend_url or link.backend_url, {}, ChangedIn.DASHBOARD
            )
        else:
            change_options(settings, store, {}, ChangedIn.DASHBOARD)
        return _back()

    @forms.post("/tasks/{task}/choose")
    def choose(
        store: Store,
        task: TaskId,
        annotation: Annotated[int | None, Form()] = None,
        back: Literal["disagreements", "re-check"] = "disagreements",
    ) -> Response:
        review.choose_annotation(store, task, annotation)
        return _back(f"../../annotators#{back}")

    @forms.post("/tasks/{task}/confirm")
    def confirm(store: Store, task: TaskId, person: int = 0) -> Response:
        review.confirm_task(store, task)
        return _back(f"../../annotators?person={person}#re-check")

    @forms.post("/redo")
    def redo(store: Store, person: int = 0, tasks: Annotated[str, Form()] = "") -> Response:
        """The form names its tasks, so that the button does no more than it said."""
        listed = {
            str(suspect.task): suspect.task for suspect in store.history.measurement().recheck
        }
        review.redo_tasks(store, [listed[task] for task in tasks.split() if task in listed])
        return _back(f"annotators?person={person}#re-check")

    @forms.post("/audit")
    def audit(store: Store, minutes: Annotated[float, Form()]) -> Response:
        start_audit(settings, store, minutes, tell=lambda _: None)  # The page has said it all.
        return _back("finish#audit")

    @forms.post("/call-off")
    def call_off(store: Store) -> Response:
        call_off_audit(store)
        return _back("finish#audit")

    @forms.post("/talked")
    def talked(store: Store, person: Annotated[int, Form()], back: Place = "./") -> Response:
        review.note_talk(store, person)
        return _back(back)

    @forms.post("/stop-redoing")
    def stop_redoing(store: Store, person: int = 0) -> Response:
        review.stop_redoing(store)
        return _back(f"annotators?person={person}#re-check")

    def refusal(request: Request, error: Exception) -> Response:
        code = status.HTTP_404_NOT_FOUND if isinstance(error, NotConnectedError) else REFUSED
        headers = None
        if isinstance(error, HTTPException):
            code = error.status_code
            headers = error.headers
        lines = [page_message(error)]
        response = page(
            request, "message", code, heading="That did not work", lines=lines, results=None
        )
        response.headers.update(headers or {})
        return response

    for kind in (LabelthriftError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refusal)
    app.include_router(forms)
    return app


def _back(to: str = "./") -> Response:
    return RedirectResponse(to, status.HTTP_303_SEE_OTHER)
