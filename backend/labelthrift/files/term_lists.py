"""A list of terms with their labels: a table, or the patterns of Prodigy and spaCy."""

from collections.abc import Iterator, Sequence
from itertools import product

from labelthrift.core.errors import FileError
from labelthrift.core.limits import LONGEST_TERM, MOST_TERMS
from labelthrift.files.delimited import names_in, read_table, width_of
from labelthrift.files.fields import CLASS_NAMES
from labelthrift.files.opening import JSON_START, json_rows

TERM_NAMES = ("term", "terms", "word", "phrase", "pattern", "text")
SHAPE = "Write term,label on each line, with quotes around a term that has a comma."


def read_terms(text: str) -> tuple[tuple[str, str], ...]:
    """Read the distinct pairs of a term and its label, from a table or from JSON patterns."""
    terms: dict[tuple[str, str], None] = {}
    for where, term, label in _patterns(text) if JSON_START.match(text) else _lines(text):
        if not (term and label):
            raise FileError(f"has no {'label' if term else 'term'} in {where}. {SHAPE}")
        if any(len(cell.splitlines()) > 1 for cell in (term, label)):
            raise FileError(f"has a line break inside quotes in {where}. Remove it, or the quotes.")
        if len(term) > LONGEST_TERM:
            raise FileError(f"has a term of over {LONGEST_TERM} characters in {where}. Remove it.")
        terms[term, label] = None
        if len(terms) > MOST_TERMS:
            raise FileError(f"has over {MOST_TERMS:,} terms. Keep those that your texts may hold.")
    if not terms:
        raise FileError(f"has no terms. {SHAPE}")
    return tuple(terms)


def _columns(names: Sequence[str]) -> tuple[str, ...]:
    """The names of the columns of terms and of labels. Empty unless a header has both."""
    pairs = product(TERM_NAMES, CLASS_NAMES)
    return next((pair for pair in pairs if {*pair} <= {*names}), ())


def _lines(text: str) -> Iterator[tuple[str, ...]]:
    """Yield each row of a table as its place for messages, its term and its label."""
    header, rows = read_table(text, is_header=_columns)
    if not (header or rows):
        raise FileError(f"has no label on most of its lines. {SHAPE}")
    header = names_in(header) or ["term", "label"]
    columns = _columns(header)
    for line, cells in rows.items():
        if width_of(cells) > width_of(header):
            raise FileError(f"has {width_of(cells)} cells in line {line}. {SHAPE}")
        row = dict(zip(header, cells, strict=False))
        yield f"line {line}", *(row.get(name, "").strip() for name in columns)


def _patterns(text: str) -> Iterator[tuple[str, ...]]:
    """Yield each JSON pattern as its place for messages, its term and its label."""
    for number, record in enumerate(json_rows(text), 1):
        match record:
            case {"label": str(label), "pattern": str(term)}:
                pass
            case {"label": str(label), "term": str(term)}:
                pass
            case {"label": str(label), "pattern": list(tokens)} if all(map(_word, tokens)):
                term = " ".join(map(_word, tokens))
            case _:
                raise FileError(
                    f'has no "label" with a "pattern" of plain words in record {number}. Remove '
                    "it, or spell the words out."
                )
        yield f"record {number}", term.strip(), label.strip()


def _word(token: object) -> str:
    """The word that a pattern's token matches. It is empty unless it matches by its spelling."""
    if isinstance(token, dict) and len(token) == 1:
        ((attribute, word),) = token.items()
        if attribute.lower() in ("lower", "orth", "text") and isinstance(word, str):
            return word
    return ""
