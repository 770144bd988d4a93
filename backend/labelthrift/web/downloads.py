"""What a manager takes away: the figures, the report, the model and the labels.

The last two can take minutes. A browser is sent to a page that shows the progress, while the file
is prepared in the background. A program's request waits for the file.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from threading import Thread
from time import sleep
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, status
from fastapi.responses import RedirectResponse, Response

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.formats import Format
from labelthrift.core.progress import OnProgress
from labelthrift.reporting.measures_csv import as_csv
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.shipping.export_model import write_model
from labelthrift.shipping.measuring import promise_of_model
from labelthrift.shipping.write_labels import write_labels
from labelthrift.store.projects import ProjectStore
from labelthrift.web.access import PAGE_HEADERS
from labelthrift.web.final_report import final_report

# A prepared file stays in memory for this many seconds, unless it is fetched sooner.
KEPT_SECONDS = 600


@dataclass
class Download:
    """A ZIP file of the folder that `write` fills."""

    name: str
    write: Callable[[Path, OnProgress], None]
    progress: str = "Reading the project."
    outcome: Response | Exception | None = None

    def prepare(self) -> None:
        """Make the file, or keep the error for whoever asks for it."""
        try:
            with TemporaryDirectory(prefix="labelthrift-") as scratch:
                (folder := Path(scratch, self.name)).mkdir()
                self.write(folder, self._advance)
                packed = Path(shutil.make_archive(str(folder), "zip", scratch, self.name))
                self.outcome = _attachment(packed.read_bytes(), "application/zip", packed.name)
        except Exception as error:
            self.outcome = error

    def file(self) -> Response | None:
        """Give the file, or None while it is being prepared. Raises if that has failed."""
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    def _advance(self, done: int, total: int) -> None:
        self.progress = f"The model has read {done:,} of {total:,} texts."


def download_routes(
    settings: Settings, open_store: Callable[[int], ProjectStore], page: Callable[..., Response]
) -> APIRouter:
    """Build the routes of the downloads. `page` renders one of the dashboard's templates."""
    routes = APIRouter(prefix="/projects/{number}")
    Store = Annotated[ProjectStore, Depends(open_store)]  # noqa: N806
    by_ticket: dict[str, Download] = {}

    def keep(ticket: str) -> None:
        by_ticket[ticket].prepare()
        sleep(KEPT_SECONDS)
        by_ticket.pop(ticket, None)

    def begin(request: Request, download: Download) -> Response | None:
        if "text/html" not in request.headers.get("accept", ""):
            download.prepare()
            return download.file()
        ticket = token_urlsafe()
        by_ticket[ticket] = download
        Thread(target=keep, args=[ticket], daemon=True).start()
        return RedirectResponse(f"download?ticket={ticket}", status.HTTP_303_SEE_OTHER)

    @routes.get("/download")
    def follow(request: Request, ticket: str, take: bool = False) -> Response:
        """Show the progress each second, and have the browser take the file once it is ready."""
        if ticket not in by_ticket:
            raise LabelthriftError("This download is over. Go back, and begin another.")
        file = by_ticket[ticket].file()
        if file and take:
            del by_ticket[ticket]
            return file
        shown = page(request, "download", is_ready=bool(file), progress=by_ticket[ticket].progress)
        shown.headers["Refresh"] = f"0; url=?ticket={ticket}&take=1" if file else "1"
        return shown

    @routes.get("/measures.csv")
    def measures(store: Store) -> Response:
        text = as_csv(project_status(settings, store).measured)
        return _attachment(text.encode("utf-8-sig"), "text/csv", f"project-{store.id}-measures.csv")

    @routes.get("/report.html")
    def report(store: Store) -> Response:
        html = final_report(project_status(settings, store))
        return _attachment(html.encode(), "text/html", f"project-{store.id}-report.html")

    @routes.get("/model.zip", response_model=None)
    def model(request: Request, store: Store) -> Response | None:
        def write(folder: Path, _: OnProgress) -> None:
            write_model(settings, store, folder)

        return begin(request, Download(f"project-{store.id}-model", write))

    @routes.get("/labels.zip", response_model=None)
    def labels(
        request: Request,
        store: Store,
        form: Annotated[Format, Query(alias="format")] = Format.JSON,
        accuracy: str = "",
    ) -> Response | None:
        promised = None
        if accuracy:
            promised, _ = promise_of_model(store, store.history.measurement(), accuracy)

        def write(folder: Path, progress: OnProgress) -> None:
            out = folder / f"labels{form.suffix}"
            _, notes = write_labels(settings, store, out, form, promised, progress)
            if notes:
                (folder / "notes.txt").write_text("\n".join(notes), encoding="utf-8")

        return begin(request, Download(f"project-{store.id}-labels", write))

    return routes


def _attachment(content: bytes, media_type: str, name: str) -> Response:
    headers = PAGE_HEADERS | {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)
