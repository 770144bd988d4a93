"""All that a result says about a task, whatever the editor's offsets."""

from collections.abc import Iterable

from labelthrift.core.values import Answer
from labelthrift.labelstudio.documents import Document
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.results import answers_of, spans_of, with_whole_offsets
from labelthrift.labelstudio.schema import Schema


def marks_in(result: Iterable[object], document: Document, schema: Schema) -> list[Answer]:
    plain, _ = located(with_whole_offsets(result), document, schema.span_sources)
    return [*(span.as_answer for span in spans_of(plain, schema)), *answers_of(plain, schema)]
