"""A model's answers as a result that the editor shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import cast

from pydantic import JsonValue

from labelthrift.core.questions import LINKED, TaskType
from labelthrift.core.values import Answer, Extent, Span
from labelthrift.labelstudio.documents import Document, Region, Result, extent_of
from labelthrift.labelstudio.schema import AnswerTag, Schema


def result_of(answers: Iterable[Answer], document: Document, schema: Schema) -> Result:
    """These answers as a result for the editor, together with the document's given spans."""
    by_question: dict[str, dict[tuple[Extent, ...], list[str]]] = defaultdict(dict)
    for answer in answers:
        by_question[answer.question].setdefault(answer.about, []).append(answer.label)
    result = _Result(document, schema.given.name if schema.given else "")
    for tag in schema.tags:  # spans come before what is said about them
        own = by_question[tag.question.name]
        for about, labels in own.items():
            if tag.question.job is TaskType.SPANS:
                result.mark(about[0], labels, tag)
            elif tag.question.job is not TaskType.RELATIONS:
                result.classify(about, labels, tag)
            elif about[::-1] not in own or about < about[::-1]:
                result.link(about, labels, tag, "bi" if about[::-1] in own else "right")
    return document.for_editor([*result.spans.values(), *result.others])


def span_region(span: Span, text: str, to_name: str, kind: str) -> Region:
    place: Region = {"start": span.start, "end": span.end, "text": text[span.start : span.end]}
    return {
        "id": f"lt{span.start}_{span.end}",
        "from_name": span.question,
        "to_name": to_name,
        "type": kind,
        "value": place | {kind: [span.label]},
    }


class _Result:
    def __init__(self, document: Document, given_tag: str) -> None:
        self.text = document.text
        self.given_tag = given_tag
        self.spans = {(given_tag, extent_of(region)): region for region in document.given}
        self.others: Result = []
        self.marked: Counter[Extent] = Counter()

    def mark(self, extent: Extent, labels: list[str], tag: AnswerTag) -> None:
        """Add a span. Each label gets a region of its own, which every kind of tag allows."""
        for label in labels:
            name = tag.question.name
            region = span_region(Span(*extent, label, name), self.text, tag.to_name, tag.kind)
            region["value"] = cast(Region, region["value"]) | _value([label], tag)
            if earlier := self.marked[extent]:
                region["id"] = f"{region['id']}_{earlier}"
            self.marked[extent] += 1
            if self.spans.setdefault((name, extent), region) is not region:
                self.others.append(region)

    def classify(self, about: tuple[Extent, ...], labels: list[str], tag: AnswerTag) -> None:
        name = tag.question.name
        value = _value(labels, tag)
        region: Region = {"from_name": name, "to_name": tag.to_name, "type": tag.kind}
        if not about:
            self.others.append(region | {"value": value})
            return
        span = self._span(about[0], tag)
        own = cast(Region, span["value"])
        if name == self.given_tag:  # the span's own label is its type
            self.spans[name, about[0]] = span | {"value": own | value}
        else:
            place = {key: own[key] for key in ("start", "end", "text")}
            self.others.append(span | region | {"value": place | value})

    def link(self, about: tuple[Extent, ...], labels: list[str], tag: AnswerTag, way: str) -> None:
        first, second = (self._span(extent, tag)["id"] for extent in about)
        kinds: list[JsonValue] = [label for label in labels if label != LINKED]
        ends: Region = {"from_id": first, "to_id": second, "direction": way}
        self.others.append({"type": "relation", "labels": kinds, **ends})

    def _span(self, extent: Extent, tag: AnswerTag) -> Region:
        keys = ((name, extent) for name in tag.question.marked_in or [self.given_tag])
        return next(self.spans[key] for key in keys if key in self.spans)


def _value(labels: list[str], tag: AnswerTag) -> Region:
    if tag.kind == "rating":
        return {"rating": int(labels[0])}
    if tag.kind == "pairwise":
        return {"selected": labels[0]}
    places = map(tag.question.labels.index, labels)
    return {
        tag.kind: [[*tag.paths[at]] for at in places] if tag.paths else [*map(tag.stored, labels)]
    }
