"""A token per line and a blank line after each sentence."""

from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import groupby, islice
from statistics import median_low
from typing import NamedTuple

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Span
from labelthrift.offline.files.dataset import Dataset, asking, types_of, untimed
from labelthrift.offline.files.tags import TAG, tagged_text

SAMPLED_LINES = 5000
# Label Studio puts this between a token and its tag, whose label may hold spaces.
STUDIO_FILLER = " -X- _ "


class Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def opens_document(self) -> bool:
        return bool(self.cells) and self.cells[0].upper().startswith("-DOCSTART-")


def is_conll(text: str) -> bool:
    return bool(_tag_columns(list(islice(_tokens(_lines(text)), SAMPLED_LINES))))


def read_conll(text: str, job: TaskType | None, control: str | None = None) -> Dataset:
    """`control` is the number of the column of tags, where there are several."""
    if job not in (None, TaskType.SPANS, TaskType.TYPING):
        raise FileError(
            f"is CoNLL, which holds no {job}. Give --job spans or --job typing, or another file."
        )
    lines = list(_lines(text))
    tokens = list(_tokens(lines))
    width = median_low(len(line.cells) for line in tokens)
    columns = {str(width + each + 1): each for each in _tag_columns(tokens[:SAMPLED_LINES])}
    chosen = control if control in columns else next(iter(columns))
    note = (
        f"The columns {' and '.join(sorted(columns))} hold tags. Column {chosen} is learned, and "
        "--control takes another's number."
    )
    tag_column = columns[chosen]
    # In the IO scheme a tag is a bare label. In the others, that would be a mistake in the file.
    named = [it.cells[tag_column] for it in tokens if len(it.cells) > -tag_column]
    marks = [each for each in named if each.upper() != "O"]
    is_io = 2 * sum(map(bool, map(TAG.fullmatch, marks))) < len(marks)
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
        texts[position], spans = _sentence(block, int(numbered), tag_column, width, is_io)
        if len(texts[position]) > LONGEST_TEXT:
            raise FileError(
                f"has a sentence of over {LONGEST_TEXT:,} characters from line {block[0].number}. "
                "Put a blank line after each sentence."
            )
        annotations.append(
            untimed(position, spans, types_of(spans) if job is TaskType.TYPING else ())
        )
    return Dataset(
        asking(job or TaskType.SPANS),
        texts,
        annotations,
        documents if document > 1 else {},
        (note,) * (len(columns) > 1),
    )


def _lines(text: str) -> Iterator[Line]:
    for number, raw in enumerate(StringIO(text, newline=None), 1):
        line = raw.strip()
        separator = next((each for each in (STUDIO_FILLER, "\t") if each in line), None)
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        # A token may be a hashtag, and a comment may quote a word that looks like a tag.
        is_token = (len(cells) == 2 and cells[0] != "#") or any(map(TAG.fullmatch, cells[1:]))
        is_comment = line.startswith("#") and (" = " in line or not is_token)
        is_blank_token = raw[0].isspace() and "\t" in raw.rstrip() and line.upper() == "O"
        if not (is_comment or is_blank_token):
            yield Line(number, cells)


def _tokens(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if line.cells and not line.opens_document)


def _tag_columns(lines: Sequence[Line]) -> list[int]:
    """Counted from the right, and the last first: the columns in which most lines have a tag."""
    return [
        column
        for column in range(-1, -median_low([len(line.cells) for line in lines] or [0]), -1)
        if 2
        * sum(len(it.cells) > -column and bool(TAG.fullmatch(it.cells[column])) for it in lines)
        > len(lines)
    ]


def _sentence(
    lines: Sequence[Line], word_column: int, tag_column: int, width: int, is_io: bool
) -> tuple[str, list[Span]]:
    for line in lines:
        if len(line.cells) <= -tag_column or not (is_io or TAG.fullmatch(line.cells[tag_column])):
            raise FileError(
                f"has no token with a tag such as O or B-Drug on line {line.number}: "
                f"{' '.join(line.cells)[:60]!r}. Correct or remove that line."
            )
    # A line with more cells than usual has a token with spaces in it.
    stops = (word_column + 1 + max(len(line.cells) - width, 0) for line in lines)
    words = [" ".join(it.cells[word_column:stop]) for it, stop in zip(lines, stops, strict=True)]
    return tagged_text(words, [line.cells[tag_column] for line in lines])
