"""Spans and answers, to and from the `result` list of an annotation or a prediction."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import JsonValue, TypeAdapter, ValidationError

from labelthrift.core.hashing import fingerprint
from labelthrift.core.values import Answer, Extent, Job, Span
from labelthrift.labelstudio.config import Schema

Region = dict[str, JsonValue]
Result = list[Region]
_OFFSETS = TypeAdapter(tuple[int, int])


def content_of(result: Result) -> str:
    """A fingerprint that survives Label Studio's database, which may reorder keys."""
    return fingerprint(json.dumps(result, sort_keys=True))


def with_whole_offsets(result: Iterable[object]) -> list[object]:
    """Scripts and spreadsheets write the offset 3 as 3.0 or "3"."""
    regions = []
    for region in result:
        match region:
            case {"value": {"start": start, "end": end, **value}, **rest} if (
                type(start) is not int or type(end) is not int
            ):
                with suppress(ValidationError):
                    start, end = _OFFSETS.validate_python((start, end))
                    region = {**rest, "value": {**value, "start": start, "end": end}}
        regions.append(region)
    return regions


def spans_of(result: Iterable[object], schema: Schema) -> tuple[Span, ...]:
    """The spans of the schema's tag. Relations, choices and other tags are passed over."""
    spans: list[Span] = []
    for region in result:
        match region:
            case {
                "from_name": schema.from_name,
                "value": {"start": int(start), "end": int(end), "labels": list(labels)},
            }:
                spans += (Span(start, end, str(label)) for label in labels)
    return tuple(spans)


def answers_of(result: Sequence[object], schema: Schema) -> tuple[Answer, ...]:
    if schema.job is Job.RELATIONS:
        return _links(result, schema)
    answers: list[Answer] = []
    for region in result if schema.job is not Job.SPANS else ():
        match region:
            case {
                "from_name": schema.from_name,
                "value": {"choices": list(names)} | {"labels": list(names)},
            }:
                about = (extent,) if (extent := extent_of(region)) else ()
                # A nested choice is saved as its path.
                leaves = (name[-1] if name and isinstance(name, list) else name for name in names)
                answers += (Answer(about, str(leaf)) for leaf in leaves)
    return tuple(answers)


def extent_of(region: object) -> Extent | None:
    match region:
        case {"value": {"start": int(start), "end": int(end)}}:
            return start, end
    return None


def span_region(span: Span, text: str, from_name: str, to_name: str) -> Region:
    return {
        "id": f"lt{span.start}_{span.end}",
        "from_name": from_name,
        "to_name": to_name,
        "type": "labels",
        "value": {
            "start": span.start,
            "end": span.end,
            "text": text[span.start : span.end],
            "labels": [span.label],
        },
    }


def result_of(spans: Iterable[Span], text: str, schema: Schema) -> Result:
    return [span_region(span, text, schema.from_name, schema.to_name) for span in spans]


def answered(given: Result, answers: Iterable[Answer], schema: Schema) -> Result:
    """The given spans, with these answers filled in."""
    regions = {extent_of(region): region for region in given}
    chosen: dict[tuple[Extent, ...], list[JsonValue]] = defaultdict(list)
    for answer in answers:
        chosen[answer.about].append(answer.label)
    added: Result = []
    choices: Region = {"from_name": schema.from_name, "to_name": schema.to_name, "type": "choices"}
    for about, labels in chosen.items():
        match [regions[extent] for extent in about]:
            case [{"id": first}, {"id": second}]:
                kinds: list[JsonValue] = [schema.relation] if schema.relation else []
                ends: Region = {"from_id": first, "to_id": second, "direction": "right"}
                added.append({"type": "relation", "labels": kinds, **ends})
            case [{"value": dict(value)} as region] if schema.from_name == schema.given_from_name:
                regions[about[0]] = region | {"value": value | {"labels": labels}}
            case [{"value": dict(value)} as region]:
                place = {key: value[key] for key in ("start", "end", "text")}
                added.append(region | choices | {"value": place | {"choices": labels}})
            case _:
                added.append(choices | {"value": {"choices": labels}})
    return [*regions.values(), *added]


def _links(result: Sequence[object], schema: Schema) -> tuple[Answer, ...]:
    """A link counts whatever its direction and its kind."""
    extents = {}
    for region in result:
        match region:
            case {"id": str(name), "from_name": schema.given_from_name} if extent_of(region):
                extents[name] = extent_of(region)
    links = set()
    for region in result:
        match region:
            case {"type": "relation", "from_id": str(first), "to_id": str(second)}:
                pair = sorted(filter(None, map(extents.get, (first, second))))
                links.add(Answer(tuple(pair), schema.labels[0]))
    return tuple(sorted(links))


def started_from_prediction(result: Iterable[object]) -> bool:
    origins = (region.get("origin") for region in result if isinstance(region, dict))
    return any(origin in ("prediction", "prediction-changed") for origin in origins)
