"""Read predictions, and write those of our own model versions and no others."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from label_studio_sdk.core.api_error import ApiError

from labelthrift.labelstudio.api.client import Studio, unless_gone
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.api.tasks import WITH_PREDICTIONS, condition, listed, listed_by_id
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.ordering import PREDICT_VERSION, QUEUE_VERSION, family_of

log = logging.getLogger(__name__)
# Deleting a version is one transaction of about 10 ms per prediction, which holds up every Submit.
MOST_DELETED_AT_ONCE = 250
# A bulk import touches every task of the project. So it pays only from this many predictions, and
# one more for each so many tasks.
LEAST_BULK = 10
TASKS_PER_BULK_ENTRY = 2000
# On SQLite a bulk import may fail past 250,000 tasks.
MOST_TASKS_FOR_BULK = 200_000
# An import is one transaction too.
MOST_IMPORTED_AT_ONCE = 2000
# nginx takes 1 MB by default. A batch that a proxy refuses all the same is halved.
MOST_BYTES_AT_ONCE = 900_000


@dataclass(frozen=True)
class Prediction:
    task_id: int
    score: float
    result: Result
    # Only a prediction that was read from Label Studio has these.
    id: int = 0
    updated_at: float = 0.0
    version: str = ""

    def fields(self, version: str) -> dict[str, Any]:
        """What is sent to store it. Label Studio finds the labelling config through the task."""
        return {
            "task": self.task_id,
            "score": self.score,
            "result": self.result,
            "model_version": version,
        }


def count_by_version(studio: Studio, project_id: int) -> dict[str, int]:
    return dict(studio.request("GET", f"/api/projects/{project_id}/model-versions/"))


def count_entries(counts: Mapping[str, int]) -> int:
    """Add up the predictions of our queues, given the count of each version."""
    return sum(counts[version] for version in counts if family_of(version) == QUEUE_VERSION)


def read_all(studio: Studio, project_id: int, version: str = QUEUE_VERSION) -> Iterator[Prediction]:
    """Read every prediction of the project that is of this version's family."""
    ours = condition("predictions_model_versions", "contains", "List", [version])
    return _stored(listed(studio, project_id, WITH_PREDICTIONS, [ours]), version)


def create_many(
    studio: Studio,
    project: RemoteProject,
    predictions: Sequence[Prediction],
    version: str = QUEUE_VERSION,
) -> Iterator[tuple[int, int]]:
    """Store predictions: in bulk where that pays, and then singly any that are missing.

    It yields the id of each one's task, and its own id, as they are stored.
    """
    missing = {prediction.task_id: prediction for prediction in predictions}
    is_worthwhile = len(predictions) >= LEAST_BULK + project.tasks / TASKS_PER_BULK_ENTRY
    if is_worthwhile and project.tasks <= MOST_TASKS_FOR_BULK:
        for stored in create_in_bulk(studio, project.id, predictions, version):
            missing.pop(stored.task_id, None)
            yield stored.task_id, stored.id
    for task, prediction in missing.items():
        yield task, int(studio.sdk.predictions.create(**prediction.fields(version)).id)


def create_in_bulk(
    studio: Studio, project_id: int, predictions: Sequence[Prediction], version: str = QUEUE_VERSION
) -> list[Prediction]:
    """Import predictions, and return those that were stored.

    Label Studio drops any with a label that it does not know.
    """
    in_batches(
        lambda batch: studio.sdk.projects.import_predictions(project_id, request=batch),
        [prediction.fields(version) for prediction in predictions],
    )
    # The import returns no ids.
    return read_of(studio, project_id, [prediction.task_id for prediction in predictions], version)


def rescore(studio: Studio, prediction_id: int, score: float, version: str) -> None:
    studio.sdk.predictions.update(prediction_id, score=score, model_version=version)


def update(studio: Studio, prediction_id: int, new: Prediction, version: str) -> None:
    studio.sdk.predictions.update(prediction_id, **new.fields(version))


def delete(studio: Studio, prediction_id: int) -> None:
    with unless_gone():
        studio.sdk.predictions.delete(prediction_id)


def delete_ours(
    studio: Studio, project_id: int, versions: Sequence[str] = (QUEUE_VERSION, PREDICT_VERSION)
) -> None:
    """Delete all of a project's predictions that are of these versions' families."""
    for version, count in count_by_version(studio, project_id).items():
        if family_of(version) not in versions:
            continue
        # Deleting a whole version holds up every Submit, so a large one is thinned out first.
        if count > MOST_DELETED_AT_ONCE:
            singly = list(read_all(studio, project_id, version))[MOST_DELETED_AT_ONCE:]
            log.info("Deleting %d predictions one at a time", len(singly))
            for prediction in singly:
                delete(studio, prediction.id)
        path = f"/api/projects/{project_id}/model-versions/"
        studio.request("DELETE", path, {"model_version": version})


def read_of(
    studio: Studio, project_id: int, task_ids: Sequence[int], version: str = QUEUE_VERSION
) -> list[Prediction]:
    """Read those predictions of these tasks that are of this version's family."""
    return list(_stored(listed_by_id(studio, project_id, WITH_PREDICTIONS, task_ids), version))


def in_batches(send: Callable[[list[Any]], object], requests: list[Any]) -> None:
    """Have `send` import these. A batch that is too large is halved, down to a single one."""
    half = len(requests) // 2
    fits = (
        len(requests) <= MOST_IMPORTED_AT_ONCE and len(json.dumps(requests)) <= MOST_BYTES_AT_ONCE
    )
    if fits or not half:
        try:
            send(requests)
            return
        except ApiError as error:
            if error.status_code != HTTPStatus.REQUEST_ENTITY_TOO_LARGE or not half:
                raise
    in_batches(send, requests[:half])
    in_batches(send, requests[half:])


def _stored(tasks: Iterable[Any], version: str) -> Iterator[Prediction]:
    """Pick the predictions of this version's family out of the SDK's tasks."""
    for task in tasks:
        for prediction in task.predictions:
            if family_of(prediction.model_version) == family_of(version):
                yield Prediction(
                    task.id,
                    prediction.score or 0.0,
                    prediction.result,
                    prediction.id,
                    prediction.updated_at.timestamp(),
                    prediction.model_version,
                )
