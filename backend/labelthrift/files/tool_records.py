"""The records of Prodigy, doccano and spaCy, brought into the shape of plain records."""

from collections.abc import Iterable

from labelthrift.core.errors import FileError
from labelthrift.files.fields import Row
from labelthrift.labelstudio.task_data import storable

# Prodigy's verdicts that make no example.
NOT_ACCEPTED = 'records left out because their "answer" is reject or ignore'
ONE_SPAN_JUDGED = "records left out because Prodigy asked only about one of their spans"
JOINED = "verdicts of Prodigy's that are joined with an earlier one on the same text"
# spaCy gives each class a score. It applies from this one on.
LEAST_SCORE = 0.5
# The start of a zlib stream. No UTF-8 text begins so.
DOCBIN_START = b"x\x9c"
SPAN_GROUP = "sc"  # where spaCy's span categoriser keeps its spans


def make_plain(rows: Iterable[Row]) -> None:
    """Bring each tool's records into our shape, in place. Our keys have a space, unlike users'."""
    first_by_text: dict[str, Row] = {}
    for row in rows:
        _read_labels(row)
        verdict = row.get("answer")
        view = row.get("_view_id")
        is_binary = isinstance(row.get("label"), str) and "options" not in row
        is_about_class = is_binary and (view == "classification" or not row.get("spans"))
        if is_about_class and verdict in ("accept", "reject"):
            # Prodigy may ask about one text several times, once for each label.
            first = first_by_text.setdefault(str(row.get("text")), row)
            verdicts = first.setdefault("our judged", {})
            verdicts[row["label"]] = verdict
            accepted = [label for label in verdicts if verdicts[label] == "accept"]
            first.update(label=accepted, labels=accepted, spans=None)
            row["our left_out"] = None if row is first else JOINED
        elif verdict in ("reject", "ignore"):
            row["our left_out"] = NOT_ACCEPTED
        elif view == "ner":
            row["our left_out"] = ONE_SPAN_JUDGED
        elif verdict == "accept" and "options" not in row:
            row.setdefault("spans", [])  # Prodigy leaves an empty list of spans out.


def _read_labels(row: Row) -> None:
    """Put a record's spans and classes where plain records have them."""
    if isinstance(spans := row.get("spans"), list) and spans:
        # Those without a label are only highlights.
        labelled = [span for span in spans if not isinstance(span, dict) or "label" in span]
        row["spans"] = labelled or None
    for name in ("label", "labels"):  # doccano keeps spans there.
        match row.get(name):
            case []:
                row.setdefault("spans", [])
            case [list() | dict(), *_]:
                row |= {"entities": row[name], name: None}
    match row:
        case {"accept": list(chosen), "options": list(options)}:
            row["accept"] = [_option_name(option_id, options) for option_id in chosen]
        case {"cats": dict(cats)} if cats:
            # A class that has no score was not judged.
            scores = {name: score for name, score in cats.items() if isinstance(score, int | float)}
            row["labels"] = [name for name in scores if scores[name] >= LEAST_SCORE]
            row["our judged"] = scores


def _option_name(chosen: object, options: list[object]) -> object:
    """The name of a chosen option. An option's id is its name, unless it is a mere number."""
    for option in options:
        match option:
            case {"id": int(number), "text": str(text)} if number == chosen:
                return text
    return chosen


def docbin_records(content: bytes) -> list[Row]:
    """Read a spaCy DocBin as plain records, with each text's classes and any spans."""
    import spacy
    from spacy.tokens import DocBin

    try:
        docs = list(DocBin().from_bytes(content).get_docs(spacy.blank("xx").vocab))
    except (ValueError, KeyError, TypeError, AssertionError):
        raise FileError(
            "is compressed, and is not a whole spaCy DocBin. Save it again, or unpack it."
        ) from None
    records = []
    for doc in docs:
        record: Row = {"text": storable(doc.text), "cats": doc.cats}
        if SPAN_GROUP in doc.spans or doc.has_annotation("ENT_IOB"):
            spans = doc.spans.get(SPAN_GROUP, doc.ents)
            record["entities"] = [[span.start_char, span.end_char, span.label_] for span in spans]
        records.append(record)
    return records
