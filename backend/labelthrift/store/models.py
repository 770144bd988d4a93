"""A project's current CRF, kept in the database so that workers need no shared disk."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from sqlalchemy import delete

from labelthrift.formats.label_config import SpanSchema
from labelthrift.learners.crf import Crf
from labelthrift.learners.features import FEATURES_VERSION
from labelthrift.store.database import Database
from labelthrift.store.tables import StoredModel

ARRAYS = ("tags", "keys", "weights", "transitions")


@dataclass(frozen=True)
class ProjectModel:
    crf: Crf
    schema: SpanSchema
    language: str


def load_model(database: Database, project_id: int) -> ProjectModel | None:
    """None also for a model with other features than this version's. The next round refits it."""
    with database.transaction() as session:
        row = session.get(StoredModel, project_id)
    if row is None or row.features_version != FEATURES_VERSION:
        return None
    with np.load(BytesIO(row.arrays)) as arrays:
        crf = Crf(row.trained_on, row.schema.labels, **{name: arrays[name] for name in ARRAYS})
    return ProjectModel(crf, row.schema, row.language)


def save_model(database: Database, project_id: int, model: ProjectModel | None) -> None:
    with database.transaction() as session:
        session.execute(delete(StoredModel).where(StoredModel.project_id == project_id))
        if model is not None:
            arrays = BytesIO()
            np.savez(arrays, **{name: getattr(model.crf, name) for name in ARRAYS})
            session.add(
                StoredModel(
                    project_id=project_id,
                    trained_on=model.crf.trained_on,
                    features_version=FEATURES_VERSION,
                    schema=model.schema,
                    language=model.language,
                    arrays=arrays.getvalue(),
                )
            )
