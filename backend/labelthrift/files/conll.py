"""A token per line and a blank line after each sentence."""

from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import chain, groupby, islice, pairwise
from statistics import median_low
from typing import NamedTuple

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.files.fields import FEWEST_WORDS_OF_PROSE, mostly, named_column
from labelthrift.files.tags import TAG, Tagged, are_tags, chosen_tags, marks_among

SAMPLED_LINES = 5000
# Label Studio puts this between a token and its tag, whose label may hold spaces.
STUDIO_FILLER = " -X- _ "
WORD_NAMES = {"token", "tokens", "word", "words", "form", "text"}


class Line(NamedTuple):
    number: int
    cells: list[str]  # none between sentences
    document: int


def is_conll(text: str) -> bool:
    """Whether most lines have one token, and a tag in some column."""
    rows = list(islice((line.cells for line in _lines(text) if line.cells), SAMPLED_LINES))
    width = median_low([*map(len, rows)] or [0])
    return bool(_tag_columns(rows, width)) and mostly(
        len(cells) == width and max(len(cell.split()) for cell in cells) < FEWEST_WORDS_OF_PROSE
        for cells in rows
    )


def read_conll(text: str, control: str | None, text_key: str | None) -> Tagged:
    """Read the sentences and their tags.

    `control` and `text_key` name a column by its header, or by its number.
    """
    lines = list(_lines(text))
    rows = [line.cells for line in lines if line.cells]
    width = median_low(map(len, rows))
    tag_columns = _tag_columns(rows[:SAMPLED_LINES], width)
    header = rows[0] if _is_header(rows, tag_columns, width) else []
    rows = [cells for cells in rows if cells != header]
    numbers = [str(number) for number in range(1, width + 1)]
    names = header[-width:] or numbers
    by_number = dict(zip(numbers, names, strict=True))

    tags = {names[column]: _column(rows, column) for column in tag_columns}
    tag_name, notes = chosen_tags(tags, control and by_number.get(control, control))
    tag_column = names.index(tag_name) - width
    text_key = by_number.get(text_key or "", text_key) or _word_name(rows[:SAMPLED_LINES], names)
    word_column = names.index(named_column(names, text_key, "--text-key"))
    # In the IO scheme a tag is a bare label. In the others, that would be a mistake in the file.
    is_io = _is_io(tags[tag_name])

    # A first column of sentence numbers may stand in for the blank lines.
    id_width = 1 if names[0].lower().startswith("sent") else 0
    records = []
    for (is_sentence, _), run in groupby(
        lines, lambda line: (line.cells not in ([], header), line.cells[:id_width])
    ):
        if is_sentence:
            sentence = list(run)
            records.append(
                {
                    "ner_tags": [_tag(line, tag_column, is_io) for line in sentence],
                    "tokens": _words(sentence, word_column, width),
                    "doc": sentence[0].document if lines[-1].document > 1 else None,
                }
            )
    if header:
        notes.append(f"The line {' '.join(header)[:60]!r} is read as a header.")
    return records, notes


def _lines(text: str) -> Iterator[Line]:
    """The file's lines without its comments."""
    document = 0
    for number, raw in enumerate(StringIO(text), 1):
        line = raw.strip()
        separator = next((mark for mark in (STUDIO_FILLER, "\t") if mark in line), None)
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        # A token may be a hashtag, and a comment may quote a word that looks like a tag.
        is_token = (len(cells) == 2 and cells[0] != "#") or any(map(TAG.fullmatch, cells[1:]))
        is_comment = line.startswith("#") and (" = " in line or not is_token)
        is_blank_token = raw[0].isspace() and "\t" in raw.rstrip() and line.upper() == "O"
        if line.upper().startswith("-DOCSTART-"):
            document += 1
            cells = []
        if not (is_comment or is_blank_token):
            yield Line(number, cells, document)


def _column(rows: Sequence[list[str]], column: int) -> list[str]:
    """The cells of a column that is counted from the right, since a token may hold spaces."""
    return [cells[column] for cells in rows if len(cells) > -column]


def _tag_columns(rows: Sequence[list[str]], width: int) -> list[int]:
    return [column for column in range(1 - width, 0) if are_tags(_column(rows, column))]


def _is_io(tags: Sequence[str]) -> bool:
    return mostly(not TAG.fullmatch(tag) for tag in marks_among(tags))


def _is_header(rows: Sequence[list[str]], tag_columns: Sequence[int], width: int) -> bool:
    """Whether the first row names the columns. Among bare labels, only a usual name tells."""
    first, *rest = rows
    if len(first) < width or all(TAG.fullmatch(first[column]) for column in tag_columns):
        return False
    has_usual_name = not WORD_NAMES.isdisjoint(map(str.lower, first))
    return has_usual_name or not any(_is_io(_column(rest, column)) for column in tag_columns)


def _word_name(rows: Sequence[list[str]], names: Sequence[str]) -> str:
    """The column with a usual name for words, or else the first that holds no numbers or ids."""
    usual = [name for name in names if name.lower() in WORD_NAMES]
    wordy = (
        name
        for name, cells in zip(names, zip(*rows, strict=False), strict=False)
        if mostly(cell != before and not cell.isdecimal() for before, cell in pairwise(cells))
        and not are_tags(cells)
    )
    return next(chain(usual, wordy, names))


def _tag(line: Line, column: int, is_io: bool) -> str:
    if len(line.cells) <= -column or not (is_io or TAG.fullmatch(line.cells[column])):
        raise FileError(
            f"has no token with a tag such as O or B-Drug on line {line.number}: "
            f"{' '.join(line.cells)[:60]!r}. Correct or remove that line."
        )
    return line.cells[column]


def _words(sentence: Sequence[Line], column: int, width: int) -> list[str]:
    """A sentence's words. A line with more cells than usual has a token with spaces in it."""
    words = [
        " ".join(line.cells[column : column + 1 + max(len(line.cells) - width, 0)])
        for line in sentence
    ]
    if len(" ".join(words)) > LONGEST_TEXT:
        raise FileError(
            f"has a sentence of over {LONGEST_TEXT:,} characters from line {sentence[0].number}. "
            "Put a blank line after each sentence."
        )
    return words
