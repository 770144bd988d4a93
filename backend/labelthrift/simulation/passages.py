"""Split a file's documents, as `split` does with a project's before anybody has labelled them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.passages import passages_of
from labelthrift.core.questions import TaskType
from labelthrift.core.values import PART_BREAK, Answer, Extent, Judgement, Span
from labelthrift.files.dataset import Dataset
from labelthrift.findings import say

# A simulated annotator takes this long to glance at the text around a passage.
SECONDS_FOR_CONTEXT = 2.0


def in_passages(documents: Dataset, language: str) -> Dataset:
    """Make each passage a task. A label that a passage's border cuts is lost, and is counted."""
    if documents.job is not TaskType.SPANS or any(
        PART_BREAK in text for text in documents.texts.values()
    ):
        raise LabelthriftError(
            "--passages is for spans that people mark in one text. Leave it out, or give "
            "--job spans."
        )
    texts: dict[int, str] = {}
    places = defaultdict[int, dict[int, Extent]](dict)
    for document, text in documents.texts.items():
        for start, end in passages_of(text, language):
            places[document][len(texts)] = start, end
            texts[len(texts)] = text[start:end]
    annotations: list[Judgement] = []
    for whole in documents.annotations:
        for passage, place in places[whole.task_id].items():
            spans = _within((span.as_answer for span in whole.spans), place)
            share = len(texts[passage]) / len(documents.texts[whole.task_id])
            annotations.append(
                replace(
                    whole,
                    id=len(annotations),
                    task_id=passage,
                    spans=tuple(Span(*span.about[0], span.label, span.question) for span in spans),
                    answers=tuple(_within(whole.answers, place)),
                    lead_time=whole.lead_time and whole.lead_time * share,
                )
            )
    before, after = (
        sum(len(work.spans) for work in of) for of in (documents.annotations, annotations)
    )
    return Dataset(
        documents.questions,
        texts,
        annotations,
        notes=(
            say(
                "passages-made",
                passages=len(texts),
                cut=before - after,
                spans=before,
                seconds=SECONDS_FOR_CONTEXT,
            ),
        ),
        predictions={
            version: {
                passage: list(_within(answers, place))
                for document, answers in by_document.items()
                for passage, place in places[document].items()
            }
            for version, by_document in documents.predictions.items()
        },
        passage_of={passage: document for document in places for passage in places[document]},
    )


def _within(answers: Iterable[Answer], passage: Extent) -> Iterator[Answer]:
    """Keep the answers about spans that all lie in the passage, with offsets from its start."""
    start, end = passage
    for answer in answers:
        if answer.about and all(start <= first and last <= end for first, last in answer.about):
            yield replace(
                answer, about=tuple((first - start, last - start) for first, last in answer.about)
            )
