"""Spans to and from the `result` list of an annotation or a prediction."""

from collections.abc import Iterable

from pydantic import JsonValue

from labelthrift.corpus.values import Span
from labelthrift.formats.label_config import SpanSchema

Result = list[dict[str, JsonValue]]


def spans_of(result: Iterable[object], schema: SpanSchema) -> tuple[Span, ...]:
    """The spans of the schema's control. Relations, choices and other controls are passed over."""
    spans: list[Span] = []
    for region in result:
        match region:
            case {
                "from_name": schema.control,
                "value": {"start": int(start), "end": int(end), "labels": list(labels)},
            }:
                spans += (Span(start, end, str(label)) for label in labels)
    return tuple(spans)


def result_of(spans: Iterable[Span], text: str, schema: SpanSchema) -> Result:
    return [
        {
            "id": f"lt{span.start}_{span.end}",
            "from_name": schema.control,
            "to_name": schema.target,
            "type": "labels",
            "value": {
                "start": span.start,
                "end": span.end,
                "text": text[span.start : span.end],
                "labels": [span.label],
            },
        }
        for span in spans
    ]
