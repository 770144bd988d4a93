"""CoNLL and CoNLL-U: a token per line, and a blank line after each sentence."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import chain, groupby, islice, pairwise
from statistics import median_low

from conllu import Token, parse
from conllu.exceptions import ParseException

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.files.delimited import Cells
from labelthrift.files.fields import (
    FEWEST_WORDS_OF_PROSE,
    Columns,
    columns_of,
    mostly,
    named_column,
)
from labelthrift.files.tags import TAG, are_tags

SAMPLED_LINES = 5000
# Label Studio puts this between a token and its tag, whose label may hold spaces.
STUDIO_FILLER = " -X- _ "
DOCUMENT_START = re.compile(r"\s*-DOCSTART-", re.IGNORECASE)
WORD_NAMES = {"token", "tokens", "word", "words", "form", "text"}
# Three runs of lines that have single words between tabs, with blank lines between the runs.
UNTAGGED_SENTENCES = re.compile(r"\t\S*\n(\s*\n(#.*\n)*(\S+\t[^\n ]+\n){2,}+){2}")
# After any comments, the first word has ten columns, of which the seventh is a number or empty.
CONLLU_START = re.compile(
    r"\s*# global\.columns ="
    r"|(#.*\n|\s)*+(?=.*(\t_|=))1(-\d+)?(\t[^\t\n]+){5}\t(\d+|_)(\t[^\t\n]+){3}\n"
)
NO_VALUE = (None, "_", "*")

Sentences = list[dict[str, object]]


def read_corpus(text: str, control: str, text_key: str, notes: list[str]) -> Sentences | None:
    """Read a record of `tokens` and `ner_tags` for each sentence. None if the text is no CoNLL.

    `control` and `text_key` name a column by its header or its number, or an attribute of CoNLL-U.
    What had to be guessed is added to `notes`.
    """
    text = re.sub("\r\n?", "\n", text)
    if CONLLU_START.match(text):
        return _read_conllu(text, control, text_key, notes)
    rows = list(islice((cells for _, cells in _lines(text) if cells), SAMPLED_LINES))
    width = median_low([*map(len, rows)] or [0])
    # Columns are counted from the right, since a token may hold spaces.
    tag_columns = {
        column: cells
        for column in range(1 - width, 0)
        if are_tags(cells := [row[column] for row in rows if len(row) > -column])
    }
    has_one_word = (
        len(cells) == width and max(len(cell.split()) for cell in cells) < FEWEST_WORDS_OF_PROSE
        for cells in rows
    )
    # Without any blank line, --text-key says that it is a table whose classes look like tags.
    if tag_columns and mostly(has_one_word) and (not text_key or "\n\n" in text.strip()):
        return _read_conll(text, rows, tag_columns, control, text_key, notes)
    if UNTAGGED_SENTENCES.search(text):
        raise FileError(
            "has a word on each line, like CoNLL, but no entity tags after the words. Follow each "
            "word with one, such as O, B-Drug or I-Drug."
        )
    return None


def _read_conll(
    text: str,
    rows: list[Cells],
    tags: dict[int, Cells],
    control: str,
    text_key: str,
    notes: list[str],
) -> Sentences:
    """Read CoNLL. Its first `rows`, and their columns of `tags`, tell what each column holds."""
    width = median_low(map(len, rows))
    header = rows[0] if len(rows[0]) >= width and _is_header(rows[0], [*tags.values()]) else []
    numbers = [str(number) for number in range(1, width + 1)]
    names = header[-width:] or numbers
    by_number = dict(zip(numbers, names, strict=True))
    named_tags = {
        names[column]: [tag for tag in cells if tag not in header] for column, cells in tags.items()
    }
    tag_name = _chosen_tags(named_tags, by_number.get(control, control), notes)
    word_name = by_number.get(text_key, text_key) or _word_name(rows, names)
    word_column = names.index(named_column(names, word_name, "--text-key"))
    tag_column = names.index(tag_name) - width
    # In the IO scheme a tag is a bare label. In the others, that would be a mistake in the file.
    is_io = _is_io(named_tags[tag_name])
    if header:
        notes.append(f"The line {' '.join(header)[:60]!r} is read as a header.")

    document_starts = [
        line_number
        for line_number, line in enumerate(StringIO(text), 1)
        if DOCUMENT_START.match(line)
    ]
    # A first column of sentence numbers may stand in for the blank lines.
    id_width = 1 if names[0].lower().startswith("sent") else 0
    # A sentence is a run of lines that are neither blank nor the header, and that share any id.
    runs = groupby(_lines(text), lambda line: (line[1] not in ([], header), line[1][:id_width]))
    sentences: Sentences = []
    for lines in (dict(run) for (is_sentence, _), run in runs if is_sentence):
        ner_tags = [_tag(number, cells, tag_column, is_io) for number, cells in lines.items()]
        # A line with more cells than usual has a token with spaces in it.
        words = [
            " ".join(cells[word_column : word_column + 1 + max(len(cells) - width, 0)])
            for cells in lines.values()
        ]
        if len(" ".join(words)) > LONGEST_TEXT:
            raise FileError(
                f"has a sentence of over {LONGEST_TEXT:,} characters from line {min(lines)}. "
                "Put a blank line after each sentence."
            )
        document = bisect(document_starts, min(lines)) if document_starts[1:] else None
        sentences.append({"tokens": words, "ner_tags": ner_tags, "doc": document})
    return sentences


def _lines(text: str) -> Iterator[tuple[int, Cells]]:
    """The number and the cells of each line that is no comment. A blank line has no cells."""
    for number, raw in enumerate(StringIO(text), 1):
        line = "" if DOCUMENT_START.match(raw) else raw.strip()
        separator = next((mark for mark in (STUDIO_FILLER, "\t") if mark in line), None)
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        # A token may be a hashtag, and a comment may quote a word that looks like a tag.
        is_token = (len(cells) == 2 and cells[0] != "#") or any(map(TAG.fullmatch, cells[1:]))
        is_comment = line.startswith("#") and (" = " in line or not is_token)
        is_blank_token = raw[0].isspace() and "\t" in raw.rstrip() and line.upper() == "O"
        if not (is_comment or is_blank_token):
            yield number, cells


def _marks_among(tags: Sequence[str]) -> list[str]:
    """The tags that mark an entity, which are all but O."""
    return [tag for tag in tags if tag.upper() != "O"]


def _is_io(tags: Sequence[str]) -> bool:
    """Whether the tags are in the IO scheme, where most are bare labels without B- or I-."""
    return mostly(not TAG.fullmatch(tag) for tag in _marks_among(tags))


def _is_header(first: Cells, tag_columns: Sequence[Cells]) -> bool:
    """Whether the first row names the columns. Among bare labels, only a usual name tells."""
    if all(TAG.fullmatch(tags[0]) for tags in tag_columns):
        return False
    has_usual_name = not WORD_NAMES.isdisjoint(map(str.lower, first))
    return has_usual_name or not any(_is_io(tags[1:]) for tags in tag_columns)


def _word_name(rows: Sequence[Cells], names: Sequence[str]) -> str:
    """The column with a usual name for words, or else the first that holds no numbers or ids."""
    usual = [name for name in names if name.lower() in WORD_NAMES]
    wordy = (
        name
        for name, cells in zip(names, zip(*rows, strict=False), strict=False)
        if mostly(cell != before and not cell.isdecimal() for before, cell in pairwise(cells))
        and not are_tags(cells)
    )
    return next(chain(usual, wordy, names))


def _tag(line_number: int, cells: Cells, column: int, is_io: bool) -> str:
    """Take the tag from a line's cells, or refuse the line. `column` counts from the right."""
    if len(cells) <= -column or not (is_io or TAG.fullmatch(cells[column])):
        raise FileError(
            f"has no token with a tag such as O or B-Drug on line {line_number}: "
            f"{' '.join(cells)[:60]!r}. Correct or remove that line."
        )
    return cells[column]


