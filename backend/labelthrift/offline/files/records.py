"""Plain JSON records: a text with its labels, its entities, or its entities and their relations."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator

from labelthrift.core.errors import FileError, parsed
from labelthrift.core.questions import LINKED, Job
from labelthrift.core.values import Answer, Span
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.task_data import storable, why_unusable
from labelthrift.offline.files.dataset import Dataset, asking, types_of, untimed
from labelthrift.offline.files.token_records import with_tags_as_entities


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


class _Record(_Lenient):
    text: str | None
    doc: str | None = None
    labels: list[str] | None = Field(
        None, validation_alias=AliasChoices("labels", "accept", "label")
    )
    entities: list[_Entity] | None = Field(None, validation_alias=AliasChoices("entities", "spans"))
    relations: list[_Relation] | None = None
    answer: object = None  # Prodigy's verdict

    @model_validator(mode="before")
    @classmethod
    def _with_spans_as_entities(cls, record: object) -> object:
        """doccano keeps spans under "label", and Prodigy leaves out an empty list of them."""
        if not isinstance(record, dict):
            return record
        for name in ("label", "labels"):
            match record.get(name):
                case [list() | dict(), *_]:
                    return record | {"entities": record[name], name: None}
        is_judged = record.get("answer") == "accept" or [] in map(record.get, ("label", "labels"))
        return {"spans": []} | record if is_judged else record

    @field_validator("labels", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) else value


def read_records(
    rows: Sequence[object], job: Job | None, control: str | None = None, text_key: str | None = None
) -> Dataset:
    """`control` and `text_key` name the fields of the classes and the text, if they are unusual."""
    rows, notes = with_tags_as_entities([_renamed(row, control, text_key) for row in rows])
    if not any(isinstance(row, dict) and "text" in row for row in rows):
        fields = dict.fromkeys(key for row in rows if isinstance(row, dict) for key in row)
        raise FileError(
            f'has records with the fields {", ".join(fields) or "none"}. They need "text" with '
            '"labels" or "entities", or "tokens" with "ner_tags". --text-key and --control name '
            "others."
        )
    records = [parsed(_Record, row, position) for position, row in enumerate(rows)]
    job = job or _recognise(records)
    texts, annotations, documents = {}, [], {}
    set_aside: Counter[str] = Counter()
    for position, record in enumerate(records):
        text = storable(record.text)
        if reason := why_unusable(text):
            set_aside[reason] += 1
            continue
        if record.answer in ("reject", "ignore"):
            set_aside['records left out because their "answer" is reject or ignore'] += 1
            continue
        if job is not Job.CHOICES and record.entities is None and not record.relations:
            set_aside[
                'records left out because they have no "entities", not even an empty list'
            ] += 1
            continue
        texts[position] = text
        if record.doc is not None:
            documents[position] = record.doc
        spans = [_span(each, text, position) for each in record.entities or ()]
        # Beside spans, they get a question's name of their own. Only an upload uses them then.
        question = "" if job is Job.CHOICES else "classes"
        classes = [Answer((), label, question) for label in record.labels or ()]
        match job:
            case Job.CHOICES if record.labels is not None:
                annotations.append(untimed(position, (), classes))
            case Job.RELATIONS:
                annotations.append(untimed(position, spans, [*_links(record, position), *classes]))
            case Job.SPANS | Job.TYPING:
                types = types_of(spans) if job is Job.TYPING else ()
                annotations.append(untimed(position, spans, [*types, *classes]))
    if job is not Job.CHOICES and any(each.labels for each in records):
        notes.append("The records have classes too, which are learned only with --job choices.")
    if job is Job.RELATIONS:
        notes.append(
            "The links are learned, and their entities are taken as given. --job spans learns "
            "those."
        )
    notes += count_notes(set_aside)
    return Dataset(asking(job), texts, annotations, documents, tuple(notes))


def _renamed(row: object, control: str | None, text_key: str | None) -> object:
    if not isinstance(row, dict):
        return row
    fields = {"labels": control, "text": text_key}
    return row | {usual: row[name] for usual, name in fields.items() if name in row}


def _recognise(records: Sequence[_Record]) -> Job:
    if any(each.relations for each in records):
        return Job.RELATIONS
    if any(each.entities for each in records):
        return Job.SPANS
    if any(each.labels for each in records):
        return Job.CHOICES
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
