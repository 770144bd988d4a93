"""Join the labels of passages into those of their documents."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import cast

from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.tasks import RemoteTask, changed_tasks
from labelthrift.labelstudio.documents import Document
from labelthrift.labelstudio.passages import document_id_of, in_place, moved
from labelthrift.live.splitting import Documents
from labelthrift.shipping.finished import Finished, LabelledBy
from labelthrift.store.tables import Project


def whole_documents(
    studio: Studio, project: Project, passages: Sequence[Finished]
) -> list[Finished]:
    """Give each document the labels of its passages. It has none unless all of them have some."""
    documents = Documents(studio, project)
    finished = {passage.task.id: passage for passage in passages}
    by_document = defaultdict(list)
    for passage in passages:
        by_document[document_id_of(passage.task.data)].append(passage.task)
    whole = []
    for page in changed_tasks(studio, documents.remote.id, None, with_predictions=False):
        for task in page:
            document = documents.read(task).document
            ordered = in_place(by_document[task.id], documents.key, document.text)
            parts = [finished[passage.id] for passage in ordered]
            is_labelled = parts and all(part.source for part in parts)
            whole.append(_joined(task, document, parts) if is_labelled else Finished(task, None))
    return whole


def _joined(task: RemoteTask, document: Document, passages: Sequence[Finished]) -> Finished:
    """Put the passages' results together. The document is as sure as its least sure passage."""
    by_people = [passage.resolved for passage in passages if passage.resolved]
    by_model = [passage for passage in passages if not passage.resolved]
    sureness = [passage.sureness for passage in passages]
    labelled_by = LabelledBy.BOTH if by_people else LabelledBy.MODEL
    return Finished(
        task,
        document,
        labelled_by if by_model else LabelledBy.HUMAN,
        [
            region
            for passage in passages
            for region in moved(passage.result, passage.start, suffix=f"_{passage.task.id}")
        ],
        unjudged={label for passage in passages for label in passage.unjudged},
        sureness=None if None in sureness else min(cast(list[float], sureness)),
        resolved=None if by_model else min(by_people, key=attrgetter("reason")),
        is_aided=any(passage.is_aided for passage in passages),
        trusted=by_model[0].trusted and all(passage.trusted for passage in by_model)
        if by_model
        else None,
        passages=passages,
    )
