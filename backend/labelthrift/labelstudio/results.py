"""Spans and answers, from the plain regions of an annotation or a prediction."""

import json
from collections.abc import Iterator
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import LINKED, Question, TaskType, asked_only, span_questions
from labelthrift.core.values import Answer, Extent, Span
from labelthrift.labelstudio.config_tags import PATH_SEPARATOR, SPAN_KINDS
from labelthrift.labelstudio.documents import Result, extent_of
from labelthrift.labelstudio.schema import Schema

_OFFSETS = TypeAdapter(tuple[int, int])
# A dialogue's regions have numbers too, but those count turns.
IN_DIALOGUE = "startOffset"


def content_of(result: Result) -> str:
    """Fingerprint a result in a way that survives the reordering of keys by a database."""
    return fingerprint(json.dumps(result, sort_keys=True))


def meaning_of(result: Result) -> list[str]:
    """What a result says, in a form that is equal for two people who answered the same."""
    # Ids differ from person to person, so a link is described by the spans at its ends.
    values = {str(region.get("id")): region.get("value") for region in reversed(result)}
    said = (
        [region.get(key) for key in ("from_name", "value", "direction", "labels")]
        + [values.get(str(region[key])) for key in ("from_id", "to_id") if key in region]
        for region in result
    )
    return sorted(json.dumps(part, sort_keys=True) for part in said)


def regions_of(result: object) -> Result:
    """Parse a result that comes from outside. Whatever in it is no region is left out.

    Scripts and spreadsheets write the offset 3 as 3.0 or "3", so offsets are made integers.
    """
    regions = []
    for region in result if isinstance(result, list) else ():
        match region:
            case {"value": {"start": start, "end": end} as value} if IN_DIALOGUE not in value and (
                type(start) is not int or type(end) is not int
            ):
                with suppress(ValidationError):
                    start, end = _OFFSETS.validate_python((start, end))
                    region = region | {"value": value | {"start": start, "end": end}}
        if isinstance(region, dict):
            regions.append(region)
    return regions


def spans_of(result: Result, schema: Schema) -> tuple[Span, ...]:
    """The result's spans, of the tags whose spans are learned or given."""
    tags = span_questions(schema.questions) | ({schema.given.name} if schema.given else set())
    return tuple(
        Span(*extent, label, name)
        for name, label, extent in _labels(result, schema, tags)
        if extent
    )


def answers_of(result: Result, schema: Schema) -> tuple[Answer, ...]:
    """The classes and links that the result gives to the questions which the editor showed."""
    questions = schema.questions
    classes = {
        question.name
        for question in questions
        if question.job in (TaskType.CHOICES, TaskType.TYPING)
    }
    answers = [
        Answer((extent,) if extent else (), label, name)
        for name, label, extent in _labels(result, schema, classes)
    ]
    for question in questions:
        if question.job is TaskType.RELATIONS:
            answers += sorted(set(_links(result, question, schema)))
    if any(question.conditions for question in questions):
        spans = (span.as_answer for span in spans_of(result, schema))
        asked = set(asked_only([*spans, *answers], questions))
        answers = [answer for answer in answers if answer in asked]
    return tuple(answers)


def _labels(
    result: Result, schema: Schema, tags: set[str]
) -> Iterator[tuple[str, str, Extent | None]]:
    """Each label of these tags, with its tag and its extent. A shown name is read as its alias."""
    aliases = {question.name: dict(question.shown_names) for question in schema.questions}
    for region in result:
        match region:
            case {"from_name": str(name), "value": dict(value)} if name in tags:
                for key, given in value.items():
                    for label in _labels_under(key, given):
                        yield name, aliases.get(name, {}).get(label, label), extent_of(region)


def _labels_under(key: str, given: object) -> Iterator[str]:
    """The labels that one key of a region's value holds. A nested choice is saved as its path."""
    if key in (*SPAN_KINDS, "choices", "taxonomy") and isinstance(given, list):
        for label in given:
            path = label if label and isinstance(label, list) else [label]
            yield PATH_SEPARATOR.join(map(str, path if key == "taxonomy" else path[-1:]))
    elif key == "rating" and isinstance(given, int | float) and given:
        yield f"{given:g}"
    elif key == "selected" and given in ("left", "right"):
        yield given


def _links(result: Result, question: Question, schema: Schema) -> Iterator[Answer]:
    """The result's links.

    Where the config has one kind of link, or none, a link is of that kind whatever it says.
    """
    tags = {*question.marked_in, schema.given and schema.given.name}
    extents = {}
    for region in result:
        match region:
            case {"id": str(name), "from_name": str(tag)} if tag in tags and extent_of(region):
                extents[name] = extent_of(region)
    for region in result:
        match region:
            case {"type": "relation", "from_id": str(first), "to_id": str(second), **rest}:
                ends = tuple(filter(None, map(extents.get, (first, second))))
                # A link may point left, both ways, or as usual from its first span to its second.
                ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}
                named = rest.get("labels")
                kinds = list(map(str, named)) if named and isinstance(named, list) else [LINKED]
                for about in ways.get(str(rest.get("direction")), [ends]):
                    for kind in kinds if len(question.labels) > 1 else question.labels:
                        yield Answer(about, kind, question.name)
