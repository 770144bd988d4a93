"""Examples in the formats that other tools train on. These functions only format."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from labelthrift.core.language import ANY_LANGUAGE
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.labelstudio.schema import Schema
from labelthrift.service.actions.examples import Example

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span
    from spacy.vocab import Vocab

SPAN_GROUP = "sc"  # where spaCy's span categoriser looks
# spaCy's converter knows the start of a document only in this spelling.
DOCUMENT_START = "-DOCSTART- -X- O O"


def as_json_lines(examples: Iterable[Example], schema: Schema) -> bytes:
    """Every row has the same columns, so that both splits get the same types."""
    rows = (_row(each, schema.questions) for each in examples)
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def as_doc_bin(examples: Iterable[Example], schema: Schema) -> bytes:
    import spacy
    from spacy.tokens import DocBin

    vocab = spacy.blank(ANY_LANGUAGE).vocab
    docs = (_doc(each, schema, vocab) for each in examples)
    return DocBin(store_user_data=True, docs=docs).to_bytes()


def as_conll(examples: Iterable[Example], schema: Schema) -> bytes:
    """Each task is a document. None may have a token whose tag is unknown."""
    return "".join(line for each in examples for line in _conll_lines(each, schema)).encode()


def _row(example: Example, questions: Sequence[Question]) -> dict[str, object]:
    task, labels = example.finished, example.labels
    row: dict[str, object] = {"id": task.task.id, "text": task.text}
    row |= {"labelled_by": task.labelled_by, **task.provenance}
    if any(each.job is TaskType.SPANS for each in questions):
        row |= {"tokens": example.words, "ner_tags": example.tags(questions)}
    if first := next((each for each in questions if each.job is TaskType.CHOICES), None):
        own = [each.label for each in labels.marks if each.question == first.name]
        if first.exclusive:
            row["label"] = next(iter(own), None)
        else:
            row["labels"] = own if labels.knows(first) else None
    row["answers"] = [
        {"control": each.question, "label": each.label, "offsets": sum(each.about, ())}
        for each in labels.marks
    ]
    row["answered"] = {each.name: labels.knows(each) for each in questions}
    return row


def _doc(example: Example, schema: Schema, vocab: "Vocab") -> "Doc":
    from spacy.tokens import Doc
    from spacy.util import filter_spans, get_words_and_spaces

    task, labels, questions = example.finished, example.labels, schema.questions
    doc = Doc(vocab, *get_words_and_spaces(example.words, task.text))

    def spans_of(names: Iterable[str]) -> list["Span"]:
        own = (each for each in labels.marks if each.question in names)
        return list(filter(None, (doc.char_span(*it.about[0], it.label) for it in own)))

    if names := _entity_tags(schema):
        spans = spans_of(names)
        is_whole = all(labels.knows(each) for each in questions if each.name in names)
        doc.set_ents(filter_spans(spans), default="outside" if is_whole else "missing")
        if spans or is_whole:
            doc.spans[SPAN_GROUP] = spans
    for question in (each for each in questions if each.job is TaskType.TYPING):
        if (spans := spans_of([question.name])) or labels.knows(question):
            doc.spans[question.name] = spans
    classes = [each for each in questions if each.job is TaskType.CHOICES]
    doc.cats = {
        f"{question.name}: {label}" if classes[1:] else label: float(
            Answer((), label, question.name) in labels.marks
        )
        for question in classes
        for label in question.labels
        if (question.name, label) not in labels.unknown
    }
    links = [[*it.about[0], *it.about[1], it.label] for it in labels.marks if len(it.about) == 2]
    knows_links = all(labels.knows(each) for each in questions if each.job is TaskType.RELATIONS)
    doc.user_data = {
        "task": task.task.id,
        "labelled_by": task.labelled_by.value,
        **task.provenance,
        "links": links if links or knows_links else None,
    }
    return doc


def _entity_tags(schema: Schema) -> list[str]:
    """The tags whose labels are those of the entities."""
    if schema.given is None:
        return [each.name for each in schema.questions if each.job is TaskType.SPANS]
    # Where all given spans have the same label, it is their type that tells them apart.
    typing = [each.name for each in schema.questions if each.job is TaskType.TYPING]
    return typing[:1] if typing and len(schema.given.labels) == 1 else [schema.given.name]


def _conll_lines(example: Example, schema: Schema) -> Iterator[str]:
    yield f"{DOCUMENT_START}\n"
    tokens = zip(example.words, example.tags(schema.questions), example.opens_sentence, strict=True)
    for word, tag, opens_sentence in tokens:
        assert tag is not None
        if opens_sentence and not tag.startswith("I-"):
            yield "\n"
        yield f"{word}\t{tag.replace(' ', '_')}\n"  # readers split a line at any white space
    yield "\n"
