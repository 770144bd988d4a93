"""Spans and answers, from the plain regions of an annotation or a prediction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import LINKED, Question, TaskType, asked_only
from labelthrift.core.values import Answer, Span
from labelthrift.labelstudio.config_tags import PATH_SEPARATOR, SPAN_KINDS
from labelthrift.labelstudio.documents import Result, extent_of
from labelthrift.labelstudio.schema import Schema

_OFFSETS = TypeAdapter(tuple[int, int])
# A dialogue's regions have numbers too, but those count turns.
IN_DIALOGUE = "startOffset"


def content_of(result: Result) -> str:
    """A fingerprint that survives Label Studio's database, which may reorder keys."""
    return fingerprint(json.dumps(result, sort_keys=True))


def meaning_of(result: Iterable[object]) -> list[str]:
    """What a result says, in a form that is equal for two people who answered the same."""
    regions = [each for each in result if isinstance(each, dict)]
    values = {str(each.get("id")): each.get("value") for each in reversed(regions)}
    said = (
        [each.get(key) for key in ("from_name", "value", "direction", "labels")]
        + [values.get(str(each[key])) for key in ("from_id", "to_id") if key in each]
        for each in regions
    )
    return sorted(json.dumps(each, sort_keys=True) for each in said)


def with_whole_offsets(result: Iterable[object]) -> list[object]:
    """Scripts and spreadsheets write the offset 3 as 3.0 or "3"."""
    regions = []
    for region in result:
        match region:
            case {"value": {"start": start, "end": end, **value}, **rest} if (
                IN_DIALOGUE not in value and (type(start) is not int or type(end) is not int)
            ):
                with suppress(ValidationError):
                    start, end = _OFFSETS.validate_python((start, end))
                    region = {**rest, "value": {**value, "start": start, "end": end}}
        regions.append(region)
    return regions


def spans_of(result: Iterable[object], schema: Schema) -> tuple[Span, ...]:
    """The result's spans, of the tags whose spans are learned or given."""
    tags = {each.name for each in schema.questions if each.job is TaskType.SPANS}
    tags |= {schema.given.name} if schema.given else set()
    return tuple(
        Span(*extent, label, name)
        for region in result
        for name, labels in _labels(region, schema)
        if name in tags and (extent := extent_of(region))
        for label in labels
    )


def _all_answers(result: Sequence[object], schema: Schema) -> tuple[Answer, ...]:
    classes = {it.name for it in schema.questions if it.job in (TaskType.CHOICES, TaskType.TYPING)}
    answers = [
        Answer((extent,) if (extent := extent_of(region)) else (), label, name)
        for region in result
        for name, labels in _labels(region, schema)
        if name in classes
        for label in labels
    ]
    for question in schema.questions:
        if question.job is TaskType.RELATIONS:
            answers += sorted(set(_links(result, question, schema)))
    return tuple(answers)


def answers_of(result: Sequence[object], schema: Schema) -> tuple[Answer, ...]:
    """The classes and links that it gives to the questions which the editor showed."""
    answers = _all_answers(result, schema)
    if not any(each.conditions for each in schema.questions):
        return answers
    spans = (span.as_answer for span in spans_of(result, schema))
    asked = set(asked_only([*spans, *answers], schema.questions))
    return tuple(each for each in answers if each in asked)


def labels_in(result: Sequence[object], schema: Schema) -> list[str]:
    """Each that it gives to one of the questions. Its regions need not be plain."""
    names = {each.name for each in schema.questions}
    found = [
        it
        for region in result
        for name, own in _labels(region, schema)
        if name in names
        for it in own
    ]
    return found + [each.label for each in answers_of(result, schema) if len(each.about) == 2]


def _labels(region: object, schema: Schema) -> Iterator[tuple[str, list[str]]]:
    """The region's tag and its labels, if it has any. A shown name is read as its alias."""
    match region:
        case {"from_name": str(name), "value": dict(value)}:
            for key, given in value.items():
                if key in (*SPAN_KINDS, "choices", "taxonomy") and isinstance(given, list):
                    own = (it.question for it in schema.tags if it.question.name == name)
                    aliases = dict(pair for each in own for pair in each.shown_names)
                    labels = (_label(each, whole_path=key == "taxonomy") for each in given)
                    yield name, [aliases.get(each, each) for each in labels]
                elif key == "rating" and isinstance(given, int | float) and given:
                    yield name, [f"{given:g}"]
                elif key == "selected" and given in ("left", "right"):
                    yield name, [given]


def _label(given: object, whole_path: bool) -> str:
    """A nested choice is saved as its path."""
    if given and isinstance(given, list):
        return PATH_SEPARATOR.join(map(str, given if whole_path else given[-1:]))
    return str(given)


def _links(result: Sequence[object], question: Question, schema: Schema) -> Iterator[Answer]:
    """Where the config has one kind of link, or none, a link is of that kind whatever it says."""
    tags, extents = {*question.marked_in, schema.given and schema.given.name}, {}
    for region in result:
        match region:
            case {"id": str(name), "from_name": str(tag)} if tag in tags and extent_of(region):
                extents[name] = extent_of(region)
    for region in result:
        match region:
            case {"type": "relation", "from_id": str(first), "to_id": str(second), **rest}:
                ends = tuple(filter(None, map(extents.get, (first, second))))
                ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}
                named = rest.get("labels")
                kinds = list(map(str, named)) if named and isinstance(named, list) else [LINKED]
                for about in ways.get(str(rest.get("direction")), [ends]):
                    for kind in kinds if len(question.labels) > 1 else question.labels:
                        yield Answer(about, kind, question.name)
