"""The spans that come with a task, in its data or in another model's prediction."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from labelthrift.corpus.values import Extent, Span
from labelthrift.formats.label_config import Schema
from labelthrift.formats.ordering import PREDICT_VERSION, QUEUE_VERSION
from labelthrift.formats.results import Region, Result, extent_of, span_region

DATA_KEYS = ("spans", "entities")


@dataclass(frozen=True)
class ForeignPrediction:
    id: int = 0
    model_version: str | None = None
    result: Sequence[object] = ()


@dataclass(frozen=True)
class Given:
    regions: Result  # distinct, in order, and ready for the editor
    unreadable: int = 0


def given_spans(
    data: Mapping[str, object],
    predictions: Iterable[ForeignPrediction],
    text: str,
    schema: Schema,
    shown_version: str = "",
) -> Given:
    """From the version that the project showed, or else the latest with spans, or else the data."""
    if not schema.given_control:
        return Given([])
    theirs = sorted(
        (each for each in predictions if is_foreign(each.model_version)),
        key=lambda each: (each.model_version != shown_version, -each.id),
    )
    sources = [
        *(list(_span_regions(each.result, schema)) for each in theirs),
        *(value for key in DATA_KEYS if isinstance(value := data.get(key), list)),
    ]
    regions: dict[Extent, Region] = {}
    names: set[object] = set()
    unreadable = 0
    for item in next(filter(None, sources), []):
        span, name = _read(item, text, schema)
        if span is None:
            unreadable += 1
        elif (span.start, span.end) not in regions:
            region = span_region(span, text, schema.given_control, schema.target)
            # Users' own ids are kept, since the links in their exports will refer to them.
            if name and name not in names:
                region["id"] = name
            names.add(region["id"])
            regions[span.start, span.end] = region
    return Given([regions[extent] for extent in sorted(regions)], unreadable)


def is_foreign(model_version: str | None) -> bool:
    return model_version not in (QUEUE_VERSION, PREDICT_VERSION)


def extents(regions: Result) -> tuple[Extent, ...]:
    return tuple(filter(None, map(extent_of, regions)))


def _span_regions(result: Sequence[object], schema: Schema) -> Iterator[object]:
    for region in result:
        match region:
            case {"from_name": schema.given_control, "value": {"start": _}}:
                yield region


def _read(item: object, text: str, schema: Schema) -> tuple[Span | None, str]:
    """A region of Label Studio's, an object with `start` and `end`, or [start, end, label]."""
    match item:
        case {"value": dict(value), **others}:
            fields = others | value
        case dict():
            fields = item
        case list():
            fields = dict(zip(("start", "end", "label"), item, strict=False))
        case _:
            fields = {}
    match fields:
        case {"start": int(start), "end": int(end)} if (
            0 <= start < end <= len(text) and text[start:end].strip()
        ):
            named = fields.get("labels") or fields.get("label")
            label = named[0] if named and isinstance(named, list) else named
            # The editor cannot show a label that is not in the config.
            shown = str(label) if label in schema.given_labels else schema.given_labels[0]
            name = fields.get("id")
            # The editor cuts an id off at "#".
            return Span(start, end, shown), "" if name is None or "#" in str(name) else str(name)
    return None, ""
