"""A project's current model, kept in the database so that workers need no shared disk."""

from sqlalchemy import delete, select

from labelthrift.learners.features import FEATURES_VERSION
from labelthrift.model.trained import ProjectModel
from labelthrift.store.database import Database
from labelthrift.store.tables import StoredModel


def load_model(database: Database, project_id: int) -> ProjectModel | None:
    """None also for a model with other features than this version's. The next round refits it."""
    with database.transaction() as session:
        row = session.get(StoredModel, project_id)
    if row is None or row.features_version != FEATURES_VERSION:
        return None
    return ProjectModel.from_weights(row.arrays, row.trained_on, row.schema, row.language)


def has_model(database: Database, project_id: int) -> bool:
    version = select(StoredModel.features_version).where(StoredModel.project_id == project_id)
    with database.transaction() as session:
        return session.scalar(version) == FEATURES_VERSION


def save_model(database: Database, project_id: int, model: ProjectModel | None) -> None:
    with database.transaction() as session:
        session.execute(delete(StoredModel).where(StoredModel.project_id == project_id))
        if model is not None:
            session.add(
                StoredModel(
                    project_id=project_id,
                    trained_on=model.predictor.trained_on,
                    features_version=FEATURES_VERSION,
                    schema=model.schema,
                    language=model.language,
                    arrays=model.weights(),
                )
            )
