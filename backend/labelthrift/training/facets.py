"""Split a question into *facets*, each of which one model can learn.

Most questions are one facet. Labels whose spans overlap go into layers, since BIO gives a token one
tag. A link's direction is learned apart from the link, so that examples of both directions teach
where links are.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from labelthrift.core.questions import LINKED, Direction, Question, TaskType, in_text_order
from labelthrift.core.values import Answer, Extent, Judgement, Span
from labelthrift.learners.inference import DIRECTION

# Two labels get layers of their own once their spans overlap this often. Once is a slip.
FEWEST_OVERLAPS = 2
# They must also overlap in this share of the rarer label's spans.
LEAST_SHARE_OVERLAPPING = 0.02
MOST_LAYERS = 4


def facets_of(question: Question, annotations: Sequence[Judgement]) -> list[Question]:
    """Split a question into the facets that these annotations call for."""
    if question.job is TaskType.SPANS:
        return _layers(question, annotations)
    if question.job is TaskType.RELATIONS:
        return _links_and_directions(question, annotations)
    if question.usually_one and len(question.labels) > 1:
        # A question that usually takes one answer is exclusive if people always gave just one.
        given = (
            Counter(mark.about for mark in question.marks_of(judgement))
            for judgement in annotations
        )
        sizes = {size for counts in given for size in counts.values()}
        return [replace(question, exclusive=sizes == {1})]
    return [question]


def answers_to(facet: Question, annotation: Judgement) -> set[Answer]:
    """Read an annotation's answers to one facet. For a direction, that is each link's way."""
    if facet.facet != DIRECTION:
        return facet.marks_of(annotation)
    ways: dict[tuple[Extent, ...], Direction] = {}
    for link in annotation.answers:
        if link.question == facet.name:
            pair = in_text_order(link).about
            way = Direction.FORWARD if pair == link.about else Direction.BACKWARD
            ways[pair] = way if ways.get(pair, way) is way else Direction.BOTH
    return {Answer(pair, way.value, facet.name) for pair, way in ways.items()}


def _layers(question: Question, annotations: Sequence[Judgement]) -> list[Question]:
    """Deal the labels into layers, each into the first one where it clashes with the fewest."""
    clashes = _clashing_labels(question, annotations)
    layers: list[list[str]] = [[] for _ in range(MOST_LAYERS)]
    for label in question.labels:
        freest = min(layers, key=lambda layer: sum((other, label) in clashes for other in layer))
        freest.append(label)
    return [
        replace(question, labels=tuple(labels), facet=f"layer {place + 1}" if place else "")
        for place, labels in enumerate(layers)
        if labels
    ]


def _clashing_labels(question: Question, annotations: Sequence[Judgement]) -> set[tuple[str, str]]:
    """The pairs of labels whose spans often overlap. Each is listed both ways round."""
    overlaps = Counter[tuple[str, str]]()
    for annotation in (judgement for judgement in annotations if len(judgement.spans) > 1):
        still_open: list[Span] = []
        spans = (span for span in annotation.spans if span.question == question.name)
        for span in sorted(spans, key=attrgetter("start", "end", "label")):
            still_open = [earlier for earlier in still_open if earlier.end > span.start]
            for other in {earlier.label for earlier in still_open}:
                overlaps.update([(other, span.label), (span.label, other)])
            still_open.append(span)
    counts = Counter(question.labels_given(annotations))
    return {
        (one, other)
        for (one, other), count in overlaps.items()
        if count >= max(FEWEST_OVERLAPS, LEAST_SHARE_OVERLAPPING * min(counts[one], counts[other]))
    }


def _links_and_directions(question: Question, annotations: Sequence[Judgement]) -> list[Question]:
    """Split a question of links into their kinds and, if people link both ways, their direction."""
    direction = replace(question, exclusive=True, facet=DIRECTION)
    ways = sorted(
        {way.label for judgement in annotations for way in answers_to(direction, judgement)}
    )
    kinds = {link.label for judgement in annotations for link in question.marks_of(judgement)}
    if LINKED in kinds and LINKED not in question.labels:
        question = replace(question, labels=(*question.labels, LINKED))
    if len(ways) > 1:
        return [question, replace(direction, labels=tuple(ways))]
    return [replace(question, direction=Direction(ways[0])) if ways else question]
