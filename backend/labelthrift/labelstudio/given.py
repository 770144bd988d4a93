"""The spans that come with a task, in its data or in another model's prediction."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter

from more_itertools import map_reduce

from labelthrift.core.repairs import Repair
from labelthrift.core.values import Extent, Span
from labelthrift.labelstudio.documents import Document, Region, Result, covers_words
from labelthrift.labelstudio.ordering import (
    PREDICT_VERSION,
    QUEUE_VERSION,
    TRUSTED_VERSION,
    family_of,
)
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.schema import GivenTag
from labelthrift.labelstudio.suggestions import span_region
from labelthrift.labelstudio.versions import merged

DATA_KEYS = ("spans", "entities")


@dataclass(frozen=True)
class ForeignPrediction:
    id: int = 0
    model_version: str | None = None
    result: object = None


def given_spans(
    data: Mapping[str, object],
    predictions: Iterable[ForeignPrediction],
    document: Document,
    tag: GivenTag | None,
    shown_version: str = "",
) -> tuple[Result, Counter[Repair]]:
    """Read a task's given spans: from the version shown, or else the latest, or else the data.

    Their regions are plain, distinct and in order. What was wrong with them is counted.
    """
    all_problems: Counter[Repair] = Counter()
    if tag is None:
        return [], all_problems
    theirs = results_by_version(predictions)
    candidates: list[tuple[Iterable[object], Counter[Repair]]] = []
    for version in sorted(theirs, key=lambda version: version != shown_version):
        of_tag = [region for region in theirs[version] if region.get("from_name") == tag.name]
        candidates.append(located(of_tag, document, {tag.name: tag.to_name}))
    candidates += ((_listed(data.get(key)), Counter()) for key in DATA_KEYS)
    for items, problems in candidates:
        if regions := _regions(items, document.text, tag, problems):
            return regions, problems
        all_problems += problems
    return [], all_problems


def results_by_version(
    predictions: Iterable[ForeignPrediction], multi_label: Container[str] = ()
) -> dict[str, Result]:
    """All that each of the other models has predicted for one task, the latest version first."""
    oldest_first = sorted(predictions, key=attrgetter("id"))
    by_version = map_reduce(
        reversed(oldest_first),
        lambda prediction: prediction.model_version or "",
        attrgetter("result"),
    )
    return {
        version: merged(reversed(latest_first), multi_label)
        for version, latest_first in by_version.items()
        if is_foreign(version)
    }


def foreign_only(versions: Mapping[str, int]) -> dict[str, int]:
    """Keep the counts of predictions that are of other models' versions."""
    return {version: count for version, count in versions.items() if is_foreign(version)}


def is_foreign(model_version: str | None) -> bool:
    """Whether predictions of this version are another model's, and not ours."""
    return family_of(model_version) not in (QUEUE_VERSION, PREDICT_VERSION, TRUSTED_VERSION)


def _listed(value: object) -> list[object]:
    """Read a field of the data as a list of spans. An imported CSV file has it as JSON text."""
    if isinstance(value, str) and value.strip():
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            # It stays as an item, so that it is counted as unreadable.
            return [value]
    return value if isinstance(value, list) else []


def _regions(
    items: Iterable[object], text: str, tag: GivenTag, problems: Counter[Repair]
) -> Result:
    """Turn given spans into plain regions, distinct and in order, and add to `problems`."""
    regions: dict[Extent, Region] = {}
    names: set[object] = set()
    for fields in map(_fields, items):
        extent = _extent(fields, text)
        if extent is None:
            problems[Repair.UNREADABLE] += 1
        elif extent not in regions:
            label = _label(fields, tag)
            if label is None and len(tag.labels) > 1:
                problems[Repair.RELABELLED] += 1
            # Label Studio refuses a label that is not in the config.
            span = Span(*extent, label or tag.labels[0][0], tag.name)
            region = span_region(span, text, tag.to_name, tag.kind)
            # Users' own ids are kept, since the links in their exports will refer to them. The
            # editor makes a CSS class of an id, so a dot in it would hide the span's highlight.
            name = "" if fields.get("id") is None else re.sub(r"[^\w-]", "_", str(fields["id"]))
            if name and name not in names:
                region["id"] = name
            names.add(region["id"])
            regions[extent] = region
    return [regions[extent] for extent in sorted(regions)]


def _fields(item: object) -> Mapping[object, object]:
    """Bring a given span into one shape, with `start`, `end` and any label as its keys.

    It may be a region of Label Studio's, an object with those keys, or [start, end, label].
    """
    match item:
        case {"value": dict(value), **others}:
            return others | value
        case dict():
            return item
        case list():
            return dict(zip(("start", "end", "label"), item, strict=False))
    return {}


def _extent(fields: Mapping[object, object], text: str) -> Extent | None:
    """A given span's offsets, or None unless they are whole numbers that cover some text."""
    match fields:
        case {"start": int() | float() as start, "end": int() | float() as end} if (
            start % 1 == end % 1 == 0 and covers_words(int(start), int(end), text)
        ):
            return int(start), int(end)
    return None


def _label(fields: Mapping[object, object], tag: GivenTag) -> str | None:
    """Find a given span's label in the config, by either name and in any case, or None."""
    named = fields.get(tag.kind) or fields.get("labels") or fields.get("label") or ""
    name = str(named[0] if isinstance(named, list) else named)
    alike = [
        label
        for label, shown in tag.labels
        if name.casefold() in (label.casefold(), shown.casefold())
    ]
    return name if name in alike else next(iter(alike), None)