def _chosen_tags(columns: Columns, control: str, notes: list[str]) -> str:
    """Name the column of tags to learn, and note if there were others to choose from.

    Without `control` it is the last one, unless that is empty or holds only the inner entities of
    another, which then has its labels and over twice as many.
    """
    if control:
        return named_column(columns, control, "--control")
    marks = {name: _marks_among(tags) for name, tags in columns.items()}
    *others, chosen = columns
    for name in reversed(others):
        is_related = not marks[chosen] or not set(marks[chosen]).isdisjoint(marks[name])
        if is_related and len(marks[name]) > 2 * len(marks[chosen]):
            chosen = name
    if others:
        notes.append(
            f"The columns {' and '.join(columns)} hold tags. Column {chosen} is learned, and "
            "--control names another."
        )
    return chosen


def _read_conllu(text: str, control: str, text_key: str, notes: list[str]) -> Sentences:
    """Read CoNLL-U, whose entity tags are in its MISC column or in a column of their own."""
    try:
        trees = parse(text)
    except ParseException as error:
        raise FileError(
            f"is not valid CoNLL-U: {str(error).rstrip('.')}. Correct that line."
        ) from None
    # A contraction and an empty node have ids such as 1-2 and 1.1, and are no words.
    words = [
        [_attributes(token) for token in tree if not isinstance(token.get("id"), tuple)]
        for tree in trees
    ]
    # An attribute such as Sex=M has neither an O nor a label, and so holds no tags.
    tags = {
        name: values
        for name, values in columns_of(chain(*words)).items()
        if are_tags(values) and ("O" in values or any(value[1:] for value in values))
    }
    if not tags:
        raise FileError(
            "is CoNLL-U, and has no entity tags such as NE=B-PER in its last column. Give a file "
            "that has some."
        )
    tag_name = _chosen_tags(tags, control, notes)
    word_name = named_column(("form", "lemma"), text_key or "form", "--text-key")
    sentences: Sentences = []
    document = None
    for position, tree in enumerate(trees):
        if tree.metadata.keys() & {"newdoc", "newdoc id"}:
            document = position
        sentences.append(
            {
                "text": tree.metadata.get("text"),
                "tokens": [word.get(word_name, "_") for word in words[position]],
                "ner_tags": [word.get(tag_name, "O") for word in words[position]],
                "doc": document,
            }
        )
    return sentences


def _attributes(token: Token) -> dict[str, object]:
    """The token's columns that have a value, and each attribute of its MISC column."""
    misc = token.get("misc") or {}
    attributes = token | {name if value else "misc": value or name for name, value in misc.items()}
    return {
        name: value for name, value in attributes.items() if name == "form" or value not in NO_VALUE
    }
