"""A project's current model, kept in the database so that workers need no shared disk."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from sqlalchemy import delete

from labelthrift.corpus.values import Job
from labelthrift.formats.label_config import Schema
from labelthrift.learners.crf import Crf
from labelthrift.learners.features import FEATURES_VERSION
from labelthrift.learners.svm import Svm
from labelthrift.learners.text_vectors import Vocabulary
from labelthrift.learning.settings import Predictor
from labelthrift.store.database import Database
from labelthrift.store.tables import StoredModel

CRF_ARRAYS = ("tags", "keys", "weights", "transitions")
SVM_ARRAYS = ("keys", "weights", "biases")


@dataclass(frozen=True)
class ProjectModel:
    predictor: Predictor
    schema: Schema
    language: str


def load_model(database: Database, project_id: int) -> ProjectModel | None:
    """None also for a model with other features than this version's. The next round refits it."""
    with database.transaction() as session:
        row = session.get(StoredModel, project_id)
    if row is None or row.features_version != FEATURES_VERSION:
        return None
    with np.load(BytesIO(row.arrays)) as arrays:
        return ProjectModel(_predictor(row, arrays), row.schema, row.language)


def save_model(database: Database, project_id: int, model: ProjectModel | None) -> None:
    with database.transaction() as session:
        session.execute(delete(StoredModel).where(StoredModel.project_id == project_id))
        if model is not None:
            arrays = BytesIO()
            np.savez(arrays, **_arrays(model.predictor))
            session.add(
                StoredModel(
                    project_id=project_id,
                    trained_on=model.predictor.trained_on,
                    features_version=FEATURES_VERSION,
                    schema=model.schema,
                    language=model.language,
                    arrays=arrays.getvalue(),
                )
            )


def _arrays(predictor: Predictor) -> dict[str, Any]:
    if isinstance(predictor, Crf):
        return {name: getattr(predictor, name) for name in CRF_ARRAYS}
    own = {name: getattr(predictor, name) for name in (*SVM_ARRAYS, "classes")}
    return own | vars(predictor.vocabulary)


def _predictor(row: StoredModel, arrays: Any) -> Predictor:
    if row.schema.job is Job.SPANS:
        return Crf(row.trained_on, row.schema.labels, **{name: arrays[name] for name in CRF_ARRAYS})
    return Svm(
        row.trained_on,
        tuple(arrays["classes"].tolist()),
        row.schema.exclusive,
        vocabulary=Vocabulary(arrays["words"], arrays["idf"]),
        **{name: arrays[name] for name in SVM_ARRAYS},
    )
