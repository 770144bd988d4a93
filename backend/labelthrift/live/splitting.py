"""Keep a project of passages in step with its documents, a page of them at a time.

Each step compares what Label Studio has with what it should have. So it is safe to repeat, and to
cut short.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from more_itertools import chunked

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.language import detect_language
from labelthrift.core.passages import passages_of
from labelthrift.core.values import Extent
from labelthrift.findings import say
from labelthrift.labelstudio.api import passages as api
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import ProjectMissingError, get_project
from labelthrift.labelstudio.api.tasks import (
    UNKNOWN_ANNOTATOR,
    RemoteAnnotation,
    RemoteTask,
    all_task_ids,
    changed_tasks,
    tasks_by_id,
)
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.given import results_by_version
from labelthrift.labelstudio.passages import (
    can_be_split,
    in_place,
    passage_data,
    result_within,
    text_key,
    uncuttable,
)
from labelthrift.labelstudio.quotes import located
from labelthrift.live.project_ordering import same_project
from labelthrift.live.task_reader import ReadTask, TaskReader
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Splitting
from labelthrift.store.tables import Project

DOCUMENTS_AT_ONCE = 100
# A change is dated before it is committed, so each pass looks this many seconds further back.
LOOK_BACK_SECONDS = 10


class Documents:
    """The project of documents that a project of passages was made from. It is only read."""

    def __init__(self, studio: Studio, project: Project) -> None:
        assert project.split_from
        self.studio = studio
        try:
            self.remote = get_project(studio, project.split_from)
        except ProjectMissingError:
            raise ProjectMissingError(say("documents-gone", project=project.split_from)) from None
        schema = parse_config(self.remote.label_config, self.remote.id, has_given=False)
        if self.remote.created_at != project.splitting.created_at or not can_be_split(schema):
            raise LabelthriftError(
                f"Project {self.remote.id} no longer holds the documents that were split into "
                f"project {project.id}. Put its labelling config back, or check LABEL_STUDIO_URL."
            )
        self.schema = schema
        self.key = text_key(schema)
        self._reader = TaskReader(
            replace(schema, sources=schema.sources[:1]), TextFiles(studio, self.remote.id)
        )

    def read(self, task: RemoteTask) -> ReadTask:
        return self._reader.read(task, {})

    def predictions(self, task: RemoteTask, read: ReadTask) -> dict[str, Result]:
        """Give each other model's result for a document, with its offsets put right."""
        return {
            version: located(result, read.document, self._reader.schema.span_sources)[0]
            for version, result in results_by_version(task.predictions).items()
        }


def follow_documents(
    settings: Settings, studio: Studio, store: ProjectStore, project: Project
) -> bool:
    """Update the passages of the next page of changed documents. Returns if more may follow."""
    same_project(studio, store, project)
    documents = Documents(studio, project)
    url = f"{settings.studio_link}/projects/{documents.remote.id}/data"
    mark = project.splitting
    began = mark.began or studio.now
    changed = changed_tasks(
        studio, documents.remote.id, mark.since, True, mark.after, DOCUMENTS_AT_ONCE
    )
    if page := next(changed, None):
        # The second look finds any doubles from a killed try whose import was still under way.
        if _update(documents, project, page, url):
            _update(documents, project, page, url)
        store.save(splitting=replace(mark, after=page[-1].id, began=began))
        return True
    # Label Studio does not date deleted documents, nor passages that were lost in a restore. So
    # look for both if this pass found changed documents, or if the counts have changed.
    known = store.mirror.document_ids()
    # Our copy may still lack this pass's new passages, so (0, 0) has the next pass look again.
    counts = (0, 0) if mark.after else (documents.remote.tasks, len(known))
    if mark.after or counts != mark.counts:
        present = all_task_ids(studio, documents.remote.id)
        for lacking in chunked(sorted(present - known), DOCUMENTS_AT_ONCE):
            _update(documents, project, tasks_by_id(studio, documents.remote.id, lacking), url)
        deleted = sorted(known - present)
        for passage in chain(*api.passages_by_document(studio, store.id, deleted).values()):
            api.retire(studio, passage)
    store.save(splitting=Splitting(mark.created_at, began - LOOK_BACK_SECONDS, counts=counts))
    return False


def _update(documents: Documents, project: Project, page: Sequence[RemoteTask], url: str) -> bool:
    """Give these documents the passages that their texts call for. Returns if any were new."""
    studio = documents.studio
    existing = api.passages_by_document(studio, project.id, [task.id for task in page])
    read = [documents.read(task) for task in page]
    language = project.options.language or detect_language(task.document.text for task in read)
    new = []
    for task, document in zip(page, read, strict=True):
        text = document.document.text
        old = existing[task.id]
        # A text that cannot be read just now keeps its passages.
        if document.set_aside or in_place(old, documents.key, text):
            continue
        # Work carries over only once. After an edit, it would be about another text.
        work = [] if old else [work for work in document.annotations if not work.skipped]
        predictions = {} if old else documents.predictions(task, document)
        results = [*(annotation.result for annotation in work), *predictions.values()]
        spans = [extent for result in results for extent in uncuttable(result)]
        # A passage whose text is unchanged keeps its task. Among equal ones, work comes first.
        by_text = defaultdict(list)
        for passage in sorted(old, key=lambda passage: -len(passage.annotations)):
            by_text[passage.data.get(documents.key)].append(passage)
        lacking = []
        kept_work = []
        for extent in passages_of(text, language, spans):
            data = passage_data(documents.key, text, extent, task.id, url)
            if same := by_text[data[documents.key]]:
                kept_work += _work_on(same[0])
                api.set_data(studio, same.pop(0), data)
            else:
                lacking.append({"data": data} | _carried_over(work, predictions, extent, len(text)))
        for passage in chain(*by_text.values()):
            # A double from a killed try has the same carried-over work, which must count once.
            copies = [work for work in _work_on(passage) if work in kept_work]
            api.retire(studio, passage, len(copies))
        new += [lacking] if lacking else []
    api.create(studio, project.id, new)
    return bool(new)


def _work_on(passage: RemoteTask) -> list[object]:
    """Describe each annotation by all that a copy of it would share."""
    return [
        (passage.data, work.annotator, work.result, work.lead_time) for work in passage.annotations
    ]


def _carried_over(
    work: Sequence[RemoteAnnotation],
    predictions: dict[str, Result],
    passage: Extent,
    length: int,
) -> dict[str, Any]:
    """Give a passage its part of a document's labels, and of the time that they took."""
    share = (passage[1] - passage[0]) / length
    return {
        "annotations": [
            {
                "result": result_within(annotation.result, passage),
                "lead_time": annotation.lead_time and annotation.lead_time * share,
                "ground_truth": annotation.ground_truth,
            }
            | (
                {}
                if annotation.annotator == UNKNOWN_ANNOTATOR
                else {"completed_by": annotation.annotator}
            )
            for annotation in work
        ],
        "predictions": [
            {"model_version": version, "result": result_within(result, passage)}
            for version, result in predictions.items()
        ],
    }
