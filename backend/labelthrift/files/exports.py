"""A Label Studio export as a dataset."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from labelthrift.core.errors import FileError
from labelthrift.core.questions import LINKED, Question, TaskType, span_questions
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Answer, Judgement, usable_seconds
from labelthrift.files.dataset import Dataset
from labelthrift.files.export_schema import LINKS, UsedTags, is_dialogue, text_fields
from labelthrift.files.export_tasks import exported_tasks, is_flat
from labelthrift.files.fields import Row, class_columns, columns_of, is_prose, named_sources, quoted
from labelthrift.labelstudio.config_tags import listed
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.documents import Document, covers_words, document_of
from labelthrift.labelstudio.given import results_by_version
from labelthrift.labelstudio.html_nesting import TooDeepError
from labelthrift.labelstudio.layout import Layout
from labelthrift.labelstudio.offered import marks_in, offered_in, with_true_origins
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.schema import AnswerTag, DataTag, Schema, SourceKind
from labelthrift.labelstudio.task_data import SetAside, why_unusable


def export_dataset(
    rows: Sequence[Row], job: TaskType | None, control: str, text_key: str, layout: Layout | None
) -> Dataset:
    """Read an export's answers to the questions that have this job, and that `control` names."""
    named = layout.tags_in(columns_of(rows)) if layout else [control, *listed(control)]
    export = Export(rows, named, text_key, layout)
    # In a flat export, a single choice looks like any other field of the data.
    guessed = class_columns(export.columns, ignored=[text_key])
    if not (control or export.tags.names) and is_flat(rows) and len(guessed) == 1:
        dataset = Export(rows, guessed, text_key, layout).dataset(job, guessed[0])
        return dataset.noting(
            f"The classes are read from {quoted(guessed)}. --control changes that."
        )
    return export.dataset(job, control)


