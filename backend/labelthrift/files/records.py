"""Plain JSON records: a text with its labels, its entities, or its entities and their relations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.core.questions import LINKED, TaskType
from labelthrift.core.values import PART_BREAK, Answer, Extent, Judgement, Span
from labelthrift.files.dataset import Dataset, asking, untimed
from labelthrift.files.fields import named_column
from labelthrift.files.token_records import read_tags_as_entities
from labelthrift.files.tool_records import plain_records
from labelthrift.labelstudio.config_tags import listed
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.documents import covers_words
from labelthrift.labelstudio.layout import Layout, fields_of, plain_sources, text_of
from labelthrift.labelstudio.schema import DataTag
from labelthrift.labelstudio.task_data import storable, why_unusable

NO_ENTITIES = 'records left out because they have no "entities", not even an empty list'
# These have their usual meaning in a record, even where a project has a tag of the same name.
USUAL_FIELDS = ("text", "entities", "spans", "relations", "answer", "tags")
JOBS = {"labels": TaskType.CHOICES, "entities": TaskType.SPANS, "ner_tags": TaskType.SPANS}


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Entity(_Lenient):
    id: str | None = None
    start: int = Field(validation_alias=AliasChoices("start", "start_offset"))
    end: int = Field(validation_alias=AliasChoices("end", "end_offset"))
    label: str

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, value: object) -> object:
        if isinstance(value, list):
            return dict(zip(("start", "end", "label"), value, strict=False))
        return value


class _Relation(_Lenient):
    source: str = Field(validation_alias=AliasChoices("from", "from_id"))
    target: str = Field(validation_alias=AliasChoices("to", "to_id"))
    kind: str | None = Field(None, validation_alias="type")


class _Answer(_Lenient):
    """As in the training sets that `predict` writes."""

    control: str
    label: str
    offsets: list[int] = []


class _Record(_Lenient):
    text: str | None
    doc: str | None = None
    labels: list[str] | None = Field(
        None, validation_alias=AliasChoices("labels", "accept", "label")
    )
    entities: list[_Entity] | None = Field(None, validation_alias=AliasChoices("entities", "spans"))
    relations: list[_Relation] | None = None
    # The other modules of this package fill these in.
    named: list[_Answer] | None = Field(None, alias="our named")  # with their questions' names
    judged: list[str] | None = Field(None, alias="our judged")  # the only classes checked for
    has_gaps: bool = Field(False, alias="our has_gaps")  # some of its tags are unknown
    left_out: str | None = Field(None, alias="our left_out")  # why it is no example

    @field_validator("labels", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        if isinstance(value, str):
            return [value] if value.strip() else None
        return [str(value)] if isinstance(value, int) else value


def read_records(
    rows: Sequence[object],
    job: TaskType | None,
    control: str | None = None,
    text_key: str | None = None,
    layout: Layout | None = None,
) -> Dataset:
    """The dataset that these records hold. `control` and `text_key` name any unusual fields.

    With a project's `layout`, a record's classes are kept beside its spans.
    """
    rows = plain_records(rows)
    objects = [row for row in rows if isinstance(row, dict)]
    fields = [name for name in dict.fromkeys(chain(*objects)) if not name.startswith("our ")]
    sources = plain_sources(listed(text_key or ""))
    if text_key and (text_key in fields or not _are_shown(fields, sources)):
        sources = plain_sources([named_column(fields, text_key, "--text-key")])
    if control:
        control = named_column(fields, control, "--control")
        usual = _usual_name(control, objects)
        job = job or JOBS.get(usual)
        for row in objects:
            # Prodigy's verdict on a label has been read already, and may be a no.
            if control in row and "our is_verdict" not in row:
                row[usual] = row[control]
    if layout:
        sources = layout.sources_in(fields)
    for row in objects:
        _rename(row, sources, layout)
    notes = [] if control and usual == "entities" else read_tags_as_entities(rows)
    if not any("text" in row for row in objects):
        raise FileError(
            f'has records with the fields {", ".join(fields) or "none"}. They need "text" with '
            '"labels" or "entities", or "tokens" with "ner_tags". --text-key and --control name '
            "others."
        )
    records = [parsed(_Record, row, position) for position, row in enumerate(rows)]
    job = job or _recognise(records)
    classes = {label for record in records for label in record.labels or ()}
    kinds = {entity.label for record in records for entity in record.entities or ()}
    texts = {}
    annotations = []
    documents = {}
    set_aside: Counter[str] = Counter()
    for position, record in enumerate(records):
        text = PART_BREAK.join(map(storable, (record.text or "").split(PART_BREAK)))
        has_classes = record.labels is not None or record.named
        lacks_spans = (
            job is not TaskType.CHOICES and record.entities is None and not record.relations
        )
        reason = why_unusable(text) or record.left_out
        if reason is None and lacks_spans and not (layout and has_classes):
            reason = NO_ENTITIES
        if reason is not None:
            set_aside.update(filter(None, [reason]))
            continue
        texts[position] = text
        if record.doc is not None:
            documents[position] = record.doc
        if job is not TaskType.CHOICES or has_classes:
            unjudged = kinds if lacks_spans or record.has_gaps else set()
            if record.judged is not None or not has_classes:
                unjudged = unjudged | classes.difference(record.judged or ())
            annotation = _annotation(record, text, position, job, keeps_classes=bool(layout))
            annotations.append(replace(annotation, unjudged=tuple(sorted(unjudged))))
    if job is not TaskType.CHOICES and classes:
        notes.append("The records have classes too, which are learned only with --job choices.")
    if job is TaskType.RELATIONS:
        notes.append(
            "The links are learned, and their entities are taken as given. --job spans learns "
            "those."
        )
    notes += count_notes(set_aside)
    return Dataset(asking(job), texts, annotations, documents, tuple(notes), sources=sources)


def _annotation(
    record: _Record, text: str, position: int, job: TaskType, keeps_classes: bool
) -> Judgement:
    """The record's answers to a question of this job."""
    classes = [Answer((), label) for label in record.labels or ()]
    for answer in record.named or ():
        extents = zip(answer.offsets[::2], answer.offsets[1::2], strict=False)
        about = tuple(_extent(*extent, text, position) for extent in extents)
        classes.append(Answer(about, answer.label, answer.control))
    if job is TaskType.CHOICES:
        return untimed(position, (), classes)
    spans = [
        Span(*_extent(entity.start, entity.end, text, position), entity.label)
        for entity in record.entities or ()
    ]
    if any(answer.about for answer in classes):  # The named answers hold the spans too.
        spans = [
            Span(*answer.about[0], answer.label, answer.question)
            for answer in classes
            if len(answer.about) == 1
        ]
    answers = classes if keeps_classes else []
    if job is TaskType.TYPING:
        answers += [Answer(span.as_answer.about, span.label) for span in spans]
    if job is TaskType.RELATIONS:
        answers += _links(record, position)
    return untimed(position, spans, answers)


