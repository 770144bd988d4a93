"""Hand a project's model over, for use without Label Studio."""

from pathlib import Path

from labelthrift.core.errors import LabelthriftError
from labelthrift.model.exported import save
from labelthrift.model.trained import ProjectModel
from labelthrift.service.store.models import load_model
from labelthrift.service.store.projects import ProjectStore


def trained_model(store: ProjectStore) -> ProjectModel:
    reason = store.get().report.reason
    if (model := load_model(store.database, store.id)) is None:
        raise LabelthriftError(f"Project {store.id} has no model yet. {reason}")
    return model


def write_model(store: ProjectStore, folder: Path) -> None:
    save(trained_model(store), folder, "--out")
