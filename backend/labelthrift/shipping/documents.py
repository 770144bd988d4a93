"""Join the labels of passages into those of their documents."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import cast

from labelthrift.labelstudio.api.tasks import RemoteTask, changed_tasks
from labelthrift.labelstudio.documents import Document
from labelthrift.labelstudio.passages import document_id_of, in_place, is_retired, moved
from labelthrift.live.splitting import Documents
from labelthrift.shipping.finished import Finished, LabelledBy


def whole_documents(documents: Documents, passages: Sequence[Finished]) -> list[Finished]:
    """Give each document the labels of its passages. It has none unless all of them have some."""
    finished = {passage.task.id: passage for passage in passages}
    by_document = defaultdict(list)
    for passage in passages:
        by_document[document_id_of(passage.task.data)].append(passage.task)
    whole = []
    for page in changed_tasks(documents.studio, documents.remote.id, None, with_predictions=False):
        for task in page:
            read = documents.read(task)
            document = read.document
            ordered = in_place(by_document[task.id], documents.key, document.text)
            parts = [finished[passage.id] for passage in ordered]
            if parts and all(part.source for part in parts):
                whole.append(_joined(task, document, parts))
            else:
                whole.append(Finished(task, None if read.set_aside else document))
    return whole


def count_lacking(documents: Sequence[Finished]) -> int:
    """Count the documents that have a text and no labels."""
    return sum(whole.document is not None and whole.source is None for whole in documents)


def are_in_step(documents: Sequence[Finished], passages: Sequence[Finished]) -> bool:
    """Whether the documents have just these passages' labels. They may have changed meanwhile."""
    in_use = sum(not is_retired(passage.task.data) for passage in passages)
    joined = sum(len(whole.passages) for whole in documents)
    return joined == in_use and not count_lacking(documents)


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
