"""Answer Label Studio's requests for predictions from the project's stored CRF."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, Field

from labelthrift.corpus.tokens import Tokenizer
from labelthrift.corpus.values import Task
from labelthrift.formats.ordering import PREDICT_VERSION
from labelthrift.formats.results import Result, result_of
from labelthrift.formats.task_data import SetAside, text_of
from labelthrift.learners.index import TokenIndex
from labelthrift.store.database import Database
from labelthrift.store.models import load_model


class PredictTask(BaseModel):
    data: dict[str, object]
    project: int | None = Field(default=None, gt=0, lt=2**31)


class Predicted(BaseModel):
    result: Result
    score: float
    model_version: str = PREDICT_VERSION


def predict(
    database: Database, tasks: Sequence[PredictTask], project_id: int | None = None
) -> list[Predicted | list[None]]:
    """An answer per task. Without a model or a text it is [], which Label Studio does not store."""
    answers: list[Predicted | list[None]] = [[] for _ in tasks]
    places = defaultdict(list)
    for place, task in enumerate(tasks):
        places[project_id or task.project].append(place)
    for project, own_places in places.items():
        model = load_model(database, project) if project else None
        if model is None:
            continue
        texts = {place: text_of(tasks[place].data, model.schema.text_key) for place in own_places}
        usable = [Task(*item) for item in texts.items() if not isinstance(item[1], SetAside)]
        index = TokenIndex.build(usable, Tokenizer.installed(model.language))
        found = zip(usable, model.crf.spans(index), model.crf.confidence(index), strict=True)
        for each, spans, confidence in found:
            result = result_of(spans, each.text, model.schema)
            answers[each.id] = Predicted(result=result, score=confidence)
    return answers
