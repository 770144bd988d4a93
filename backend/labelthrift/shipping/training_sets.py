"""Examples in the formats that other tools train on. These functions only format."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from labelthrift.core.language import ANY_LANGUAGE
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.labelstudio.schema import Schema
from labelthrift.shipping.examples import Example

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span
    from spacy.vocab import Vocab

SPAN_GROUP = "sc"  # where spaCy's span categoriser looks
# spaCy's converter knows the start of a document only in this spelling.
DOCUMENT_START = "-DOCSTART- -X- O O"


def as_json_lines(examples: Iterable[Example], schema: Schema) -> bytes:
    """Write the examples as JSON Lines, for Hugging Face's datasets.

    Every row has the same columns, so that both splits get the same types.
    """
    rows = (_row(example, schema.questions) for example in examples)
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def as_doc_bin(examples: Iterable[Example], schema: Schema) -> bytes:
    """Write the examples as a spaCy DocBin."""
    import spacy
    from spacy.tokens import DocBin

    vocab = spacy.blank(ANY_LANGUAGE).vocab
    docs = (_doc(example, schema, vocab) for example in examples)
    return DocBin(store_user_data=True, docs=docs).to_bytes()


def as_conll(examples: Iterable[Example], schema: Schema) -> bytes:
    """Write the examples in CoNLL's format, with a token and its tag on each line.

    Each task is a document. None may have a token whose tag is unknown.
    """
    return "".join(line for example in examples for line in _conll_lines(example, schema)).encode()


def _row(example: Example, questions: Sequence[Question]) -> dict[str, object]:
    """Make one example's row of JSON Lines. A value that nobody has judged is None."""
    task = example.finished
    labels = example.labels
    row: dict[str, object] = {"id": task.task.id, "text": task.text}
    row |= {"labelled_by": task.labelled_by, **task.provenance}
    if any(question.job is TaskType.SPANS for question in questions):
        row |= {"tokens": example.words, "ner_tags": example.tags(questions)}
    if first_choices := next(
        (question for question in questions if question.job is TaskType.CHOICES), None
    ):
        classes = [mark.label for mark in labels.marks if mark.question == first_choices.name]
        if first_choices.exclusive:
            row["label"] = next(iter(classes), None)
        else:
            row["labels"] = classes if labels.knows(first_choices) else None
    row["answers"] = [
        {"control": mark.question, "label": mark.label, "offsets": sum(mark.about, ())}
        for mark in labels.marks
    ]
    row["answered"] = {question.name: labels.knows(question) for question in questions}
    return row


def _doc(example: Example, schema: Schema, vocab: "Vocab") -> "Doc":
    """Make one example's spaCy document, with its entities, span groups, classes and links.

    What nobody has judged is left out or marked as missing, so that it is not learned as a "no".
    """
    from spacy.tokens import Doc
    from spacy.util import filter_spans, get_words_and_spaces

    task = example.finished
    labels = example.labels
    questions = schema.questions
    doc = Doc(vocab, *get_words_and_spaces(example.words, task.text))

    def spans_of(names: Iterable[str]) -> list["Span"]:
        """Make spaCy's spans of the marks of these questions, where they lie on its tokens."""
        marks = (mark for mark in labels.marks if mark.question in names)
        return list(filter(None, (doc.char_span(*mark.about[0], mark.label) for mark in marks)))

    if names := _entity_tags(schema):
        spans = spans_of(names)
        is_whole = all(labels.knows(question) for question in questions if question.name in names)
        doc.set_ents(filter_spans(spans), default="outside" if is_whole else "missing")
        if spans or is_whole:
            doc.spans[SPAN_GROUP] = spans
    for question in (question for question in questions if question.job is TaskType.TYPING):
        if (spans := spans_of([question.name])) or labels.knows(question):
            doc.spans[question.name] = spans
    classes = [question for question in questions if question.job is TaskType.CHOICES]
    doc.cats = {
        f"{question.name}: {label}" if classes[1:] else label: float(
            Answer((), label, question.name) in labels.marks
        )
        for question in classes
        for label in question.labels
        if (question.name, label) not in labels.unknown
    }
    links = [
        [*mark.about[0], *mark.about[1], mark.label]
        for mark in labels.marks
        if len(mark.about) == 2
    ]
    knows_links = all(
        labels.knows(question) for question in questions if question.job is TaskType.RELATIONS
    )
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
        return [question.name for question in schema.questions if question.job is TaskType.SPANS]
    # Where all given spans have the same label, it is their type that tells them apart.
    typing = [question.name for question in schema.questions if question.job is TaskType.TYPING]
    return typing[:1] if typing and len(schema.given.labels) == 1 else [schema.given.name]


def _conll_lines(example: Example, schema: Schema) -> Iterator[str]:
    """Yield one task's lines. A blank one starts each sentence, but never inside an entity."""
    yield f"{DOCUMENT_START}\n"
    tokens = zip(example.words, example.tags(schema.questions), example.opens_sentence, strict=True)
    for word, tag, opens_sentence in tokens:
        assert tag is not None
        if opens_sentence and not tag.startswith("I-"):
            yield "\n"
        yield f"{word}\t{tag.replace(' ', '_')}\n"  # readers split a line at any white space
    yield "\n"
