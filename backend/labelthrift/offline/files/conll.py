"""A token per line and a blank line after each sentence, tagged in IOB1, BIO or BIOES."""

import re
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import groupby
from statistics import median_low
from typing import NamedTuple

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.core.values import Job, Span
from labelthrift.offline.files.dataset import Dataset, types_of, untimed

TAG = re.compile(r"O|([BIESLU])[-_](.+)", re.IGNORECASE)
# Label Studio puts this between a token and its tag, whose label may hold spaces.
STUDIO_FILLER = " -X- _ "


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def opens_document(self) -> bool:
        return bool(self.cells) and self.cells[0].upper().startswith("-DOCSTART-")


def read_conll(text: str, job: Job | None) -> Dataset:
    if job not in (None, Job.SPANS, Job.TYPING):
        raise FileError(
            f"is CoNLL, which holds no {job}. Give --job spans or --job typing, or another file."
        )
    lines = list(_lines(text))
    tokens = [line for line in lines if line.cells and not line.opens_document]
    tag_column = _tag_column(tokens)
    blocks: list[list[Line]] = []
    documents, document = {}, 0
    for is_sentence, run in groupby(lines, lambda it: bool(it.cells) and not it.opens_document):
        if is_sentence:
            documents[len(blocks)] = str(document)
            blocks.append(list(run))
        else:
            document += any(line.opens_document for line in run)
    numbered = all(
        len(line.cells) > 2 and line.cells[0] == str(place)
        for block in blocks
        for place, line in enumerate(block, 1)
    )
    texts, annotations = {}, []
    for position, block in enumerate(blocks):
        texts[position], spans = _sentence(block, int(numbered), tag_column)
        if len(texts[position]) > LONGEST_TEXT:
            raise FileError(
                f"has a sentence of over {LONGEST_TEXT:,} characters from line {block[0].number}. "
                "Put a blank line after each sentence."
            )
        annotations.append(untimed(position, spans, types_of(spans) if job is Job.TYPING else ()))
    return Dataset(job or Job.SPANS, texts, annotations, documents if document > 1 else {})


def _lines(text: str) -> Iterator[Line]:
    for number, raw in enumerate(StringIO(text, newline=None), 1):
        line = raw.strip()
        separator = next((each for each in (STUDIO_FILLER, "\t") if each in line), None)
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        is_comment = line.startswith("#") and not any(map(TAG.fullmatch, cells[1:]))
        if not is_comment:
            yield Line(number, cells)


def _tag_column(lines: Sequence[Line]) -> int:
    """Counted from the right: the last column in which most lines have a tag."""
    for column in range(-1, -median_low([len(line.cells) for line in lines] or [0]), -1):
        if 2 * sum(_tag(line, column) is not None for line in lines) > len(lines):
            return column
    raise FileError(
        "is not JSON, a Label Studio CSV export, or CoNLL with tags such as O, B-Drug and I-Drug "
        "after its tokens. Give a file in one of these formats."
    )


def _tag(line: Line, column: int) -> re.Match[str] | None:
    return TAG.fullmatch(line.cells[column]) if len(line.cells) > -column else None


def _sentence(lines: Sequence[Line], word_column: int, tag_column: int) -> tuple[str, list[Span]]:
    spans: list[Span] = []
    start, open_label = 0, None
    for line in lines:
        if (tag := _tag(line, tag_column)) is None:
            raise FileError(
                f"has no token with a tag such as O or B-Drug on line {line.number}: "
                f"{' '.join(line.cells)[:60]!r}. Correct or remove that line."
            )
        prefix, label = (tag[1] or "O").upper(), tag[2]
        end = start + len(line.cells[word_column])
        if label:
            continues = prefix in "IEL" and label == open_label
            spans.append(Span(spans.pop().start if continues else start, end, label))
        start, open_label = end + 1, label if prefix in "BI" else None
    return " ".join(line.cells[word_column] for line in lines), spans