class Export:
    def __init__(
        self, rows: Sequence[Row], controls: Collection[str], text_key: str, layout: Layout | None
    ) -> None:
        """Find the export's tags and texts. `controls` name a flat export's columns of choices.

        `text_key` may name several fields, with commas. A project's `layout` overrules it.
        """
        self.tasks = exported_tasks(rows, controls)
        everything = [
            (position, work)
            for position, task in self.tasks.items()
            for work in task.annotations or ()
        ]
        self.submitted = [
            (position, work) for position, work in everything if not work.was_cancelled
        ]
        self.skips = len(everything) - len(self.submitted)
        if not self.submitted:
            raise FileError("has no submitted annotation. Export the project once it has some.")
        # An annotator's number is their place here.
        self.annotators = list(dict.fromkeys(work.annotator for _, work in self.submitted))
        regions = [
            (position, region) for position, work in self.submitted for region in work.result
        ]
        self.tags = UsedTags(region for _, region in regions)

        data = {position: task.data for position, task in self.tasks.items()}
        self.columns = columns_of(data.values())
        # Choose the fields that make up the text: those that were named, or else the likeliest.
        likeliest, self.fields_of = text_fields(data, regions, self.tags.names)
        named = named_sources(self.columns, text_key, layout)
        self.keys = [source.value.removeprefix("$") for source in named]
        if layout and named:
            self.sources = tuple(
                replace(source, name=key) for source, key in zip(named, self.keys, strict=True)
            )
        else:
            keys = self.keys or [likeliest]
            if len({*self.fields_of.values()}) > 1:  # Spans are marked in several fields.
                keys += self.fields_of.values()
            if self.tags.questions(TaskType.CHOICES, []) and not text_key:
                # A class is about all that the task shows.
                others = (name for name in self.columns if name not in self.tags.names)
                keys += (name for name in others if is_prose(self.columns[name]))
            self.keys = list(dict.fromkeys(keys))
            self.sources = tuple(map(self._source, self.keys))

        # Read each task's text from those fields, and count the tasks that have none to use.
        self.documents: dict[int, Document] = {}
        set_aside = Counter[str]()
        for position in data:
            try:
                document = document_of(data[position], self.sources)
                reason = why_unusable(document.text)
            except TooDeepError:
                reason = SetAside.TOO_DEEP
            if reason:
                set_aside[reason] += 1
            else:
                self.documents[position] = document
        self.texts = {position: document.text for position, document in self.documents.items()}
        if not any(position in self.texts for position, _ in self.submitted):
            raise FileError(
                f'has no annotated task with text under "{self.keys[0]}". Give --text-key one of '
                f"its fields ({', '.join(self.columns)}), or export a project that holds its text "
                "in the tasks."
            )
        self.notes = count_notes(set_aside)
        if not named and self.keys != ["text"]:
            self.notes.append(
                f"The text is read from {quoted(self.keys)}. --text-key names another field, or "
                "several."
            )

    def dataset(self, job: TaskType | None, control: str | None) -> Dataset:
        """Read the answers to the questions that have this job, and that `control` names."""
        in_export = self.tags.names
        names = [control] if control in in_export else listed(control or "")
        questions = self.tags.questions(job, names)
        if not questions or {*names} - {*in_export}:
            controls = (
                ", ".join(in_export) or f"not clear; its fields are {', '.join(self.columns)}"
            )
            raise FileError(
                f"has no answers{f' for a {job} job' if job else ''}"
                f"{f' under {control!r}' if control else ''}. Its controls are: {controls}. Give "
                "--job, or --control with the name of the tag or column that holds the answers."
            )
        notes = (
            f'"{name}" is not learned, because its answers are neither spans nor classes. Its time '
            "counts."
            for name in self.tags.unlearned
            if name not in self.columns
        )
        return self._dataset(questions).noting(*notes)

    def all_spans(self) -> Dataset:
        """Read the spans of every control, since each of them took time."""
        return self._dataset(self.tags.questions(TaskType.SPANS, []))

    def _dataset(self, questions: list[Question]) -> Dataset:
        """Read every annotation and prediction as answers to these questions."""
        # Spans count as given if a question is about them, and their own tag is not learned.
        marking = {name for question in questions for name in question.marked_in}
        given = [
            Question(TaskType.SPANS, (), name=name) for name in marking - span_questions(questions)
        ]
        # An export has no config. With this schema, its results are read like a project's.
        schema = Schema(self.sources, tuple(map(self._tag, questions + given)))
        annotations, repairs = self._annotations(schema)
        predictions: dict[str, dict[int, list[Answer]]] = defaultdict(dict)
        for position, document in self.documents.items():
            results = results_by_version(self.tasks[position].predictions, self.tags.multi_label)
            for version, predicted in results.items():
                predictions[version][position] = marks_in(predicted, document, schema)
        asked = []
        for question in questions:
            if question.job is TaskType.SPANS and len(self.keys) > 1:
                question = replace(question, part=self._part(question))
            asked.append(replace(question, marked_in=()) if given else question)
        return Dataset(
            questions=tuple(asked),
            texts=self.texts,
            annotations=annotations,
            notes=tuple(self.notes),
            repairs=repairs,
            predictions=dict(predictions),
            sources=self.sources,
        )

    def _annotations(self, schema: Schema) -> tuple[list[Judgement], Counter[str]]:
        """Read the submitted annotations of the tasks that have a text, and count the repairs."""
        annotations = []
        repairs = Counter[str]()
        for number, (position, exported) in enumerate(self.submitted):
            if not (document := self.documents.get(position)):
                continue
            result, problems = located(exported.result, document, schema.span_sources)
            marked = set(spans_of(result, schema))
            answers = answers_of(result, schema)
            spans = [span for span in marked if covers_words(span.start, span.end, document.text)]
            # A link needs two different spans.
            complete = [
                mark for mark in answers if mark.question != LINKS or len({*mark.about}) == 2
            ]
            repairs.update(problems)
            repairs[Repair.NO_TOKENS] += len(marked) - len(spans)
            repairs[Repair.NOT_GIVEN] += len(answers) - len(complete)
            annotations.append(
                Judgement(
                    id=exported.id or number,
                    task_id=position,
                    annotator=self.annotators.index(exported.annotator),
                    spans=tuple(sorted(spans)),
                    lead_time=usable_seconds(exported.lead_time),
                    submitted_at=0.0,
                    ground_truth=bool(exported.ground_truth),
                    answers=tuple(complete),
                    offered=offered_in(with_true_origins(result, exported.shown), None, schema),
                )
            )
        # The plus drops the counts of 0.
        return annotations, +repairs

    def _tag(self, question: Question) -> AnswerTag:
        """Make up the tag of a question, which points at the field that its spans are in."""
        # The labels are not known yet. With more than one, a link keeps the kind that it has.
        return AnswerTag(
            replace(question, labels=(LINKED, "")), self.keys[self._part(question)], ""
        )

    def _part(self, question: Question) -> int:
        """The place, among the text's fields, of the one that the question's spans quote."""
        key = self.fields_of.get(question.name)
        return self.keys.index(key) if key in self.keys else 0

    def _source(self, key: str) -> DataTag:
        """Guess how the editor showed this field: as a dialogue, as HTML or as plain text."""
        has_turns = any(is_dialogue(task.data.get(key)) for task in self.tasks.values())
        return DataTag(key, f"${key}", SourceKind.TURNS if has_turns else self.tags.source_kind)
