"""A list of terms with their labels: a table, or the patterns of Prodigy and spaCy."""

from collections.abc import Iterator, Sequence

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LONGEST_TERM, MOST_TERMS
from labelthrift.files.delimited import read_table
from labelthrift.files.fields import CLASS_NAMES
from labelthrift.files.reader import JSON_START, json_rows
from labelthrift.labelstudio.task_data import storable

TERM_NAMES = ("term", "terms", "word", "phrase", "pattern", "text")
SHAPE = "Write term,label on each line, with quotes around a term that has a comma."


def read_terms(text: str) -> tuple[tuple[str, str], ...]:
    terms: dict[tuple[str, str], None] = {}
    for where, term, label in _patterns(text) if JSON_START.match(text) else _lines(text):
        if not (term and label):
            raise FileError(f"has no {'label' if term else 'term'} in {where}. {SHAPE}")
        if any(len(cell.splitlines()) > 1 for cell in (term, label)):
            raise FileError(f"has a line break inside quotes in {where}. Remove it, or the quotes.")
        if len(term) > LONGEST_TERM:
            raise FileError(f"has a term of over {LONGEST_TERM} characters in {where}. Remove it.")
        terms[storable(term), storable(label)] = None
        if len(terms) > MOST_TERMS:
            raise FileError(f"has over {MOST_TERMS:,} terms. Keep those that your texts may hold.")
    if not terms:
        raise FileError(f"has no terms. {SHAPE}")
    return tuple(terms)


def _columns(names: Sequence[str]) -> list[int]:
    """The places of the terms and of the labels, as far as a header names them."""
    usual = (
        [names.index(name) for name in known if name in names]
        for known in (TERM_NAMES, CLASS_NAMES)
    )
    return [places[0] for places in usual if places]


def _lines(text: str) -> Iterator[tuple[str, str, str]]:
    table = read_table(text, is_header=lambda names: len(_columns(names)) == 2)
    if table is None:
        raise FileError(f"has no label on most of its lines. {SHAPE}")
    rows = table.rows
    places = [0, 1]
    width = 2
    if table.has_known_header:
        header = rows[0]
        rows = [row for row in rows if row.names != header.names]
        places = _columns(header.names)
        width = header.width
    for row in rows:
        if row.width > width:
            raise FileError(f"has {row.width} cells in line {row.line}. {SHAPE}")
        term, label = ("".join(row.cells[at : at + 1]).strip() for at in places)
        yield f"line {row.line}", term, label


def _patterns(text: str) -> Iterator[tuple[str, str, str]]:
    for number, record in enumerate(json_rows(text), 1):
        match record:
            case {"label": str(label), "pattern": str(term)} | {
                "label": str(label),
                "term": str(term),
            }:
                yield f"record {number}", term.strip(), label.strip()
            case {"label": str(label), "pattern": list(tokens)} if all(map(_word, tokens)):
                yield f"record {number}", " ".join(map(_word, tokens)), label.strip()
            case _:
                raise FileError(
                    f'has no "label" with a "pattern" of plain words in record {number}. Remove '
                    "it, or spell the words out."
                )


def _word(token: object) -> str:
    """The word that a pattern's token matches. It is empty unless it matches by its spelling."""
    if isinstance(token, dict) and len(token) == 1:
        ((attribute, word),) = token.items()
        if attribute.lower() in ("lower", "orth", "text") and isinstance(word, str):
            return word
    return ""
