"""A model's answers as a result that the editor shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from labelthrift.core.questions import LINKED, TaskType
from labelthrift.core.values import Answer, Extent, Span
from labelthrift.labelstudio.documents import Document, Region, Result, extent_of
from labelthrift.labelstudio.schema import AnswerTag, Schema


def result_of(answers: Iterable[Answer], document: Document, schema: Schema) -> Result:
    """These answers as a result for the editor, together with the document's given spans."""
    by_question: dict[str, dict[tuple[Extent, ...], list[str]]] = defaultdict(dict)
    for answer in answers:
        by_question[answer.question].setdefault(answer.about, []).append(answer.label)
    given = schema.given.name if schema.given else ""
    spans: dict[object, Region] = {(given, extent_of(region)): region for region in document.given}
    others: Result = []
    regions_at: Counter[Extent] = Counter()

    # This finds the region of the span that an answer of the tag is about.
    def span_at(extent: Extent, tag: AnswerTag) -> Region:
        keys = ((name, extent) for name in tag.question.marked_in or [given])
        return next(spans[key] for key in keys if key in spans)

    for tag in schema.tags:  # Spans come before what is said about them.
        name = tag.question.name
        labels_by_place = by_question[name]
        heading: Region = {"from_name": name, "to_name": tag.to_name, "type": tag.kind}
        for about, labels in labels_by_place.items():
            if tag.question.job is TaskType.SPANS:
                (extent,) = about
                # Each label gets a region of its own, which every kind of tag allows.
                for label in labels:
                    region = span_region(
                        Span(*extent, label, name), document.text, tag.to_name, tag.kind
                    )
                    region["value"] |= _value([label], tag)
                    # The editor takes regions with one id for one span, so each needs its own.
                    if regions_at[extent]:
                        region["id"] += f"_{regions_at[extent]}"
                    regions_at[extent] += 1
                    if spans.setdefault((name, extent), region) is not region:
                        others.append(region)
            elif tag.question.job is TaskType.RELATIONS:
                # A link in both directions is one region, which is written for the forward one.
                if about[::-1] not in labels_by_place or about < about[::-1]:
                    others.append(
                        {
                            "type": "relation",
                            "labels": [label for label in labels if label != LINKED],
                            "from_id": span_at(about[0], tag)["id"],
                            "to_id": span_at(about[1], tag)["id"],
                            "direction": "bi" if about[::-1] in labels_by_place else "right",
                        }
                    )
            elif not about:
                others.append(heading | {"value": _value(labels, tag)})
            else:
                span = span_at(about[0], tag)
                place = {key: span["value"][key] for key in ("start", "end", "text")}
                region = span | heading | {"value": place | _value(labels, tag)}
                if name == given:  # The span's own label is its type.
                    spans[name, about[0]] = region
                else:
                    others.append(region)
    return document.for_editor([*spans.values(), *others])


def span_region(span: Span, text: str, to_name: str, kind: str) -> Region:
    """Build the plain region of a span, with an id that is made of its offsets."""
    place = {"start": span.start, "end": span.end, "text": text[span.start : span.end]}
    return {
        "id": f"lt{span.start}_{span.end}",
        "from_name": span.question,
        "to_name": to_name,
        "type": kind,
        "value": place | {kind: [span.label]},
    }


def _value(labels: list[str], tag: AnswerTag) -> Region:
    """The part of a region's value that holds these labels, as this kind of tag stores them."""
    if tag.kind == "rating":
        return {"rating": int(labels[0])}
    if tag.kind == "pairwise":
        return {"selected": labels[0]}
    places = map(tag.question.labels.index, labels)
    return {
        tag.kind: [[*tag.paths[place]] for place in places]
        if tag.paths
        else [*map(tag.stored, labels)]
    }
