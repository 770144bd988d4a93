"""A Label Studio export as a dataset."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

from labelthrift.core.bio import Repair
from labelthrift.core.errors import FileError
from labelthrift.core.questions import LINKED, LeftOut, Question, TaskType, span_questions
from labelthrift.core.values import Answer, Judgement, usable_seconds
from labelthrift.files.dataset import Dataset
from labelthrift.files.export_schema import LINKS, UsedTags, is_dialogue, text_fields
from labelthrift.files.fields import prose_fields, quoted
from labelthrift.labelstudio.config_tags import listed
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.documents import Document, covers_words, document_of
from labelthrift.labelstudio.exports import ExportedTask
from labelthrift.labelstudio.html_nesting import TooDeepError
from labelthrift.labelstudio.layout import Layout
from labelthrift.labelstudio.offered import marks_in, offered_in, with_true_origins
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.schema import AnswerTag, DataTag, Schema, SourceKind
from labelthrift.labelstudio.task_data import SetAside, why_unusable


class Export:
    def __init__(
        self,
        tasks: Mapping[int, ExportedTask],
        text_key: str | None = None,
        layout: Layout | None = None,
    ) -> None:
        """Find the export's tags and texts.

        `text_key` may name several fields, with commas. A project's `layout` overrules it.
        """
        self.data = {at: task.data for at, task in tasks.items()}
        self.tasks = tasks
        everything = [
            (at, annotation) for at, task in tasks.items() for annotation in task.annotations or ()
        ]
        self.submitted = [
            (at, annotation) for at, annotation in everything if not annotation.was_cancelled
        ]
        self.skips = len(everything) - len(self.submitted)
        if not self.submitted:
            raise FileError("has no submitted annotation. Export the project once it has some.")
        # An annotator's number is their place here.
        self.annotators = list(
            dict.fromkeys(annotation.annotator for _, annotation in self.submitted)
        )
        regions = [
            (at, region) for at, annotation in self.submitted for region in annotation.result or ()
        ]
        self.tags = UsedTags(region for _, region in regions)
        self.fields = list(dict.fromkeys(key for data in self.data.values() for key in data))
        likeliest, self.fields_of = text_fields(self.data, regions, self.tags)
        key = text_key or likeliest
        keys = [key] if key in self.fields else listed(key)
        if len({*self.fields_of.values()}) > 1:  # spans are marked in several fields
            keys += self.fields_of.values()
        if self.tags.of_texts and not text_key:  # a class is about all that the task shows
            keys += (
                name for name in prose_fields([*self.data.values()]) if name not in self.tags.names
            )
        shown = layout.sources_in(self.fields) if layout else ()
        self.sources = tuple(
            replace(source, name=source.value.removeprefix("$")) for source in shown
        )
        self.sources = self.sources or tuple(map(self._source, dict.fromkeys(keys)))
        self.documents: dict[int, Document] = {}
        set_aside = Counter[str]()
        for position, data in self.data.items():
            try:
                document = document_of(data, self.sources)
                reason = why_unusable(document.text)
            except TooDeepError:
                reason = SetAside.TOO_DEEP
            if reason:
                set_aside[reason] += 1
            else:
                self.documents[position] = document
        self.texts = {position: document.text for position, document in self.documents.items()}
        if not any(at in self.texts for at, _ in self.submitted):
            raise FileError(
                f'has no annotated task with text under "{key}". Give --text-key one of its fields '
                f"({', '.join(self.fields)}), or export a project that holds its text in the tasks."
            )
        self.notes = count_notes(set_aside)
        read = [source.name for source in self.sources]
        if not (text_key or shown) and read != ["text"]:
            self.notes.append(
                f"The text is read from {quoted(read)}. --text-key names another field, or several."
            )

    def dataset(self, job: TaskType | None, control: str | None) -> Dataset:
        names = [control] if control in self.tags.names else listed(control or "")
        questions = self.tags.questions(job, names)
        if not questions or {*names} - {*self.tags.names}:
            controls = (
                ", ".join(self.tags.names) or f"not clear; its fields are {', '.join(self.fields)}"
            )
            raise FileError(
                f"has no answers{f' for a {job} job' if job else ''}"
                f"{f' under {control!r}' if control else ''}. Its controls are: {controls}. Give "
                "--job, or --control with the name of the tag or column that holds the answers."
            )
        notes = [
            f'"{name}" is not learned, because its answers are neither spans nor classes. Its time '
            "counts."
            for name in self.tags.unlearned
            if name not in self.fields
        ]
        return self._dataset(questions, notes)

    def all_spans(self) -> Dataset:
        """The spans of every control, since each of them took time."""
        return self._dataset(self.tags.questions(TaskType.SPANS, []), [])

    def _dataset(self, questions: list[Question], notes: list[str]) -> Dataset:
        marking = {name for question in questions for name in question.marked_in}
        given = marking - span_questions(questions)
        read = [*questions, *(Question(TaskType.SPANS, (), name=name) for name in sorted(given))]
        # With more than one label, a link keeps the kind that it has.
        read = [replace(question, labels=(LINKED, "")) for question in read]
        schema = Schema(
            self.sources,
            tuple(
                AnswerTag(question, self.sources[self._part(question)].name, "")
                for question in read
            ),
        )
        annotations = []
        repairs = Counter[str]()
        for number, (position, exported) in enumerate(self.submitted):
            if document := self.documents.get(position):
                result, problems = located(exported.result or [], document, schema.span_sources)
                marked = set(spans_of(result, schema))
                answers = answers_of(result, schema)
                spans = tuple(
                    sorted(
                        span for span in marked if covers_words(span.start, span.end, document.text)
                    )
                )
                whole = tuple(
                    answer
                    for answer in answers
                    if answer.question != LINKS or len({*answer.about}) == 2
                )
                repairs.update(problems)
                repairs[Repair.NO_TOKENS] += len(marked) - len(spans)
                repairs[LeftOut.NOT_GIVEN] += len(answers) - len(whole)
                annotations.append(
                    Judgement(
                        id=exported.id or number,
                        task_id=position,
                        annotator=self.annotators.index(exported.annotator),
                        spans=spans,
                        lead_time=usable_seconds(exported.lead_time),
                        submitted_at=0.0,
                        ground_truth=bool(exported.ground_truth),
                        answers=whole,
                        offered=offered_in(with_true_origins(result, exported.shown), None, schema),
                    )
                )
        asked = tuple(
            replace(
                question,
                marked_in=() if given else question.marked_in,
                part=self._part(question)
                if question.job is TaskType.SPANS and self.sources[1:]
                else None,
            )
            for question in questions
        )
        predictions: dict[str, dict[int, list[Answer]]] = defaultdict(dict)
        for position, document in self.documents.items():
            for version, predicted in self.tasks[position].predicted(self.tags.multi_label).items():
                predictions[version][position] = marks_in(predicted, document, schema)
        notes = [*self.notes, *notes]
        return Dataset(
            questions=asked,
            texts=self.texts,
            annotations=annotations,
            notes=tuple(notes),
            repairs=+repairs,
            predictions=dict(predictions),
            sources=self.sources,
        )

    def _part(self, question: Question) -> int:
        names = [source.name for source in self.sources]
        key = self.fields_of.get(question.name)
        return names.index(key) if key in names else 0

    def _source(self, key: str) -> DataTag:
        has_turns = any(is_dialogue(data.get(key)) for data in self.data.values())
        return DataTag(key, f"${key}", SourceKind.TURNS if has_turns else self.tags.source_kind)
