"""Hand a project's model over, for use without Label Studio."""

from pathlib import Path

from labelthrift.errors import LabelthriftError
from labelthrift.model.exported import save
from labelthrift.store.models import load_model
from labelthrift.store.projects import ProjectStore


def export_model(store: ProjectStore, folder: Path) -> None:
    report = store.get().report
    model = load_model(store.database, store.id)
    if model is None:
        raise LabelthriftError(f"Project {store.id} has no model yet. {report.reason}")
    try:
        if folder.exists() and any(folder.iterdir()):
            raise LabelthriftError(f"{folder} is not empty. Give --out a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        save(model, report.tagger, folder)
    except OSError as error:
        raise LabelthriftError(
            f"The model cannot be written to {folder}: {error.strerror}. Give --out another folder."
        ) from None