def _are_shown(fields: Iterable[str], sources: tuple[DataTag, ...]) -> bool:
    return any(f"${name}" in source.value for name in fields for source in sources)


def _rename(row: dict[str, Any], sources: tuple[DataTag, ...], layout: Layout | None) -> None:
    """Put the record's text, and its answers to a project's questions, under our own names."""
    is_ours = "answered" in row  # A training set that `predict` wrote has the text as it was read.
    if not is_ours and _are_shown(row, sources):
        text = text_of(row, sources)
        field = row.get(fields_of(sources)[0])
        # Offsets count in the field as it stands, and not in a sentence or a page around it.
        has_offsets = any(map(row.get, ("entities", "spans", "tokens")))
        is_moved = has_offsets and isinstance(field, str) and not text.startswith(field)
        row["text"] = field if is_moved else text
    if layout and is_ours:
        row |= {"our named": row.get("answers"), "labels": None}
    elif layout:
        for tag in layout.tags_in(row):
            if tag not in USUAL_FIELDS and (given := row[tag]) is not None:
                labels = given if isinstance(given, list) else [given]
                named = ({"control": tag, "label": str(label)} for label in labels if label != "")
                row["our named"] = [*row.get("our named", ()), *named]
                del row[tag]


def _usual_name(field: str, rows: Sequence[dict[str, Any]]) -> str:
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
    if any(record.relations for record in records):
        return TaskType.RELATIONS
    if any(record.entities for record in records):
        return TaskType.SPANS
    if any(record.labels or record.named for record in records):
        return TaskType.CHOICES
    raise FileError('has no record with "labels" or "entities". Give a file that is labelled.')


def _extent(start: int, end: int, text: str, position: int) -> Extent:
    if not covers_words(start, end, text):
        raise FileError(
            f"has an entity from {start} to {end} in record {position + 1}, which is no part of "
            f"its text of {len(text)} characters. Give offsets in characters, from 0."
        )
    return start, end


def _links(record: _Record, position: int) -> Iterator[Answer]:
    extents = {entity.id: (entity.start, entity.end) for entity in record.entities or ()}
    for relation in record.relations or ():
        if not {relation.source, relation.target} <= extents.keys():
            raise FileError(
                f"has a relation from {relation.source!r} to {relation.target!r} in record "
                f'{position + 1}. Give "from" and "to" the ids of two of its entities.'
            )
        pair = sorted({extents[relation.source], extents[relation.target]})
        if len(pair) == 2:
            yield Answer(tuple(pair), relation.kind or LINKED)
