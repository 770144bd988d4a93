"""What a model says about tasks, as results for the editor."""

from collections.abc import Mapping, Sequence

from labelthrift.corpus.values import Task
from labelthrift.formats.label_config import Schema
from labelthrift.formats.results import Result, answered, result_of
from labelthrift.learners.crf import Crf
from labelthrift.learners.index import TokenIndex
from labelthrift.learners.instances import Instances
from labelthrift.learning.settings import Predictor


def suggest(
    predictor: Predictor,
    schema: Schema,
    tasks: Sequence[Task],
    index: TokenIndex,
    given: Mapping[int, Result],
) -> tuple[list[Result], list[float]]:
    """A result and a confidence for each task. `index` holds these tasks, in this order."""
    if isinstance(predictor, Crf):
        found = zip(tasks, predictor.spans(index), strict=True)
        results = [result_of(spans, task.text, schema) for task, spans in found]
        return results, predictor.confidence(index).tolist()
    instances = Instances.build(index, schema.job, predictor.vocabulary)
    chosen = zip(tasks, predictor.answers(instances, len(tasks)), strict=True)
    results = [answered(given.get(task.id, []), answers, schema) for task, answers in chosen]
    return results, predictor.confidence(instances, len(tasks)).tolist()
