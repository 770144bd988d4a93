"""Answer Label Studio's requests for predictions from the project's stored model."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from pydantic import BaseModel, Field

from labelthrift.core.values import Task
from labelthrift.engine.features.features import Features
from labelthrift.labelstudio.given import ForeignPrediction, extents, given_spans
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.labelstudio.results import Result
from labelthrift.labelstudio.task_data import SetAside, text_of
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live.encoded import features_of
from labelthrift.service.store.database import Database
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.models import load_model
from labelthrift.service.store.projects import ProjectStore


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
    """An answer per task. Without a model or a text it is [], which Label Studio does not store."""
    by_project: dict[int | None, dict[int, PredictTask]] = defaultdict(dict)
    for place, task in enumerate(tasks):
        by_project[project_id or task.project][place] = task
    answers: dict[int, Predicted] = {}
    for project, own in by_project.items():
        if project and (model := load_model(database, project)):
            known = ProjectStore(database, project).find()
            shown = known.original.model_version if known and known.original else ""
            files = Mirror(database, project).file_texts([task.id for task in own.values()])
            answers |= _predict(
                model, own, shown, files, partial(features_of, database, project, model)
            )
    return [answers.get(place) or [] for place in range(len(tasks))]


def _predict(
    model: ProjectModel,
    tasks: Mapping[int, PredictTask],
    shown_version: str,
    files: Mapping[str, str],
    features: Callable[[Sequence[Task]], Features],
) -> dict[int, Predicted]:
    schema = model.schema
    usable, given = [], {}
    for place, task in tasks.items():
        text = text_of(task.data, schema.text_key)
        if schema.from_files:  # only those that a round has read, so that nothing is fetched here
            text = files.get(text, SetAside.NO_FILE)
        if not isinstance(text, SetAside):
            found = given_spans(task.data, task.predictions, text, schema, shown_version)
            given[place] = found.regions
            usable.append(Task(place, text, extents(found.regions)))
    return {
        place: Predicted(result=result, score=confidence)
        for place, (result, confidence) in model.suggest(usable, given, features(usable)).items()
    }
