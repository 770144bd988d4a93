"""A project's current model, kept in the database so that workers need no shared disk."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from sqlalchemy import delete, select

from labelthrift.engine.features.traits import FEATURES_VERSION
from labelthrift.engine.settings import Learned, Models, WarmUp
from labelthrift.engine.time_models.model import TimeModel
from labelthrift.model.trained import ProjectModel
from labelthrift.service.store.database import Database
from labelthrift.service.store.records import Fit
from labelthrift.service.store.tables import StoredModel


@dataclass(frozen=True)
class Stored:
    model: ProjectModel
    fit: Fit | None  # None for a model from format 0001

    def learned(self) -> Learned:
        """Only for spans, which have no PA to carry over."""
        fit = self.fit
        assert fit is not None
        personal = {worker: np.array(each) for worker, each in fit.personal_times.items()}
        models = Models(self.model.predictor, TimeModel(np.array(fit.team_times), personal))
        counts = fit.annotations, fit.tasks, fit.tasks, fit.untimed
        return Learned(models, *counts, Counter(fit.repairs), WarmUp(fit.tasks, fit.tasks))


def load_stored(database: Database, project_id: int) -> Stored | None:
    """None also for a model with other features than this version's. The next round refits it."""
    with database.transaction() as session:
        row = session.get(StoredModel, project_id)
    if row is None or row.features_version != FEATURES_VERSION:
        return None
    model = ProjectModel.from_weights(row.arrays, row.trained_on, row.schema, row.language)
    return Stored(model, row.fit)


def load_model(database: Database, project_id: int) -> ProjectModel | None:
    return stored.model if (stored := load_stored(database, project_id)) else None


def has_model(database: Database, project_id: int) -> bool:
    version = select(StoredModel.features_version).where(StoredModel.project_id == project_id)
    with database.transaction() as session:
        return session.scalar(version) == FEATURES_VERSION


def save_model(
    database: Database, project_id: int, model: ProjectModel | None, fit: Fit | None = None
) -> None:
    with database.transaction() as session:
        if model is None:
            session.execute(delete(StoredModel).where(StoredModel.project_id == project_id))
        else:
            session.merge(
                StoredModel(
                    project_id=project_id,
                    trained_on=model.predictor.trained_on,
                    features_version=FEATURES_VERSION,
                    schema=model.schema,
                    language=model.language,
                    arrays=model.weights(),
                    fit=fit,
                )
            )
