"""Plain JSON records: a text with its labels, its entities, or its entities and their relations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pydantic import AliasChoices, BaseModel, Field, field_validator, model_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.core.questions import LINKED, TaskType
from labelthrift.core.values import Answer, Extent, Judgement, Span
from labelthrift.files.dataset import Dataset, asking, untimed
from labelthrift.files.fields import Row, columns_of, named_column, named_sources, shown_fields
from labelthrift.files.tags import add_entities
from labelthrift.files.tool_records import make_plain
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.documents import covers_words, document_of
from labelthrift.labelstudio.layout import Layout
from labelthrift.labelstudio.schema import DataTag
from labelthrift.labelstudio.task_data import why_unusable

NO_ENTITIES = 'records left out because they have no "entities", not even an empty list'
# These have their usual meaning in a record, even where a project has a tag of the same name.
USUAL_FIELDS = ("text", "entities", "spans", "relations", "answer", "tags")
JOBS = {"labels": TaskType.CHOICES, "entities": TaskType.SPANS, "ner_tags": TaskType.SPANS}


class _Entity(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    start: int = Field(validation_alias=AliasChoices("start", "start_offset"))
    end: int = Field(validation_alias=AliasChoices("end", "end_offset"))
    label: str

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: object) -> object:
        """Accept an entity that is written as [start, end, label]."""
        if isinstance(value, list):
            return dict(zip(("start", "end", "label"), value, strict=False))
        return value


class _Answer(BaseModel, coerce_numbers_to_str=True):
    """An answer to a question that is named, as in the training sets that `predict` writes."""

    control: str
    label: str
    offsets: list[int] = []


class _Record(BaseModel, coerce_numbers_to_str=True):
    text: str | None
    doc: str | None = None
    labels: list[str] | None = Field(
        None, validation_alias=AliasChoices("labels", "accept", "label")
    )
    entities: list[_Entity] | None = Field(None, validation_alias=AliasChoices("entities", "spans"))
    relations: list[dict[str, object]] | None = None
    # The other modules of this package fill these in.
    named: list[_Answer] = Field([], alias="our named")
    judged: dict[str, object] = Field({}, alias="our judged")  # the only classes checked for
    has_gaps: bool = Field(False, alias="our has_gaps")  # some of its tags are unknown
    left_out: str | None = Field(None, alias="our left_out")  # why it is no example

    @field_validator("labels", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        """Accept a single class in place of a list. A blank one means that there is none."""
        if isinstance(value, str | int):
            return [str(value)] if str(value).strip() else None
        return value


def read_records(
    rows: list[Row],
    job: TaskType | None,
    control: str = "",
    text_key: str = "",
    layout: Layout | None = None,
) -> Dataset:
    """Read the records of any tool. `control` and `text_key` name any unusual fields.

    With a project's `layout`, a record's classes are kept beside its spans.
    """
    fields = columns_of(rows)
    sources = named_sources(fields, text_key, layout)
    control = control and named_column(fields, control, "--control")
    make_plain(rows)
    usual = _usual_name(control, rows)
    for position, row in enumerate(rows):
        if control in row:
            row[usual] = row[control]
        if "answered" not in row:
            _read_fields(row, sources, layout)
        elif layout:
            # It is from a training set that `predict` wrote, with the text as it was read.
            row |= {"our named": row.get("answers", []), "labels": None}
        is_tagged = "tokens" in row and row.keys() & {"ner_tags", "tags"}
        if is_tagged and "spans" not in row and usual != "entities":
            add_entities(row, position)
    if not any("text" in row for row in rows):
        raise FileError(
            f'has records with the fields {", ".join(fields) or "none"}. They need "text" with '
            '"labels" or "entities", or "tokens" with "ner_tags". --text-key and --control name '
            "others."
        )
    return replace(_dataset(rows, job or JOBS.get(usual), bool(layout)), sources=sources)


def _dataset(rows: Sequence[Row], job: TaskType | None, keeps_classes: bool) -> Dataset:
    """Read records that have our own names for their fields as a dataset.

    Without `job`, the records tell it. `keeps_classes` keeps a record's classes beside its spans.
    """
    records = [parsed(_Record, row, position) for position, row in enumerate(rows)]
    job = job or _recognise(records)
    classes = {label for record in records for label in record.labels or ()}
    kinds = {entity.label for record in records for entity in record.entities or ()}
    texts = {}
    annotations = []
    documents = {}
    set_aside: Counter[str] = Counter()
    for position, record in enumerate(records):
        text = record.text or ""
        has_classes = record.labels is not None or record.named
        lacks_spans = (
            job is not TaskType.CHOICES and record.entities is None and not record.relations
        )
        if reason := why_unusable(text) or record.left_out:
            set_aside[reason] += 1
            continue
        if lacks_spans and not (keeps_classes and has_classes):
            set_aside[NO_ENTITIES] += 1
            continue
        texts[position] = text
        if record.doc is not None:
            documents[position] = record.doc
        if job is not TaskType.CHOICES or has_classes:
            # A record says nothing about the labels that it was not checked for.
            unjudged = kinds if lacks_spans or record.has_gaps else set()
            if record.judged or not has_classes:
                unjudged = unjudged | classes.difference(record.judged)
            annotation = _annotation(record, text, position, job, keeps_classes)
            annotations.append(replace(annotation, unjudged=tuple(sorted(unjudged))))
    notes = list({row["our note"] for row in rows if row.get("our note")})
    if job is not TaskType.CHOICES and classes:
        notes.append("The records have classes too, which are learned only with --job choices.")
    if job is TaskType.RELATIONS:
        notes.append(
            "The links are learned, and their entities are taken as given. --job spans learns "
            "those."
        )
    return Dataset(asking(job), texts, annotations, documents, (*notes, *count_notes(set_aside)))


def _read_fields(row: Row, sources: tuple[DataTag, ...], layout: Layout | None) -> None:
    """Put the record's text, and its answers to a project's questions, under our own names."""
    if shown := shown_fields(sources, row):
        text = document_of(row, sources).text
        field = row[shown[0]]
        # Offsets count in the field as it stands, and not in a sentence or a page around it.
        has_offsets = any(map(row.get, ("entities", "spans", "tokens")))
        is_moved = has_offsets and isinstance(field, str) and not text.startswith(field)
        row["text"] = field if is_moved else text
    row["our named"] = []
    for tag in layout.tags_in(row) if layout else ():
        if tag not in USUAL_FIELDS and row[tag] is not None:
            given = row.pop(tag)
            labels = given if isinstance(given, list) else [given]
            row["our named"] += (
                {"control": tag, "label": str(label)} for label in labels if label != ""
            )


def _usual_name(field: str, rows: Iterable[Row]) -> str:
    """The name under which records usually have what this field holds."""
    for row in rows:
        match row.get(field):
            case [list() | {"label": _}, *_]:
                return "entities"
            case list(tags) if "O" in tags or field == "ner_tags":
                return "ner_tags"
            case str() | int() | [str() | int(), *_]:
                return "labels"
    return field


def _recognise(records: Sequence[_Record]) -> TaskType:
    """Tell the job from what the records hold: links before spans, and spans before classes."""
    if any(record.relations for record in records):
        return TaskType.RELATIONS
    if any(record.entities for record in records):
        return TaskType.SPANS
    if any(record.labels or record.named or record.judged for record in records):
        return TaskType.CHOICES
    raise FileError('has no record with "labels" or "entities". Give a file that is labelled.')


def _annotation(
    record: _Record, text: str, position: int, job: TaskType, keeps_classes: bool
) -> Judgement:
    """The record's answers to a question of this job."""

    def extent(start: int, end: int) -> Extent:
        """Return these offsets, or refuse them if they cover no word of the text."""
        if not covers_words(start, end, text):
            raise FileError(
                f"has an entity from {start} to {end} in record {position + 1}, which is no part "
                f"of its text of {len(text)} characters. Give offsets in characters, from 0."
            )
        return start, end

    classes = [Answer((), label) for label in record.labels or ()]
    for named in record.named:
        about = tuple(map(extent, named.offsets[::2], named.offsets[1::2]))
        classes.append(Answer(about, named.label, named.control))
    if job is TaskType.CHOICES:
        return untimed(position, (), classes)
    # Where answers that are named are about spans, they hold the entities too.
    spans = [
        Span(*answer.about[0], answer.label, answer.question)
        for answer in classes
        if len(answer.about) == 1
    ] or [Span(*extent(entity.start, entity.end), entity.label) for entity in record.entities or ()]
    answers = classes if keeps_classes else []
    if job is TaskType.TYPING:
        answers += [Answer(span.as_answer.about, span.label) for span in spans]
    if job is TaskType.RELATIONS:
        answers += _links(record, position)
    return untimed(position, spans, answers)


def _links(record: _Record, position: int) -> Iterator[Answer]:
    """The record's relations, each from its earlier span, without any of a span to itself."""
    extents = {entity.id: (entity.start, entity.end) for entity in record.entities or ()}
    for relation in record.relations or ():
        ends = [str(relation.get(key, relation.get(f"{key}_id"))) for key in ("from", "to")]
        if not {*ends} <= extents.keys():
            raise FileError(
                f"has a relation from {ends[0]!r} to {ends[1]!r} in record {position + 1}. Give "
                '"from" and "to" the ids of two of its entities.'
            )
        pair = sorted({extents[end] for end in ends})
        if len(pair) == 2:
            yield Answer(tuple(pair), str(relation.get("type") or LINKED))
