"""Plain JSON records: a text with its labels, its entities, or its entities and their relations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.core.questions import LINKED, TaskType
from labelthrift.core.values import PART_BREAK, Answer, Judgement, Span
from labelthrift.labelstudio.config_tags import listed
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.layout import Layout, fields_of, plain_sources, text_of
from labelthrift.labelstudio.schema import DataTag
from labelthrift.labelstudio.task_data import storable, why_unusable
from labelthrift.offline.files.dataset import Dataset, asking, types_of, untimed
from labelthrift.offline.files.fields import named_column
from labelthrift.offline.files.token_records import with_tags_as_entities
from labelthrift.offline.files.tool_records import plain_records

NO_ENTITIES = 'records left out because they have no "entities", not even an empty list'
# These have their usual meaning in a record, even where a project has a tag of the same name.
USUAL_FIELDS = ("text", "entities", "spans", "relations", "answer", "tags")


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
    """`control` and `text_key` name the fields of the classes and the text, if they are unusual.

    With a project's `layout`, a record's classes are kept beside its spans.
    """
    rows = plain_records(rows)
    keys = (key for row in rows if isinstance(row, dict) for key in row)
    fields = [key for key in dict.fromkeys(keys) if not key.startswith("our ")]
    sources = plain_sources(
        [text_key] if text_key and text_key in fields else listed(text_key or "")
    )
    if text_key and not any(f"${name}" in source.value for source in sources for name in fields):
        sources = plain_sources([named_column(fields, text_key, "--text-key")])
    kind = None
    if control:
        control = named_column(fields, control, "--control")
        kind = _kind_of(control, rows)
        rows = [_with_field_as(kind, control, row) for row in rows]
    sources = layout.sources_in(fields) if layout else sources
    rows, notes = with_tags_as_entities([_renamed(row, sources, layout) for row in rows])
    if not any(isinstance(row, dict) and "text" in row for row in rows):
        raise FileError(
            f'has records with the fields {", ".join(fields) or "none"}. They need "text" with '
            '"labels" or "entities", or "tokens" with "ner_tags". --text-key and --control name '
            "others."
        )
    records = [parsed(_Record, row, position) for position, row in enumerate(rows)]
    job = job or _recognise(records, prefers_classes=kind == "labels")
    classes = {label for each in records for label in each.labels or ()}
    kinds = {entity.label for each in records for entity in each.entities or ()}
    texts, annotations, documents = {}, [], {}
    set_aside: Counter[str] = Counter()
    for position, record in enumerate(records):
        text = PART_BREAK.join(map(storable, (record.text or "").split(PART_BREAK)))
        has_classes = record.labels is not None or bool(record.named)
        lacks_spans = (
            job is not TaskType.CHOICES and record.entities is None and not record.relations
        )
        reason = NO_ENTITIES if lacks_spans and not (layout and has_classes) else None
        reason = why_unusable(text) or (reason if record.left_out is None else record.left_out)
        if reason is not None:
            set_aside.update(filter(None, [reason]))
            continue
        texts[position] = text
        if record.doc is not None:
            documents[position] = record.doc
        if job is not TaskType.CHOICES or has_classes:
            unjudged = kinds if lacks_spans or record.has_gaps else set()
            if record.judged is not None or not has_classes:
                unjudged = unjudged | classes - {*(record.judged or ())}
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
    classes = [Answer((), label) for label in record.labels or ()]
    if record.named is not None:
        classes += [_answer(each, text, position) for each in record.named]
    if job is TaskType.CHOICES:
        return untimed(position, (), classes)
    spans = [_span(each, text, position) for each in record.entities or ()]
    if any(each.about for each in classes):  # the named answers hold the spans too
        spans = [Span(*it.about[0], it.label, it.question) for it in classes if len(it.about) == 1]
    others = types_of(spans) if job is TaskType.TYPING else []
    others += _links(record, position) if job is TaskType.RELATIONS else ()
    return untimed(position, spans, others + classes if keeps_classes else others)


def _renamed(row: object, sources: tuple[DataTag, ...], layout: Layout | None) -> object:
    if not isinstance(row, dict):
        return row
    record = dict(row)
    is_ours = "answered" in row  # a training set that `predict` wrote has the text as it was read
    if not is_ours and any(f"${name}" in each.value for each in sources for name in row):
        text, field = text_of(row, sources), row.get(fields_of(sources)[0])
        # Offsets count in the field as it stands, and not in a sentence or a page around it.
        has_offsets = row.get("entities") or row.get("spans") or row.get("tokens")
        is_moved = has_offsets and isinstance(field, str) and not text.startswith(field)
        record["text"] = field if is_moved else text
    if layout and is_ours:
        return record | {"our named": row.get("answers"), "labels": None}
    tags = [it for it in layout.tags_in(row) if it not in USUAL_FIELDS] if layout else []
    if tags := [tag for tag in tags if row[tag] is not None]:
        given = {tag: row[tag] if isinstance(row[tag], list) else [row[tag]] for tag in tags}
        named = [
            {"control": tag, "label": str(it)} for tag in tags for it in given[tag] if it != ""
        ]
        return record | {"our named": named} | dict.fromkeys({"label", "labels"} & {*tags})
    return record


def _kind_of(field: str, rows: Sequence[object]) -> str:
    """The usual name for what this field of the records holds."""
    for row in rows:
        match row.get(field) if isinstance(row, dict) else None:
            case [{"from": _} | {"from_id": _}, *_]:
                return "relations"
            case [list() | dict(), *_]:
                return "entities"
            case list(tags) if "O" in tags or field == "ner_tags":
                return "ner_tags"
            case dict():
                return field
    return "labels"


def _with_field_as(kind: str, field: str, row: object) -> object:
    """The record with this field under its usual name. Entities are not read from tags then."""
    if not (isinstance(row, dict) and field in row):
        return row
    return row | {kind: row[field]} | ({"spans": None} if kind == "entities" else {})


def _answer(answer: _Answer, text: str, position: int) -> Answer:
    extents = zip(answer.offsets[::2], answer.offsets[1::2], strict=False)
    spans = (
        _span(_Entity(start=start, end=end, label=""), text, position) for start, end in extents
    )
    return Answer(tuple((each.start, each.end) for each in spans), answer.label, answer.control)


def _recognise(records: Sequence[_Record], prefers_classes: bool) -> TaskType:
    """The job that the records are for. Classes come last, unless they are preferred."""
    has_classes = any(record.labels or record.named for record in records)
    if has_classes and prefers_classes:
        return TaskType.CHOICES
    if any(record.relations for record in records):
        return TaskType.RELATIONS
    if any(record.entities for record in records):
        return TaskType.SPANS
    if has_classes:
        return TaskType.CHOICES
    raise FileError('has no record with "labels" or "entities". Give a file that is labelled.')


def _span(entity: _Entity, text: str, position: int) -> Span:
    if not (
        0 <= entity.start < entity.end <= len(text) and text[entity.start : entity.end].strip()
    ):
        raise FileError(
            f"has an entity from {entity.start} to {entity.end} in record {position + 1}, which "
            f"is no part of its text of {len(text)} characters. Give offsets in characters, from 0."
        )
    return Span(entity.start, entity.end, entity.label)


def _links(record: _Record, position: int) -> Iterator[Answer]:
    extents = {each.id: (each.start, each.end) for each in record.entities or ()}
    for relation in record.relations or ():
        if not {relation.source, relation.target} <= extents.keys():
            raise FileError(
                f"has a relation from {relation.source!r} to {relation.target!r} in record "
                f'{position + 1}. Give "from" and "to" the ids of two of its entities.'
            )
        pair = sorted({extents[relation.source], extents[relation.target]})
        if len(pair) == 2:
            yield Answer(tuple(pair), relation.kind or LINKED)
