"""A project's current model, kept in the database so that workers need no shared disk."""

from collections import Counter
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import numpy as np
from sqlalchemy import delete, select, update

from labelthrift.core.errors import LabelthriftError
from labelthrift.evaluation.records import Measurement
from labelthrift.features.recipe import FEATURES_VERSION
from labelthrift.learners.registry import learner_named
from labelthrift.learners.time_models.model import TimeModel
from labelthrift.model.trained import About, ProjectModel
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Fit
from labelthrift.store.tables import FrozenModel, ModelRow, StoredModel
from labelthrift.training.settings import Learned, WarmUp


@dataclass(frozen=True)
class Stored:
    model: ProjectModel
    fit: Fit

    def is_measured_by(self, figures: Measurement) -> bool:
        """Whether it is of the kind that was measured, and knows the corrections made by then."""
        fit = self.fit
        return fit.model_kind == figures.model_kind and fit.revision >= figures.revision

    def has_weights_of(self, other: "Stored") -> bool:
        """Whether nothing was fitted in between, so that both hold the very same models."""
        ours, theirs = ([fitted.model for fitted in one.model.models] for one in (self, other))
        return ours == theirs

    def learned(self) -> Learned:
        """The stored model as the result of learning. Each class keeps the PA that it has."""
        fit = self.fit
        personal = {who: np.array(prices) for who, prices in fit.personal_times.items()}
        times = TimeModel(np.array(fit.team_times), personal)
        warm_up = WarmUp(fit.tasks, fit.tasks, is_over=True)
        return Learned(
            self.model.models,
            times,
            fit.annotations,
            fit.untimed,
            fit.marks,
            Counter(fit.repairs),
            warm_up,
            None,
            fit.unknown_labels,
        )


Purpose = Literal["audit", "promise"]


def freeze_model(store: ProjectStore, purpose: Purpose, stored: Stored) -> None:
    """Keep a copy of this model, which stays as it is while the project's own is refitted."""
    with store.database.transaction() as session:
        session.merge(FrozenModel(project_id=store.id, purpose=purpose, **_columns(stored)))


def load_frozen(store: ProjectStore, purpose: Purpose) -> Stored:
    """Load the model that was frozen for this purpose. Raises if this release cannot run it."""
    row = store.database.value(select(FrozenModel).filter_by(project_id=store.id, purpose=purpose))
    if row and row.recipe.features_version == FEATURES_VERSION:
        return _stored(row)
    raise LabelthriftError(
        f"The model of the {purpose} was frozen by another release of labelthrift, and cannot be "
        "run. Label a few more tasks, or audit the project again."
    )


def load_stored(store: ProjectStore) -> Stored | None:
    """The stored model, unless this install cannot run it. The next round then fits another."""
    row = store.database.value(select(StoredModel).filter_by(project_id=store.id))
    if not row or row.recipe.features_version != FEATURES_VERSION:
        return None
    if not all(learner_named(facet.learner) for facet in row.facets):
        return None
    try:
        return _stored(row)
    except Exception:  # damage shows as almost any error of zipfile or NumPy
        store.history.note_repair("The stored model was damaged, and is fitted again.")
        save_model(store, new=None)
        store.wake()
        return None


def load_model(database: Database, project_id: int) -> ProjectModel | None:
    stored = load_stored(ProjectStore(database, project_id))
    return stored.model if stored else None


def save_model(store: ProjectStore, new: Stored | None, replacing: Stored | None = None) -> None:
    """Store the model, unless one of another generation or kind has taken `replacing`'s place.

    None stands for having no model.
    """
    lineage = attrgetter("generation", "model_kind")
    with store.locked() as (session, _):
        current_fit = session.scalar(select(StoredModel.fit).filter_by(project_id=store.id))
        if replacing and (current_fit and lineage(current_fit)) != lineage(replacing.fit):
            return
        # Leave unchanged weights in the row, since they are slow to write.
        if new and replacing and new.has_weights_of(replacing):
            row = update(StoredModel).filter_by(project_id=store.id)
            session.execute(row.values(fit=new.fit, **vars(new.model.about)))
            return
        session.execute(delete(StoredModel).filter_by(project_id=store.id))
        if new:
            session.add(StoredModel(project_id=store.id, **_columns(new)))


def _stored(row: ModelRow) -> Stored:
    """Rebuild a model from its row."""
    about = About(row.recipe, row.schema, row.facets)
    return Stored(ProjectModel.from_weights(row.arrays, about), row.fit)


def _columns(stored: Stored) -> dict[str, object]:
    """Give the columns of the row that holds this model."""
    return {"arrays": stored.model.weights(), "fit": stored.fit, **vars(stored.model.about)}
