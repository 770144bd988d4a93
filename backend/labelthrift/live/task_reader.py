"""One task of Label Studio's, as our copy holds it."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from labelthrift.core.hashing import fingerprint
from labelthrift.core.repairs import Repair
from labelthrift.features.hints import Hints, packed
from labelthrift.labelstudio.api.tasks import RemoteAnnotation, RemoteTask
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.given import ForeignPrediction, given_spans, results_by_version
from labelthrift.labelstudio.html_nesting import TooDeepError
from labelthrift.labelstudio.offered import marks_in, without_given
from labelthrift.labelstudio.passages import document_id_of, is_retired
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.renames import renamed
from labelthrift.labelstudio.results import content_of
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.task_data import SetAside, shown_value, storable, why_unusable
from labelthrift.store.tables import StoredAnnotation, StoredTask


@dataclass(frozen=True)
class ReadTask:
    """A task of Label Studio's, with its text made plain and its spans found in that text."""

    id: int
    document: Document
    address: str | None
    set_aside: SetAside | None
    problems: Counter[Repair]
    annotations: list[RemoteAnnotation]  # with plain regions
    hints: bytes | None = None  # None unless the model to learn from has a prediction for it
    is_retired: bool = False  # it is a passage that is no longer in its document

    def row(self, project_id: int) -> StoredTask:
        """Make the task's row for our copy."""
        document = self.document
        shown = document.for_editor(document.given)
        if self.set_aside:  # it is still served in the end, so it needs its spans, and no more
            document = Document("", given=shown)
        return StoredTask(
            project_id=project_id,
            id=self.id,
            text=document.text,
            pieces=document.pieces or None,
            address=self.address,
            hints=self.hints,
            document_id=self.document.passage_of,
            # Migrated rows have None here, and False would make each of them look edited.
            is_retired=self.is_retired or None,
            text_hash=document.task(self.id).content_hash,
            set_aside=self.set_aside and self.set_aside.name,
            given=document.given,
            given_content=content_of(shown) if shown else None,
            span_problems={kind.name: count for kind, count in self.problems.items()} or None,
        )

    def annotation_rows(self, project_id: int) -> list[StoredAnnotation]:
        """Make the rows of the task's annotations for our copy."""
        return [
            StoredAnnotation(
                project_id=project_id,
                task_id=self.id,
                digest=fingerprint(annotation),
                has_link=any("from_id" in region for region in annotation.result),
                **vars(annotation),
            )
            for annotation in self.annotations
        ]


def hints_of(tasks: Iterable[ReadTask]) -> Hints:
    """Gather what the model to learn from has predicted for these tasks, by each text's hash."""
    return Hints.of(
        {task.document.task(0).content_hash: task.hints for task in tasks if task.hints is not None}
    )


@dataclass(frozen=True)
class TaskReader:
    """Reads the tasks of one project, by its labelling config."""

    schema: Schema
    files: TextFiles | None  # None where nothing may be fetched
    shown_version: str = ""  # whose given spans come first
    renames: Mapping[str, str] = field(default_factory=dict)
    learn_from: str = ""

    def read(self, task: RemoteTask, fetched: Mapping[str, Document]) -> ReadTask:
        """Read a task's text, its given spans and its annotations, or why it is set aside.

        `fetched` are documents that need not be fetched again, by their address.
        """
        schema = self.schema
        address = None
        values = [shown_value(task.data, source.value) for source in schema.sources]
        if schema.from_files:
            address = storable(values[0]) if len(values) == 1 else json.dumps(values)
        problems: Counter[Repair] = Counter()
        document = fetched.get(address or "") or self._document(values, problems)
        if problems:  # a file is missing, so have the next look fetch them all again
            address = None
        set_aside: SetAside | None
        if isinstance(document, SetAside):
            set_aside = document
            document = Document("")
        else:
            set_aside = why_unusable(document.text)
        predictions = [
            replace(prediction, result=renamed(prediction.result, self.renames))
            for prediction in task.predictions
        ]
        given, problems_of_given = given_spans(
            task.data, predictions, document, schema.given, self.shown_version
        )
        if not set_aside and len(given) < schema.fewest_given:
            set_aside = SetAside.TOO_FEW_SPANS
        annotations = []
        problems += problems_of_given
        for annotation in task.annotations:
            if not set_aside:
                result, repairs = located(
                    renamed(annotation.result, self.renames), document, schema.span_sources
                )
                shown = annotation.shown and self._suggested(annotation.shown, document, given)
                annotation = replace(annotation, result=result, shown=shown)
                problems += repairs
            annotations.append(annotation)
        hints = self._hints(predictions, document)
        document = replace(document, given=given, passage_of=document_id_of(task.data))
        return ReadTask(
            task.id,
            document,
            address,
            set_aside,
            problems,
            annotations,
            hints,
            is_retired(task.data),
        )

    def _suggested(self, shown: Result, document: Document, given: Result) -> Result:
        """Extract the suggestions from what the editor showed, which has the given spans too."""
        plain, _ = located(renamed(shown, self.renames), document, self.schema.span_sources)
        return without_given(plain, given)

    def _hints(self, predictions: list[ForeignPrediction], document: Document) -> bytes | None:
        """What the model to learn from says about the task, if it has a prediction for it."""
        results = results_by_version(predictions, self.schema.multi_label)
        if not self.learn_from or self.learn_from not in results:
            return None
        return packed(marks_in(results[self.learn_from], document, self.schema))

    def _document(self, values: list[object], problems: Counter[Repair]) -> Document | SetAside:
        """Make one document of a task's fields, or say why the task must be set aside.

        A file that no question points at may be missing, which is counted in `problems`.
        """
        needed = {self.schema.sources[0].name, *(tag.to_name for tag in self.schema.tags)}
        contents = []
        for source, value in zip(self.schema.sources, values, strict=True):
            if source.from_files:
                value = self.files.read(storable(value)) if self.files else SetAside.NO_FILE
            if isinstance(value, SetAside) and value is not SetAside.NO_TEXT:
                if source.name in needed:
                    return value
                problems[Repair.UNREAD_FIELD] = 1
            contents.append(None if isinstance(value, SetAside) else value)
        try:
            return Document.of(self.schema.sources, contents)
        except TooDeepError:
            return SetAside.TOO_DEEP
