"""Answer Label Studio's requests for predictions from the project's stored model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pydantic import BaseModel, Field

from labelthrift.labelstudio.api.tasks import RemoteTask
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.given import ForeignPrediction
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.labelstudio.task_data import SetAside
from labelthrift.live.encoded import suggested
from labelthrift.live.task_reader import TaskReader, hints_of
from labelthrift.model.trained import ProjectModel
from labelthrift.store.database import Database
from labelthrift.store.models import load_model
from labelthrift.store.projects import ProjectStore

# This many of the models that were used last stay in memory.
KEPT_MODELS = 4


class PredictTask(BaseModel):
    id: int = Field(default=0, ge=0, lt=2**63)
    data: dict[str, object]
    project: int | None = Field(default=None, gt=0, lt=2**31)
    predictions: list[ForeignPrediction] = []


class Predicted(BaseModel):
    result: Result
    score: float
    model_version: str = PREDICT_VERSION


def predict(
    database: Database, tasks: Sequence[PredictTask], project_id: int | None = None
) -> list[Predicted | list[None]]:
    """Predict each task with its project's stored model.

    A task without a model or a text gets [], which Label Studio does not store.
    """
    by_project: dict[int, dict[int, PredictTask]] = defaultdict(dict)
    for place, task in enumerate(tasks):
        by_project[project_id or task.project or 0][place] = task
    answers: dict[int, Predicted] = {}
    for project, of_project in by_project.items():
        store = ProjectStore(database, project)
        if model := _loaded_model(database, project, repr(store.fit())):
            answers |= _predict(store, model, of_project)
    return [answers.get(place) or [] for place in range(len(tasks))]


@lru_cache(maxsize=KEPT_MODELS)
def _loaded_model(database: Database, project_id: int, fit: str) -> ProjectModel | None:
    """Load the project's model only once for each `fit`, which changes whenever the model does."""
    return load_model(database, project_id)


def _predict(
    store: ProjectStore, model: ProjectModel, tasks: Mapping[int, PredictTask]
) -> dict[int, Predicted]:
    """Predict one project's tasks, which are keyed by their place in the request."""
    project = store.find()
    shown = project.original.model_version if project and project.original else ""
    # Of files, only those that a round has read are used, so that a request fetches nothing.
    reader = TaskReader(
        model.schema, None, shown, {}, project.options.learn_from if project else ""
    )
    fetched = store.mirror.fetched([task.id for task in tasks.values()])
    read = [
        reader.read(RemoteTask(place, task.data, [], task.predictions), fetched)
        for place, task in tasks.items()
    ]
    documents = {
        task.id: task.document for task in read if task.set_aside in (None, SetAside.TOO_FEW_SPANS)
    }
    return {
        place: Predicted(result=result, score=confidence)
        for place, (result, confidence) in suggested(
            store, model, documents, hints_of(read)
        ).items()
    }
