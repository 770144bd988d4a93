"""What a manager takes away: the figures, the report, the model and the labels."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import Response

from labelthrift.core.formats import Format
from labelthrift.reporting.measures_csv import as_csv
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.shipping.export_model import write_model
from labelthrift.shipping.measuring import promise_of_model
from labelthrift.shipping.write_labels import write_labels
from labelthrift.store.projects import ProjectStore
from labelthrift.web.access import PAGE_HEADERS
from labelthrift.web.final_report import final_report


def download_routes(settings: Settings, open_store: Callable[[int], ProjectStore]) -> APIRouter:
    routes = APIRouter(prefix="/projects/{number}")
    Store = Annotated[ProjectStore, Depends(open_store)]  # noqa: N806

    @routes.get("/measures.csv")
    def measures(store: Store) -> Response:
        text = as_csv(project_status(settings, store).measured)
        return _download(text.encode("utf-8-sig"), "text/csv", f"project-{store.id}-measures.csv")

    @routes.get("/report.html")
    def report(store: Store) -> Response:
        html = final_report(project_status(settings, store))
        return _download(html.encode(), "text/html", f"project-{store.id}-report.html")

    @routes.get("/model.zip")
    def model(store: Store) -> Response:
        return _zipped(f"project-{store.id}-model", partial(write_model, settings, store))

    @routes.get("/labels.zip")
    def labels(
        store: Store,
        form: Annotated[Format, Query(alias="format")] = Format.JSON,
        accuracy: str = "",
    ) -> Response:
        promised = None
        if accuracy:
            promised, _ = promise_of_model(store, store.history.measurement(), accuracy)

        def write(folder: Path) -> None:
            written = write_labels(settings, store, folder / f"labels{form.suffix}", form, promised)
            if written.notes:
                (folder / "notes.txt").write_text("\n".join(written.notes), encoding="utf-8")

        return _zipped(f"project-{store.id}-labels", write)

    return routes


def _zipped(name: str, write: Callable[[Path], None]) -> Response:
    with TemporaryDirectory(prefix="labelthrift-") as scratch:
        (folder := Path(scratch, name)).mkdir()
        write(folder)
        packed = Path(shutil.make_archive(str(folder), "zip", scratch, name))
        return _download(packed.read_bytes(), "application/zip", packed.name)


def _download(content: bytes, media_type: str, name: str) -> Response:
    headers = PAGE_HEADERS | {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)
